// Turns one part's records into staged rows, and keeps its counts.

import { exceedsAllowance, FILTERED, type Outcome, type Problem, REJECTED } from '../flow/outcome.ts';
import { createRowFlow, type FlowContext, type RowFlow } from '../flow/row-flow.ts';
import type { InputPart, Print } from '../ledger/part.ts';
import type { Value } from '../model/column-type.ts';
import { hashOf } from '../model/hash.ts';
import type { Feed } from '../model/model.ts';
import { closingDimension, factsByFile, type Layout, namesOf, referencesFrom } from '../schema/layout.ts';
import { needsFiltered, rowsTable, type StageShape, takesBranch } from '../schema/stage-tables.ts';
import { unknownList } from '../schema/star-tables.ts';
import { addressIn, cellIn } from '../sources/grid-cell.ts';
import { countPassedOver, type Grid, type SourceRecord } from '../sources/records.ts';
import { showCell } from '../sources/show-cell.ts';
import { Fingerprint } from './fingerprint.ts';
import { type KeyCheck, keyChecks } from './key-checks.ts';
import { KeySpan } from './key-span.ts';
import type { Flowed } from './lookups/input-lookups.ts';
import { KEPT_REJECTS, RejectLog } from './reject-log.ts';
import { membersOfValues } from './row-members.ts';
import { Sampler } from './sample.ts';
import { compileKeys, type KeyFunction, Mentioner } from './staged-keys.ts';
import type { TableChecks } from './table-checks.ts';

export class PartReader {
  readonly part: InputPart;
  readonly rejects = new RejectLog();
  readonly counts = { read: 0, filtered: 0, rejected: 0 };
  readonly passedOver: Record<string, number> = {};
  readonly sheets = new Map<number, Grid>();
  readonly fingerprint: Fingerprint;
  readonly flow: RowFlow;
  /** By the first staged column of each target's key. */
  readonly keys: ReadonlyMap<string, KeySpan>;
  /** Why the part could not be read to its end. */
  failure: { state: 'held' | 'superseded'; reason: string } | null = null;
  hasRepeats = false;
  /** Some rows were rejected after they were staged, and so without their cells. */
  hasLateRejects = false;
  /** They remember which members they have mentioned. */
  keyFunctions: readonly KeyFunction[];

  readonly #feed: Feed;
  readonly #shape: StageShape;
  readonly #checks: readonly (readonly KeyCheck[])[];
  readonly #plain: readonly number[];
  /** By branch and then staged key: whether a target of that branch has that reference. */
  readonly #mentions: readonly (readonly boolean[])[];
  readonly #keyPlaces: readonly { place: number; span: KeySpan }[];
  readonly #rows: Sampler | null;
  readonly #members: { readonly place: number; readonly sampler: Sampler } | null;
  readonly #width: number;
  readonly #stagesFiltered: boolean;
  readonly #stagesRejected: boolean;

