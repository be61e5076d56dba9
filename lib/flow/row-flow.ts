// A record's way to a row: convert, clean and translate each cell, then look up, derive, where and split.
import { InputError } from '../errors.ts';
import type { Value } from '../model/column-type.ts';
import { translationLookup } from '../model/lookups.ts';
import type { Column, Feed, InputInfo, Lookup } from '../model/model.ts';
import { Unfit } from '../model/unfit.ts';
import { lookupName } from '../schema/layout.ts';
import { addressIn, cellIn } from '../sources/grid-cell.ts';
import type { Cell, Grid, RecordBatch, SourceRecord } from '../sources/records.ts';
import { showCell } from '../sources/show-cell.ts';
import { codeMatcher, type ColumnContext, createColumnFlow, type Step } from './column-flow.ts';
import type { Sighting } from './decimal-mark.ts';
import { createJoin, type Join } from './join.ts';
import type { Draft, OnHabit, Outcome, Problem } from './outcome.ts';
import { needsOneUnit, UnitWatch, withoutSide } from './units.ts';
import { rejected, UserFunctions } from './user-functions.ts';
import { type KnownValues, plainDetails } from './user-row.ts';

export interface FlowContext extends ColumnContext {
  readonly path: string;
  readonly timeZone: string;
  readonly log: InputInfo['log'];
  readonly onHabit?: OnHabit;
}

/** Before it goes on, the flow needs a lookup's answers for these keys. */
export interface Question {
  readonly lookup: Lookup;
  readonly matches: readonly string[];
}

export interface RowFlow {
  /** One outcome for each record, in order. Throws an InputError if earlier outcomes turn out to be in doubt. */
  run(batch: RecordBatch): Outcome[];
  /** The same, for lookups whose answers have to be fetched. Every batch asks the same lookups, in the same order. */
  ask(batch: RecordBatch): Generator<Question, Outcome[], void>;
  /** By column that has `cell`, its values in the sheets so far. */
  readonly cells: ReadonlyMap<string, ReadonlySet<Value>>;
}

/** What the grids of one sheet share, such as the decimal marks that a column has shown. */
interface SheetFlow {
  grid: Grid;
  readonly steps: readonly Step[];
  readonly functions: UserFunctions | null;
  readonly grids: Map<string, (record: SourceRecord) => Draft>;
}

/** What all the batches of an input share. */
interface InputFlow {
  readonly context: FlowContext;
  readonly units: readonly (UnitWatch | null)[];
  readonly joins: readonly Join[];
  readonly cells: Map<string, Set<Value>>;
}

/** The flow of one input. */
export function createRowFlow(feed: Feed, context: FlowContext): RowFlow {
  const input: InputFlow = {
    context,
    units: feed.columns.map((column, i) =>
      needsOneUnit(feed, column) ? new UnitWatch(column, i, context.onHabit) : null,
    ),
    joins: (feed.lookups ?? []).map((lookup) => createJoin(feed, lookup, context.lookups.get(lookupName(lookup)))),
    cells: new Map(),
  };
  let sheet: SheetFlow | undefined;
  const ask: RowFlow['ask'] = ({ grid, records }) => {
    if (sheet?.grid.sheet !== grid.sheet) sheet = sheetFlow(feed, context, grid);
    return batchFlow(input, sheet, grid, records);
  };
  return {
    ask,
    cells: input.cells,
    run(batch) {
      const questions = ask(batch);
      for (let next = questions.next(); ; next = questions.next()) if (next.done) return next.value;
    },
  };
}

function sheetFlow(feed: Feed, context: FlowContext, grid: Grid): SheetFlow {
  const { delimiter, date1904 } = grid;
  const steps = feed.columns.map((column, index): Step => {
    const onDoubt = (accepted: Sighting, comma: Sighting): never => {
      throw mixedMarks(flow.grid, column, index, accepted, comma);
    };
    const onMark = (mark: string): void => context.onHabit?.(`mark of ${column.name}`, mark);
    const reading = { locale: feed.locale, timeZone: context.timeZone, delimiter, date1904, onDoubt, onMark };
    const convert = createColumnFlow(feed, column, reading, context);
    const lookup = translationLookup(column);
    return {
      column,
      index,
      convert: column.units ? (cell, row) => convert(withoutSide(cell), row) : convert,
      ...(lookup && { translation: { lookup, matchesOf: codeMatcher(column, lookup, reading) } }),
    };
  });
  const derived = steps.filter(({ column }) => column.derive);
  const functions = derived.length > 0 || feed.where || feed.split.length > 0 ? new UserFunctions(feed, derived) : null;
  const flow: SheetFlow = { grid, steps, functions, grids: new Map() };
  return flow;
}

