// A draft's inputs, read in the real row flow as a load would read them.
import type { Feed } from '../model/model.ts';
import { hashRow } from '../inspect/profile/hash.ts';
import { placeOf } from '../inspect/profile/inputs.ts';
import { KeyFinder } from '../inspect/profile/key-finder.ts';
import { throughFlow } from '../inspect/profile/subjects.ts';
import { counted } from '../render/wording.ts';
import { type Draft, feedOf, reasonToHold, type TriedDraft } from './draft.ts';

interface SheetTrial {
  /** The same for the same rows, in any order. */
  content: number;
  /** By `sheetNumber`, of which each unpivoted column has its own. */
  readonly rows: Map<number, number>;
}

interface InputTrial {
  readonly sheets: Map<string | null, SheetTrial>;
  rejects: number;
  firstReject?: string;
  failure?: string;
}

const joined = (content: number, other: number): number => (content + other) % 2 ** 52;

async function tryInput(draft: Draft, feed: Feed, path: string, finder: KeyFinder): Promise<InputTrial> {
  const trial: InputTrial = { sheets: new Map(), rejects: 0 };
  const mayBeCopy = draft.paths.length > 1 || draft.origin.sheet === '*';
  try {
    for await (const { grid, records, outcomes } of throughFlow(feed, path, 'UTC', draft.read(path, feed))) {
      const sheet = trial.sheets.get(grid.sheet) ?? { content: 0, rows: new Map<number, number>() };
      trial.sheets.set(grid.sheet, sheet);
      sheet.rows.set(grid.sheetNumber, (sheet.rows.get(grid.sheetNumber) ?? 0) + records.length);
      for (const [i, { values, problems }] of outcomes.entries()) {
        if (!problems) {
          finder.add(values);
          if (mayBeCopy) sheet.content = joined(sheet.content, Math.floor(hashRow(values) / 2));
        } else if (trial.rejects++ === 0) {
          const { column, cell, reason } = problems[0]!;
          trial.firstReject = `${cell ?? placeOf(grid, -1, records[i]!.row)}${column ? ` (${column}) ` : ': '}${reason}`;
        }
      }
    }
  } catch (error) {
    trial.failure = reasonToHold(draft, error);
  }
  finder.endInput();
  return trial;
}

function copiesAmong({ sheets }: InputTrial): string[] {
  const contents = [...sheets.values()].map(({ content }) => content);
  return [...sheets.keys()].filter((_, i) => contents[i] !== 0 && contents.indexOf(contents[i]!) < i) as string[];
}

/** The caller closes the `finder`. */
export async function tryDraft(draft: Draft): Promise<TriedDraft> {
  const feed = feedOf(draft);
  const finder = new KeyFinder(feed.columns);
  const notes = [...draft.notes];
  const originals = new Map<number, string>();
  const failures = new Map<string, string>();
  const copiedSheets: string[] = [];
  let [mostRejects, sheetRows] = [0, 0];
  for (const path of draft.paths) {
    const trial = await tryInput(draft, feed, path, finder);
    const { rejects, firstReject, failure } = trial;
    const sheets = [...trial.sheets.values()];
    for (const { rows } of sheets) sheetRows += Math.max(...rows.values());
    mostRejects = Math.max(mostRejects, rejects);
    copiedSheets.push(...copiesAmong(trial));
    if (failure) failures.set(path, failure);
    const why = failure ?? (firstReject && `it has ${counted(rejects, 'bad row')}. The first: ${firstReject}`);
    if (why) notes.push(`${path} will be held until it is mended: ${why}`);

    const content = sheets.map((sheet) => sheet.content).reduce(joined, 0);
    const original = content === 0 ? undefined : originals.get(content);
    if (original) notes.push(`${path} has the same rows as ${original}. A load holds a copy of a file of facts.`);
    else originals.set(content, path);
  }
  return { ...draft, notes, finder, sheetRows, rejects: mostRejects, failures, copiedSheets };
}
