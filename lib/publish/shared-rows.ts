// A new file that repeats most of another's facts is likely a correction or a backup of it, under a name of its own.
import { raw, sql } from '../databases/sql.ts';
import { knownFiles } from '../discover/known-files.ts';
import { ledgerTable } from '../ledger/ledger-tables.ts';
import { type FilePart, filesOf, findFiles } from '../ledger/part.ts';
import type { Refusal } from '../ledger/transitions.ts';
import { addTo } from '../model/group-by.ts';
import { factsByFile } from '../schema/layout.ts';
import { overlapOf } from '../staging/sample.ts';
import type { Batch } from './batch.ts';
import { fileOf } from './deliveries/log.ts';

/** A file is looked up by this many of its sample's marks. */
const INDEXED_MARKS = 12;

const marksOf = ({ fingerprint }: FilePart): number[] => fingerprint!.sample?.slice(0, INDEXED_MARKS) ?? [];

interface Others {
  /** The versions, replaced or not, that have exactly the new file's rows. */
  readonly twins: readonly FilePart[];
  readonly isReplaced: (other: FilePart) => Promise<boolean>;
  /** It has turned out to be a copy, and is about to be taken back. */
  readonly isLeaving: (other: FilePart) => boolean;
}

export class SharedRows {
  readonly #batch: Batch;
  readonly #byMark = new Map<number, FilePart[]>();
  readonly #admitted: FilePart[] = [];

  private constructor(batch: Batch) {
    this.#batch = batch;
  }

  /** Finds the loaded files that have rows in common with the batch's. */
  static async around(batch: Batch): Promise<SharedRows> {
    const { tx, ledger, parts } = batch;
    const shared = new SharedRows(batch);
    const marks = [...new Set(filesOf(parts).flatMap(marksOf))];
    if (marks.length === 0) return shared;
    const marked = raw(`part_id in (select part_id from ${ledger.row_marks} where mark in (${marks.join(', ')}))`);
    for (const part of await findFiles(tx, ledger, sql`state = 'loaded' and recall is null and ${marked}`))
      shared.#index(part);
    return shared;
  }

  admit(part: FilePart): void {
    this.#index(part);
    this.#admitted.push(part);
  }

  /** Lets later batches find the files that this one admitted. */
  async save(): Promise<void> {
    const { tx, layout } = this.#batch;
    const rows = this.#admitted.flatMap((part) => marksOf(part).map((mark) => [String(mark), part.part_id]));
    if (rows.length > 0) await tx.copy(ledgerTable(layout.name, 'row_marks'), [rows]);
  }

  /** Takes the first version of a file. */
  async refusalOf(part: FilePart, { twins, isReplaced, isLeaving }: Others): Promise<Refusal | null> {
    const facts = factsByFile(this.#batch.layout, part.feed);
    const others = new Set(marksOf(part).flatMap((mark) => this.#byMark.get(mark) ?? []));
    for (const other of [...others].reverse()) {
      const isRelated = other.path === part.path || twins.some((twin) => fileOf(twin) === fileOf(other));
      if (!repeatsMost(part, other, isRelated) || isLeaving(other)) continue;
      // With a key, files may overlap by design.
      const both = facts.filter(({ feeds, key }) => feeds.includes(other.feed) && (isRelated || key.length === 0));
      const keepsVersions = both.some(({ reupload }) => reupload === 'append');
      if (both.length > 0 && (keepsVersions || !(await isReplaced(other)))) return this.#refusal(other);
    }
    return null;
  }

  #index(part: FilePart): void {
    for (const mark of marksOf(part)) addTo(this.#byMark, mark, part);
  }

  async #refusal({ feed, path_key }: FilePart): Promise<Refusal> {
    const { tx, ledger } = this.#batch;
    const [file] = knownFiles(await findFiles(tx, ledger, sql`path_key = ${path_key} and feed = ${feed}`));
    const { path } = file!.seen;
    const reason = `It repeats many rows of ${path}, which is already loaded. If it corrects that file, run starload withdraw "${path}" and load again. If it is a backup, move it away. If both are meant, load it with --force.`;
    return { reason, held_for: path_key };
  }
}

/** Less will do where one file has taken the other's name, or the rows that it used to have. */
function repeatsMost(part: FilePart, other: FilePart, isRelated: boolean): boolean {
  if (part.is_dated && other.is_dated && part.delivered_at !== other.delivered_at) return false;
  const { shared, smaller } = overlapOf(part.fingerprint!.sample!, other.fingerprint!.sample!);
  return isRelated ? shared * 2 >= smaller : shared > 1 && shared * 2 > smaller;
}
