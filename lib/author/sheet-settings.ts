// The columns and settings with which a feed reads sheets that are arranged as the samples are.
import { createConverter, Unfit } from '../flow/convert.ts';
import { isNumeric } from '../model/column-type.ts';
import { headerKey } from '../sources/files/structure/match-header.ts';
import { kindOfCell } from './cell-kind.ts';
import { type Draft, type DraftColumn, textColumns } from './draft.ts';
import { Names } from './names.ts';
import { monthNumbers, monthOf, type Periods } from './periods.ts';
import type { Shape } from './shapes.ts';
import { Code, Noted, sourceText } from './source-text.ts';
import { askForLocale } from './type-columns.ts';
import { quoted } from './wording.ts';

/** The type that a period's header has to fit, so that a new column of something else holds its file. */
function periodSettings(all: readonly Periods[]): Pick<DraftColumn, 'type' | 'format' | 'numbers' | 'role'> {
  const { unit, language } = all[0]!;
  if (unit === 'date')
    return { type: { kind: 'date' }, role: 'other', format: all.find(({ format }) => format)?.format };
  if (unit === 'year') return { type: { kind: 'int' }, role: 'other' };
  const typed = all.flatMap(({ headers }) => headers).map((text) => text.toLowerCase());
  const numbers =
    unit === 'quarter'
      ? { q1: 1, q2: 2, q3: 3, q4: 4 }
      : Object.fromEntries([
          ...monthNumbers(language),
          ...typed.map((text) => [text, monthOf(text, language)!] as const),
        ]);
  return { type: { kind: 'int' }, role: 'other', numbers };
}

export function sheetColumns({ headers, tables }: Shape, locale: string | null): DraftColumn[] {
  const samples = headers.map(({ text }) => {
    const { close } = headerKey(text);
    return tables.flatMap(({ columns }) => columns.filter((column) => headerKey(column.text).close === close));
  });
  const titled = headers.map((header, i) => {
    const { title, at } = samples[i]![0]!;
    return { ...header, title: title || undefined, ...(at && title && { text: title }) };
  });
  const columns = textColumns(titled).map((column, i): DraftColumn => {
    const { at, examples, secondLine } = samples[i]![0]!;
    const spans = samples[i]!.map((sample) => sample.spans);
    return {
      ...column,
      at,
      examples,
      secondLine,
      fillDown: spans.includes('group'),
      isMerged: spans.includes('merge'),
    };
  });
  const periods = tables.flatMap((table) => table.periods ?? []);
  if (periods.length === 0) return columns;

  const { unit } = periods[0]!;
  const settings = periodSettings(periods);
  for (const { periods: own, path } of unit === 'date' && !locale ? tables : []) {
    const convert = createConverter(settings.type, { locale, timeZone: 'UTC', format: own!.format });
    const value = own!.headers.find((text) => convert(text) instanceof Unfit && !/^\d{4}-\d\d-\d\d/.test(text));
    if (value) throw askForLocale({ value, place: path });
  }
  const names = new Names(columns.map(({ name }) => name));
  const [period, amount] = textColumns(
    [unit === 'date' ? 'period' : unit, 'amount'].map((text) => ({ text: names.take(text) })),
  );
  return [
    ...columns,
    { ...period!, ...settings, unpivoted: 'header' },
    { ...amount!, type: { kind: 'float' }, role: 'amount', unpivoted: 'value', examples: [0] },
  ];
}

/** Rows are told by their cells, since a later file may have a title more or less. */
function skipSetting({ tables }: Shape, columns: readonly DraftColumn[]): Noted | undefined {
  const { name, secondLine } = columns.find((column) => column.secondLine) ?? {};
  if (name) {
    const text = `(cells) => cells.${name}.trim() === ${sourceText(secondLine)}`;
    return new Noted(
      ["The header's second line."],
      new Code(text, (cells) => (cells[name] as string).trim() === secondLine),
    );
  }
  if (!tables.some(({ headless, isTitled }) => headless && isTitled)) return undefined;
  const numbers = columns.slice(1).filter(({ examples }) => examples!.some((cell) => kindOfCell(cell) === 'number'));
  const names = (numbers.length > 0 ? numbers : columns.slice(1)).map((column) => column.name);
  if (names.length === 0) return undefined;
  const text = `(cells) => ${names.map((each) => `cells.${each} === ''`).join(' && ')}`;
  return new Noted(['Titles and headings.'], new Code(text, (cells) => names.every((each) => cells[each] === '')));
}

const notUnpivoted = ({ tables }: Shape, leftOut: readonly string[]): string[] => [
  ...new Set([...leftOut, ...tables.flatMap(({ passedOver }) => passedOver)]),
];

export function sheetSettings(
  shape: Shape,
  columns: readonly DraftColumn[],
  leftOut: readonly string[] = [],
): Draft['origin'] {
  const [header, value] = columns.filter(({ unpivoted }) => unpivoted).map(({ name }) => name);
  const except = notUnpivoted(shape, leftOut);
  const { headless } = shape.tables[0]!;
  return {
    ...(headless && { header: false }),
    skip: skipSetting(shape, columns),
    ...(header && { unpivot: { header, value, ...(except.length > 0 && { except }) } }),
  };
}

/** Once the types are known: no amount may count again in the rows below it, or in each of its row's periods. */
export function keepAmountsSingle(draft: Draft, shape: Shape): void {
  const isAcross = draft.columns.some(({ unpivoted }) => unpivoted);
  const [first] = draft.columns;
  if (isAcross && first!.role === 'amount' && !first!.unpivoted)
    Object.assign(first!, { role: 'code', type: first!.asText });
  for (const column of draft.columns) {
    column.fillDown = column.role !== 'amount' && (column.fillDown || (column.isMerged && column.role === 'year'));
  }
  const repeated = draft.columns.filter(
    ({ role, type, unpivoted, at }) => isAcross && role === 'amount' && isNumeric(type) && !unpivoted && !at,
  );
  draft.columns = draft.columns.filter((column) => !repeated.includes(column));
  const leftOut = repeated.map(({ header }) => header);
  draft.origin = { ...draft.origin, ...sheetSettings(shape, draft.columns, leftOut) };

  const except = notUnpivoted(shape, leftOut);
  const filled = draft.columns.filter(({ fillDown }) => fillDown).map(({ name }) => name);
  if (except.length > 0) draft.notes.push(`Makes a row of each period's amount, and leaves out ${quoted(except)}.`);
  if (filled.length > 0) {
    draft.notes.push(
      `An empty cell in ${filled.join(', ')} takes the value above. If it means "none", remove fillDown.`,
    );
  }
}
