// Gives the columns of a feed of files their types.
import { UsageError } from '../errors.ts';
import { type ColumnType, typeName } from '../model/column-type.ts';
import { chooseType, kindOf, textType } from '../inspect/profile/choose-type.ts';
import { ColumnSurvey, type Example, type Kind, survey, UTC_OFFSET } from '../inspect/profile/survey.ts';
import { amountType, isNamedCode, type Role, rolesOf } from './column-roles.ts';
import { type Draft, type DraftColumn, feedOf, reasonToHold } from './draft.ts';
import { Names } from './names.ts';
import { Code } from './source-text.ts';

const HALF = 0.5;
/** Text in which this share of the cells are numbers or dates is worth a warning. */
const MANY = 0.25;

/** `onFailure` is told of a file that can't be read through. The trial says what is wrong with it. */
export async function surveyDraft(
  draft: Draft,
  locale: string | null,
  onFailure?: () => void,
): Promise<ColumnSurvey[]> {
  const feed = feedOf(draft);
  const columns: ColumnSurvey[] = [];
  for (const path of draft.paths) {
    await survey(draft.read(path, feed), locale, path, columns).catch((error: unknown) => {
      if (reasonToHold(draft, error)) onFailure?.();
    });
  }
  return draft.columns.map(({ examples }, i) => {
    const seen = columns[i] ?? new ColumnSurvey();
    if (seen.filled > 0 || !examples) return seen;
    seen.startInput({ locale, timeZone: 'UTC' }, () => draft.paths[0]!);
    for (const cell of examples) seen.add(cell, 0);
    return seen;
  });
}

/** A total is told from data by its columns' types, so a survey of bare text may take its label for a value. */
async function surveyWithoutTotals(draft: Draft, locale: string | null): Promise<ColumnSurvey[]> {
  let isWhole = true;
  const surveys = await surveyDraft({ ...draft, locale }, locale, () => (isWhole = false));
  const likelyKinds = draft.columns.map(({ header }, i) => kindOf(surveys[i]!, header, HALF));
  if (isWhole && likelyKinds.every((kind, i) => !kind || surveys[i]!.evidence[kind].misfits === 0)) return surveys;
  const columns = draft.columns.map((column, i) =>
    column.unpivoted ? column : { ...column, type: chooseType(surveys[i]!, column.header, likelyKinds[i]!) },
  );
  return surveyDraft({ ...draft, locale, columns }, locale);
}

interface Reading {
  readonly seen: ColumnSurvey;
  readonly role: Role;
  readonly mayBeAmount: boolean;
  readonly kind: Kind | null;
  /** A cell that the locale, or the lack of one, leaves in doubt. */
  readonly doubt: Example | undefined;
}

function readingsOf({ columns }: Draft, surveys: readonly ColumnSurvey[]): Reading[] {
  const surveyed = columns.map(({ header }, i) => ({ header, seen: surveys[i]!, kind: kindOf(surveys[i]!, header) }));
  const roles = rolesOf(surveyed);
  return surveyed.map(({ seen, kind: fitting }, i) => {
    const { unpivoted, format } = columns[i]!;
    const role = unpivoted ? columns[i]!.role : roles[i]!;
    const kind = format || (role === 'code' && !seen.digits.isSmallAndWhole) ? null : fitting;
    const mayBeAmount = fitting === 'number' && !isNamedCode(surveyed[i]!);
    return { seen, role, mayBeAmount, kind, doubt: kind ? seen.evidence[kind].doubt : undefined };
  });
}

function typeOf({ seen, role }: Reading, header: string, kind: Kind | null): ColumnType {
  if (kind !== 'number') return chooseType(seen, header, kind);
  return role === 'code' || role === 'year' ? { kind: 'int' } : amountType(seen);
}

