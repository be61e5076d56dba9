// The one test of a typed total: its figures are the sums of a run of rows.
import { cellAddress } from '../address.ts';
import { type RawRow, textOf } from '../book.ts';
import { stepOf, weightOf } from './amounts.ts';

/** How well a row adds up, by the digits that agree: 10 + 20 = 30 has 1, and 5.17 + 7.17 = 12.34 has 4. */
export const FIT = { none: -1, repeats: 0, round: 1, likely: 2, beyondChance: 4 };

/** Some rows, added up by amount column. */
export type Run = { readonly rows: number; readonly sums: readonly number[] };

/** An amount column's data so far. `amount` is from the row last read, and `isUnsure` says that a row is rejected. */
export type Tally = Readonly<Record<'index' | 'at' | 'step', number>> &
  Record<'amount' | 'sum' | 'least' | 'most' | 'last', number> & { isUnsure: boolean };

type Figure = { readonly column: Tally; readonly amount: number };

/** What a row says, if it is a total. One that `isDeclared` as such may be rounded, and needs only one sum. */
export type Claim = Readonly<{ row: RawRow; figures: readonly Figure[]; isDeclared: boolean }>;

export const hasOneSign = ({ least, most }: Tally): boolean => least * most >= 0;

/** Each of the run's rows may have been rounded, though such errors mostly cancel out. */
function isSum({ row, isDeclared }: Claim, { column, amount }: Figure, { rows, sums }: Run): boolean {
  const step = isDeclared ? stepOf(row.cells[column.at], amount) : 0;
  const rounding = step / 2 + (rows > 1 ? Math.min(rows / 2, Math.sqrt(rows)) * Math.min(step, column.step) : 0);
  const tolerance = 1e-7 + Math.abs(column.sum) * 1e-11 + Math.min(rounding, Math.abs(amount) / 100 + 0.01);
  return Math.abs(sums[column.index]! - amount) <= tolerance;
}

/** Beside its sums, a totals row may hold a ratio, a column's average or last value, or the number of rows. */
function isOtherFigure({ row }: Claim, { column, amount }: Figure, { rows }: Run): boolean {
  const { at, least, most, last } = column;
  const isRatio = (Math.abs(amount) < 1 && most < 10) || textOf(row.cells[at]).includes('%');
  // Among amounts of both signs, a wrong sum would pass for an average.
  return isRatio || (amount >= least && amount <= most && hasOneSign(column)) || [last, rows, 0].includes(amount);
}

/** Columns that move together, as a quantity and its price do, add up together. They count as the roundest, and one more. */
function digitsOf(sums: readonly Figure[]): number {
  const byRatio = new Map<string, number>();
  for (const { column, amount } of sums) {
    const ratio = (amount / column.last).toPrecision(4);
    byRatio.set(ratio, Math.min(byRatio.get(ratio) ?? Infinity, weightOf(amount)));
  }
  return [...byRatio.values()].reduce((all, digits) => all + digits, Number(byRatio.size < sums.length));
}

function fitTo(claim: Claim, run: Run): number {
  const { figures, isDeclared } = claim;
  const sums = figures.filter((figure) => isSum(claim, figure, run));
  if (sums.length < (isDeclared ? 1 : figures.length / 2)) return FIT.none;
  if (!figures.every((figure) => sums.includes(figure) || isOtherFigure(claim, figure, run))) return FIT.none;
  // Rows that cancel out, or repeat one price a few times, add up to a real row's amount all the time.
  const repeats = ({ column, amount }: Figure, times: number): boolean => Math.abs(times * column.last - amount) < 1e-6;
  const telling = sums.filter((sum) => !(isDeclared ? [1] : [1, 2, 3]).some((n) => n <= run.rows && repeats(sum, n)));
  const digits = run.rows > 1 ? digitsOf(telling) : 0;
  // The sum of many rows is far beyond any of them, which a row of data seldom is.
  const towers = run.rows > 3 && telling.some(({ column, amount }) => column.least >= 0 && amount > 2 * column.most);
  if (digits > 0) return digits + (towers ? 3 : Number(run.rows > 2));
  const isCancelled = sums.every((sum) => sum.amount === 0 || (run.rows > 1 && repeats(sum, 1)));
  return isCancelled && !isDeclared ? FIT.none : FIT.repeats;
}

export const fitOf = (claim: Claim, runs: Run[]): number => Math.max(FIT.none, ...runs.map((run) => fitTo(claim, run)));

/** Why a total is wrong, by the run that comes nearest. */
export function shortfall(total: Claim, runs: Run[]): string {
  const { row, figures } = total;
  const off = ({ sums }: Run): number => Math.hypot(...figures.map((it) => sums[it.column.index]! - it.amount));
  const run = runs.reduce((a, b) => (off(b) < off(a) ? b : a));
  const wrong = figures.find((figure) => !isSum(total, figure, run) && !isOtherFigure(total, figure, run));
  const { at, index } = (wrong ?? figures[0]!).column;
  const [figure, sum] = [textOf(row.cells[at]).trim(), Number(run.sums[index]!.toFixed(6))];
  return `is labelled as a total, and ${cellAddress(at, row.row)} is ${figure}, but its rows add up to ${sum}. Rows may be missing, or one of them may be no data`;
}