function* batchFlow(
  input: InputFlow,
  sheet: SheetFlow,
  grid: Grid,
  records: readonly SourceRecord[],
): Generator<Question, Outcome[], void> {
  const { steps, functions } = sheet;
  for (const { column, index, translation } of steps) {
    if (!translation || column.derive) continue;
    const cells = grid.fixed?.[index] ? [grid.fixed[index].cell] : records.map((record) => cellIn(grid, index, record));
    const matches = cells.flatMap((cell, i) =>
      translation.matchesOf(column.units ? withoutSide(cell) : cell, records[i]?.row ?? 0),
    );
    yield { lookup: translation.lookup, matches };
  }
  sheet.grid = grid;
  // By content, since a batch that crosses threads is a copy.
  const identity = `${grid.sheetNumber}:${grid.positions.join()}`;
  if (!sheet.grids.has(identity)) sheet.grids.set(identity, converter(input, sheet));
  const drafts = records.map(sheet.grids.get(identity)!);
  for (const join of input.joins) {
    const matches = drafts.map(({ values }) => join.matchOf(values));
    yield {
      lookup: join.lookup,
      matches: matches.filter((match, i): match is string => match !== null && match !== matches[i - 1]),
    };
    drafts.forEach((draft, i) => join.take(draft, matches[i]!, grid));
  }
  if (!functions)
    return drafts.map((draft) => (draft.problems ? rejected(draft.values, draft.problems) : (draft as Outcome)));

  const infoOf = inputInfo(input.context, grid);
  for (const step of steps) {
    if (!step.translation || !step.column.derive) continue;
    const { lookup, matchesOf } = step.translation;
    const codeOf = (draft: Draft): Cell => functions.codeOf(step, draft, infoOf(draft));
    yield { lookup, matches: drafts.flatMap((draft) => matchesOf(codeOf(draft), draft.record.row)) };
  }
  return drafts.map((draft) => functions.finish(draft, infoOf(draft)));
}

function inputInfo(context: FlowContext, { sheet }: Grid): (draft: Draft) => InputInfo {
  const { path } = context;
  const log: InputInfo['log'] = (message, details) => context.log(message, details && plainDetails(details));
  const name = fileName(path);
  return ({ record: { row } }) => ({ path, name, sheet, row, log });
}

export const fileName = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

/** Converts, cleans and translates the cells of a record. */
function converter({ units, cells: seen }: InputFlow, { grid, steps }: SheetFlow): (record: SourceRecord) => Draft {
  const read = steps
    .filter(({ column }) => !column.derive && !column.taken)
    .map(({ column, index, convert }) => ({
      column,
      index,
      convert,
      position: grid.positions[index] ?? -1,
      fixed: fixedCell(grid, { column, index, convert }),
      watch: units[index]!,
    }));
  for (const { column, convert, fixed } of read) {
    const value = column.cell ? convert(fixed, 0) : undefined;
    if (value !== undefined && !(value instanceof Unfit))
      seen.set(column.name, (seen.get(column.name) ?? new Set<Value>()).add(value));
  }
  const unknown: KnownValues = steps.map(() => undefined);

  return (record) => {
    const { row, cells, fault } = record;
    const values = unknown.slice();
    let problems: Problem[] | null = null;
    for (const { column, index, position, convert, fixed, watch } of read) {
      const cell = position < 0 ? fixed : cells[position];
      const value = convert(cell, row);
      const converted = typeof value !== 'object' || value === null;
      if (watch && value !== null && position >= 0 && fault === undefined)
        watch.see(grid, record, position, cell, converted);
      if (converted) {
        values[index] = value;
        continue;
      }
      problems ??= [];
      problems.push({
        column: column.name,
        cell: addressIn(grid, index, row),
        value: showCell(cell),
        reason: value.reason,
      });
    }
    // The cells of a faulty row may be out of place, so complaints about them would mislead.
    if (fault !== undefined) problems = [{ column: null, cell: null, value: null, reason: fault }];
    return { record, values, problems, branch: 0, derived: 0, code: undefined };
  };
}

const ofSheet = ({ sheet }: Grid): string => (sheet === null ? '' : ` of sheet "${sheet}"`);

/** A cell that all rows share holds the file if it doesn't convert, whatever rejects the feed allows. */
function fixedCell(grid: Grid, { column, index, convert }: Step): Cell {
  const fixed = grid.fixed?.[index];
  if (!fixed) return null;
  const value = convert(fixed.cell, 0);
  if (typeof value !== 'object' || value === null) return fixed.cell;
  const shown = showCell(fixed.cell);
  const what = `${column.unpivoted ? 'The header' : 'The cell'}${shown === null ? '' : ` "${shown}"`} in ${fixed.address}${ofSheet(grid)}`;
  const advice = column.unpivoted ? " If its column is no data, list it in unpivot's `except`." : '';
  throw new InputError(`${what}, which column "${column.name}" takes, ${value.reason}.${advice}`);
}

function mixedMarks(grid: Grid, column: Column, index: number, accepted: Sighting, comma: Sighting): InputError {
  // The two may be in different unpivoted columns.
  const place = ({ text, row }: Sighting): string =>
    `"${text}" in ${(column.unpivoted ? null : addressIn(grid, index, row)) ?? `row ${row}`}`;
  return new InputError(
    `Column "${column.name}"${ofSheet(grid)} mixes decimal marks: ${place(comma)} has a decimal comma, ` +
      `so ${place(accepted)} may mean thousands. Set the feed's locale.`,
  );
}