  constructor(
    part: InputPart,
    feed: Feed,
    context: FlowContext,
    layout: Layout,
    shape: StageShape,
    tables: TableChecks,
  ) {
    const names = namesOf(feed.columns);
    this.part = part;
    this.fingerprint = new Fingerprint(feed.columns, shape.feed.columns);
    const staged = namesOf(rowsTable(layout, shape, '').columns);
    const watched = new Set(shape.targets.flatMap((target) => shape.matchColumns(target).slice(0, 1)));
    this.keys = new Map([...watched].map((name) => [name, new KeySpan()]));
    this.#keyPlaces = [...this.keys].map(([name, span]) => ({ place: staged.indexOf(name), span }));
    const isFile = part.kind === 'file';
    const closing = isFile && closingDimension(layout, feed.name);
    this.#rows = isFile && factsByFile(layout, feed.name).length > 0 ? new Sampler() : null;
    this.#members = closing ? { place: staged.indexOf(shape.matchColumns(closing)[0]!), sampler: new Sampler() } : null;
    this.#width = staged.length;
    this.#feed = feed;
    this.flow = createRowFlow(feed, {
      ...context,
      onFutureDate: (column, value) => this.fingerprint.addErased(column, value),
    });
    this.#shape = shape;
    this.#checks = keyChecks(layout, shape, tables);
    this.#plain = shape.plain.map(({ name }) => names.indexOf(name));
    this.keyFunctions = compileKeys(layout, shape);
    this.#mentions = shape.feed.branches.map((_, branch) => {
      const targets = shape.targets.filter((target) => takesBranch(target, shape.feed, branch));
      const used = new Set(
        targets
          .flatMap((target) => referencesFrom(target, shape.feed))
          .map((reference) => shape.referenceColumn(reference)),
      );
      return shape.keys.map(({ name }) => used.has(name));
    });
    this.#stagesFiltered = needsFiltered(shape);
    // A rejected row shows that its key is still present.
    this.#stagesRejected = shape.targets.some(({ missing }) => missing !== 'keep');
  }

  get print(): Print {
    return {
      ...this.fingerprint.print,
      ...(this.#rows && { sample: this.#rows.sample }),
      ...(this.#members && { members: this.#members.sampler.sample }),
    };
  }

  /** More rows are rejected than the feed allows. For a percentage, that is known only at the end. */
  get overAllowance(): boolean {
    return exceedsAllowance(this.#feed, this.counts);
  }

  /** Returns the rows to stage, and adds to `mentions`. */
  read({ batch, outcomes }: Flowed, mentions: Value[][]): Value[][] {
    const { grid, records } = batch;
    countPassedOver(this.passedOver, batch);
    this.sheets.set(grid.sheetNumber, grid);
    const unknown = this.#unknownColumns(grid);
    const partId = this.part.part_id;
    const rows: Value[][] = [];
    const mentioner = new Mentioner(mentions, partId, grid.sheetNumber);

    this.counts.read += records.length;
    for (let i = 0; i < records.length; i++) {
      const { values } = outcomes[i]!;
      const branch = this.#judge(outcomes[i]!, records[i]!, grid);
      if (branch === REJECTED && !this.#stagesRejected) continue;
      const hash = this.fingerprint.add(values);
      if (branch >= 0) this.#rows?.add(hash);
      if (branch === FILTERED && !this.#stagesFiltered) continue;

      mentioner.row = records[i]!.row;
      // Sized at once, since an array that grows is copied.
      const row: Value[] = Array(this.#width);
      let next = 0;
      row[next++] = partId;
      row[next++] = grid.sheetNumber;
      row[next++] = mentioner.row;
      row[next++] = branch;
      for (const place of this.#plain) row[next++] = values[place]!;
      const mentioning = branch >= 0 ? this.#mentions[branch]! : null;
      for (let k = 0; k < this.keyFunctions.length; k++)
        row[next++] = this.keyFunctions[k]!(values, mentioning?.[k] ? mentioner : null);
      if (this.#shape.tracksUnknown) row[next] = unknown;
      for (const { place, span } of this.#keyPlaces) span.add(row[place]!);
      this.#members?.sampler.add(hashOf(String(row[this.#members.place])));
      rows.push(row);
    }
    // A part that is sure to be held is still read to its end, for its counts.
    return 'count' in this.#feed.maxRejects && this.overAllowance ? [] : rows;
  }

  /** Counts the row, and returns its final branch. */
  #judge({ values, branch, problems }: Outcome, record: SourceRecord, grid: Grid): number {
    if (branch === FILTERED) {
      this.counts.filtered++;
      return branch;
    }
    problems ??= this.#keyProblems(values, this.#checks[branch]!, record, grid);
    if (!problems) return branch;
    this.counts.rejected++;
    const members =
      record.fault === undefined && this.rejects.kept.length < KEPT_REJECTS ? membersOfValues(this.#shape, values) : {};
    this.rejects.add(
      { sheetNumber: grid.sheetNumber, sheet: grid.sheet, row: record.row, members },
      problems,
      record.cells,
    );
    return REJECTED;
  }

  #keyProblems(
    values: readonly Value[],
    checks: readonly KeyCheck[],
    record: SourceRecord,
    grid: Grid,
  ): Problem[] | null {
    let problems: Problem[] | null = null;
    for (const { column, fails, showsIn, reason } of checks) {
      if (!fails(values[column]!)) continue;
      if (showsIn && !showsIn(showCell(cellIn(grid, column, record)) ?? '', values[column]!)) continue;
      // An input that lacks an optional column says nothing about it.
      if (values[column] === null && this.#feed.columns[column]!.optional && grid.positions[column] === null) continue;
      problems ??= [];
      const problem = this.problemAt(column, reason, record, grid);
      if (!problems.some((earlier) => earlier.column === problem.column)) problems.push(problem);
    }
    return problems;
  }

  problemAt(column: number, reason: string, record: SourceRecord, grid: Grid): Problem {
    return {
      column: this.#feed.columns[column]!.name,
      cell: addressIn(grid, column, record.row),
      value: showCell(cellIn(grid, column, record)),
      reason,
    };
  }

  #unknownColumns({ positions }: Grid): string | null {
    const absent = this.#feed.columns.filter(({ optional }, place) => optional && positions[place] === null);
    return absent.length > 0 ? unknownList(namesOf(absent)) : null;
  }
}
