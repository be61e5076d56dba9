// Amounts in different units can't be added up, so a column of one input must keep to one.
import { InputError } from '../errors.ts';
import { isNumeric } from '../model/column-type.ts';
import { memoizeText } from '../model/memoize.ts';
import type { Column, Feed } from '../model/model.ts';
import { recodes } from '../model/recodes.ts';
import { narrow } from '../model/text.ts';
import { mayBeWords } from '../sources/files/structure/labels.ts';
import { addressIn } from '../sources/grid-cell.ts';
import type { Cell, Grid, SourceRecord } from '../sources/records.ts';
import { showCell } from '../sources/show-cell.ts';
import { unsided } from '../model/typed-number.ts';
import type { OnHabit } from './outcome.ts';

const SIDE = /^(dr|cr)$/i;
const SIDED = /[dc]r$/;

/** One spelling for `EUR` and `€`, and for `USD`, `US$` and `$`. */
const spellingOf = memoizeText((unit: string): string => {
  if (!/^[A-Z]{3}$/.test(unit))
    return narrow(unit)
      .replace('￥', '¥')
      .replace(/^(US(?=\$)|JP(?=¥))/, '')
      .toLowerCase();
  const parts = new Intl.NumberFormat('en', { style: 'currency', currency: unit }).formatToParts(0);
  return parts.find(({ type }) => type === 'currency')!.value.toLowerCase();
});

function typedUnit(text: string): string {
  if (!mayBeWords(text)) return '';
  return text.replace(/\de[+-]?\d/i, '').replace(/[^\p{L}\p{Sc}%]/gu, '');
}

/** With `units: 'mixed'`, a typed Dr or Cr is dropped, as it is where a format shows it. */
export const withoutSide = (cell: Cell | undefined): Cell | undefined =>
  typeof cell === 'string' ? unsided(cell) : cell;

export const needsOneUnit = ({ identifiers }: Feed, column: Column): boolean =>
  isNumeric(column.type) && !column.units && !recodes(column) && !column.derive && !identifiers?.includes(column.name);

/** Watches one column through all the sheets of an input. */
export class UnitWatch {
  readonly #column: Column;
  readonly #index: number;
  /** The first cell that showed each unit, where `''` is none. */
  readonly #seen = new Map<string, string>();
  readonly #onHabit: OnHabit | undefined;
  #latest: string | undefined;

  constructor(column: Column, index: number, onHabit?: OnHabit) {
    this.#onHabit = onHabit;
    this.#column = column;
    this.#index = index;
  }

  /** `converted` is false for a cell that is rejected anyway. */
  see(grid: Grid, record: SourceRecord, position: number, cell: Cell | undefined, converted: boolean): void {
    // Most cells of a column with a sign, such as `$`, differ only after it.
    const latest = this.#latest;
    if (latest && typeof cell === 'string' && cell.startsWith(latest) && !mayBeWords(cell.slice(latest.length))) return;
    const unit = typeof cell === 'string' ? typedUnit(cell) : (record.units?.[position] ?? '');
    if (unit === this.#latest || (!converted && !SIDE.test(unit))) return;
    // Nothing is nothing in any unit.
    const shown = showCell(cell) ?? '';
    if (!/[1-9]/.test(shown)) return;
    this.#latest = unit;
    const spelling = spellingOf(unit);
    if (this.#seen.has(spelling)) return;
    if (spelling !== '') this.#onHabit?.(`unit of ${this.#column.name}`, spelling);
    this.#onHabit?.(`side of ${this.#column.name}`, String(SIDED.test(spelling)));

    const place = addressIn(grid, this.#index, record.row) ?? `row ${record.row}`;
    const here = `${unit === '' ? 'no unit' : `"${unit}"`} in ${place}${grid.sheet === null ? '' : ` of sheet "${grid.sheet}"`}`;
    // A currency is often shown in the first row alone, but a Cr among plain amounts is their opposite.
    const clashes = (other: string): boolean => (other !== '' && spelling !== '') || SIDED.test(other + spelling);
    const other = [...this.#seen.keys()].find(clashes);
    this.#seen.set(spelling, here);
    if (other === undefined) return;
    throw new InputError(
      `Column "${this.#column.name}" shows ${this.#seen.get(other)} and ${here}, so its amounts can't be added up. ` +
        "If another column tells them apart, set its `units: 'mixed'`.",
    );
  }
}