function whyText(reading: Reading, header: string): string | undefined {
  const { seen, role, doubt } = reading;
  if (doubt) return `is text, since "${doubt.value}" in ${doubt.place} is not written as the locale would.`;
  if (seen.currencies.size > 1 && seen.evidence.number.misfits === 0) return 'is text, since it mixes currencies.';
  const likely = kindOf(seen, header, MANY);
  const { misfit: figure } = seen.evidence.number;
  if (!likely && role === 'amount' && figure) {
    return `is text, and can't be added up, since "${figure.value}" in ${figure.place} is not a plain number.`;
  }
  const misfit = likely && seen.evidence[likely].misfit;
  // Any number might be a count of days.
  const isDates = seen.plainDates + seen.evidence.date.doubts >= seen.filled * MANY;
  if (!misfit || likely === 'boolean' || (likely === 'date' && !isDates) || (likely === 'number' && role === 'code'))
    return undefined;
  const type = typeName(typeOf(reading, header, likely));
  return `is text, since "${misfit.value}" in ${misfit.place} is not a ${likely}. If that cell is a mistake, make the column '${type}' before the first load.`;
}

function noteOn({ seen, role, kind }: Reading): string | undefined {
  const { isBare, twins } = seen.digits;
  if (seen.longest === 0) return 'Empty in the samples.';
  if (kind && twins) return `${twins.join(' and ')} are one number. If they are two codes, make this text.`;
  if (!kind && seen.leadingZeros) return 'Text keeps its leading zeros.';
  return !kind && isBare && role === 'code' ? 'Taken for a code, whose digits text keeps as they are.' : undefined;
}

/** No sample shows which zone its offsets belong to, and any other would move a late evening into the next day. */
function keepSendersClock(draft: Draft, column: DraftColumn): void {
  const { name } = column;
  const sent = new Names(draft.columns.map((each) => each.name)).take(`${name}_as_sent`);
  const derive = new Code(
    `(row) => row.${sent}?.replace(${UTC_OFFSET}, '') ?? null`,
    (row) => (row[sent] as string | null)?.replace(UTC_OFFSET, '') ?? null,
  );
  const note = `The time on the sender's clock. To convert it instead, set timeZone and make ${sent} a datetime.`;
  const { header, asText } = column;
  const type = { kind: 'datetime' } as const;
  draft.columns.push({ name, header, type, asText, role: 'other', empties: [], derive, note });
  Object.assign(column, { name: sent, type: asText });
}

export async function typeColumns(draft: Draft, locale: string | null): Promise<void> {
  const firstDoubt = (all: readonly Reading[]): Example | undefined => all.find(({ doubt }) => doubt)?.doubt;
  let readings = readingsOf(draft, await surveyWithoutTotals(draft, locale));
  const doubt = firstDoubt(readings);
  if (doubt && !locale) throw askForLocale(doubt);
  if (doubt) {
    // The locale may be meant for another feed.
    const plain = readingsOf(draft, await surveyWithoutTotals(draft, null));
    if (!firstDoubt(plain)) [readings, draft.locale] = [plain, null];
  }

  for (const [i, reading] of readings.entries()) {
    const [column, { seen }] = [draft.columns[i]!, reading];
    if (column.unpivoted === 'header') continue;
    const kind = reading.doubt ? null : reading.kind;
    column.role = reading.role;
    column.mayBeAmount = reading.mayBeAmount;
    column.type = typeOf(reading, column.header, kind);
    column.asText = textType(seen.longest);
    column.empties = kind ? [...seen.placeholders] : [];
    column.note = noteOn({ ...reading, kind });
    const why = kind ? undefined : whyText(reading, column.header);
    if (why) draft.notes.push(`${column.name} ${why}`);
    if (kind === 'date' && seen.hasOffset) keepSendersClock(draft, column);
  }
}

export const askForLocale = ({ value, place }: Example): UsageError =>
  new UsageError(
    `"${value}" in ${place} can't be read without knowing how the file writes numbers and dates. ` +
      'Give --locale, as in --locale en-GB, en-US or de-DE.',
  );
