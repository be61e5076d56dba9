import { InputError } from '../../errors.ts';
import type { Problem } from '../../flow/outcome.ts';
import { typeName } from '../../model/column-type.ts';
import { cellIn } from '../../sources/grid-cell.ts';
import { countPassedOver } from '../../sources/records.ts';
import { type ColumnProfile, ColumnProfiler, type Failure, Failures } from './column-profile.ts';
import { placeOf } from './inputs.ts';
import { KeyFinder } from './key-finder.ts';
import { roomAmong } from './known-cells.ts';
import type { ConvertedBatch, Subject } from './subjects.ts';

/** How many distinct values are counted exactly, in one column and in all of them. */
const ROOM = { column: 50_000, all: 500_000, least: 200 };

export interface InputProfile {
  readonly path: string;
  rows: number;
  /** Why it could not be read to its end. */
  error: string | null;
}

export interface Profile {
  readonly name: string;
  readonly kind: Subject['kind'];
  readonly rows: number;
  /** Rows that a load would reject. */
  readonly failedRows: number;
  /** Titles, totals and the like, by what they were. */
  readonly passedOver: Readonly<Record<string, number>>;
  readonly inputs: readonly InputProfile[];
  readonly keys: readonly (readonly string[])[];
  readonly columns: readonly ColumnProfile[];
  /** Failures that are no one column's. */
  readonly rowFailures: readonly Failure[];
  readonly notes: readonly string[];
}

export async function profile(subject: Subject): Promise<Profile> {
  const found = await profileAsTyped(subject);
  if (!subject.verify) return found;
  const { subject: typed, wasRight } = subject.verify();
  if (!wasRight) return profileAsTyped(typed);
  return {
    ...found,
    columns: found.columns.map((column, i) => ({ ...column, type: typeName(typed.columns[i]!.type) })),
  };
}

async function profileAsTyped({ name, kind, columns, parts, notes }: Subject): Promise<Profile> {
  const room = Math.max(ROOM.least, Math.min(ROOM.column, Math.floor(ROOM.all / columns.length)));
  const profilers = columns.map(({ title, type }) => new ColumnProfiler(title, type, room, roomAmong(columns.length)));
  const finder = new KeyFinder(columns);
  const rowFailures = new Failures();
  const passedOver: Record<string, number> = {};
  let failedRows = 0;

  function addFailed(problems: readonly Problem[], place: string): void {
    failedRows++;
    for (const { column, reason } of problems) if (column === null) rowFailures.add(reason, place, null);
  }

  function add(batch: ConvertedBatch, prefix: string): void {
    const { grid, records, outcomes } = batch;
    countPassedOver(passedOver, batch);
    for (let r = 0; r < records.length; r++) {
      const { values, problems } = outcomes[r]!;
      if (problems) addFailed(problems, prefix + placeOf(grid, -1, records[r]!.row));
      else if (records[r]!.fault === undefined) finder.add(values);
    }
    // A delimited file has no other way to write NULL.
    const empty = grid.format === 'delimited' ? null : '';
    profilers.forEach((profiler, i) => {
      const isItsOwn = ({ column }: Problem): boolean => column === columns[i]!.name;
      for (let r = 0; r < records.length; r++) {
        const record = records[r]!;
        if (record.fault !== undefined) continue;
        const { values, problems } = outcomes[r]!;
        const cell = cellIn(grid, i, record);
        const problem = problems?.find(isItsOwn);
        if (problem)
          profiler.failures.add(
            problem.reason,
            prefix + placeOf(grid, grid.positions[i] ?? -1, record.row),
            problem.value,
          );
        profiler.add(cell === '' ? empty : cell, problem ? undefined : values[i]);
      }
    });
  }

  try {
    const inputs: InputProfile[] = [];
    for (const part of parts) {
      const input: InputProfile = { path: part.path, rows: 0, error: null };
      inputs.push(input);
      try {
        for await (const batch of part.read()) {
          add(batch, parts.length > 1 ? `${part.path} ` : '');
          input.rows += batch.records.length;
        }
      } catch (error) {
        if (!(error instanceof InputError) || kind !== 'feed') throw error;
        input.error = error.message;
      }
      finder.endInput();
    }
    const keys = finder.find();
    const isKey = (column: number): boolean => failedRows === 0 && keys.some((key) => key.join() === `${column}`);
    return {
      name,
      kind,
      rows: inputs.reduce((sum, { rows }) => sum + rows, 0),
      failedRows,
      passedOver,
      inputs,
      keys: keys.map((key) => key.map((column) => columns[column]!.title)),
      columns: profilers.map((profiler, i) => profiler.result(isKey(i))),
      rowFailures: rowFailures.list(),
      notes,
    };
  } finally {
    finder.close();
  }
}
