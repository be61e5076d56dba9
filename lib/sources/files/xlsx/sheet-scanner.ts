// A worksheet's rows, in whatever form ECMA-376 part 1, 18.3.1 allows them.
import type { Cell } from '../../records.ts';
import { cellAddress, columnIndex } from '../address.ts';
import { PLACEHOLDER_ZERO, type Formula, type RawRow } from '../book.ts';
import { damaged, LIMITS, pastLimit } from '../limits.ts';
import type { NumberReader } from '../number-format.ts';
import { isoCell } from '../serial-date.ts';
import { mayCombineRows } from './other-rows.ts';
import { cellTooLong, XmlScanner } from './xml-scanner.ts';
import { decodeEscapes } from './xml-text.ts';

export interface SheetContext {
  readonly strings: { get(index: number): string | undefined };
  /** Null if the workbook has lost them. */
  readonly styles: readonly NumberReader[] | null;
  /** By style, the unit that it shows. */
  readonly units?: readonly (string | undefined)[];
  /** The workbook's writer calculates nothing, and stores 0 as each formula's result. */
  readonly placeholderZeros: boolean;
}

const NUMBER = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const UNREAD: Formula = { text: '', row: 0, column: 0 };
const UNCALCULATED: Cell = { kind: 'uncalculated' };

export class SheetScanner extends XmlScanner {
  protected readonly context: SheetContext;
  protected row: RawRow = { row: 0, cells: [] };
  /** The column of the row's latest cell. */
  protected column = -1;
  /** Of the text in the row's own markup. */
  protected characters = 0;
  /** The shared formulas that may make a total, by their index. */
  protected readonly sharedFormulas = new Map<number, Formula>();
  /** By column, the latest row with a formula in it. */
  readonly #formulaRows: number[] = [];
  /** By column, the latest list of units before and after its cell. */
  readonly #unitSteps: { before: RawRow['units']; after: (string | undefined)[] }[] = [];
  #rows: RawRow[] = [];
  #type = 'n';
  #style = 0;
  #value: string | null = null;
  #inline: string | null = null;
  #hasFormula = false;
  #sharedFormula: string | undefined;

  constructor(context: SheetContext) {
    super();
    this.context = context;
  }

  /** The rows completed since the last call. */
  take(): RawRow[] {
    const rows = this.#rows;
    this.#rows = [];
    return rows;
  }

  get completed(): number {
    return this.#rows.length;
  }

  protected open(name: string): void {
    if (this.path[1] !== 'sheetData') return;
    const parent = this.path[this.path.length - 1];
    if (name === 'c' && parent === 'row') this.#openCell();
    else if (name === 'row') this.startRow(Number(this.attribute('r') ?? 0));
    else if (name === 'v' && parent === 'c') this.text = '';
    else if (name === 't' && this.path[4] === 'is' && !this.path.includes('rPh')) this.text = '';
    else if (name === 'f' && parent === 'c') {
      this.#sharedFormula = this.attribute('si');
      this.text = '';
    }
  }

  protected close(name: string): void {
    if (name === 'sheetData') this.startRow(0);
    if (this.path[1] !== 'sheetData') return;
    const parent = this.path[this.path.length - 1];
    if (name === 'c' && parent === 'row') this.put(this.#cell());
    else if (name === 'v' && parent === 'c') this.#value = this.takeText();
    else if (name === 'f' && parent === 'c') this.#closeFormula(this.takeText());
    else if (name === 't' && this.path[4] === 'is') {
      this.#inline = (this.#inline ?? '') + decodeEscapes(this.takeText());
      if (this.#inline.length > LIMITS.cellCharacters) throw cellTooLong();
    }
  }

  /** 0 stands for a row without a number, which follows the one before. */
  protected startRow(number: number): void {
    if (!Number.isInteger(number) || number < 0 || number >= 2 ** 31) throw damaged('a row has no valid number');
    // Some programs write a row in several pieces, so a row is complete only when the next one starts.
    if (number !== 0 && number === this.row.row) return;
    if (number !== 0 && number < this.row.row) throw damaged(`row ${number} comes after row ${this.row.row}`);
    if (this.row.formulas) this.#markFormulas(this.row);
    if (this.row.cells.length > 0) this.#rows.push(this.row);
    this.row = { row: number | 0 || this.row.row + 1, cells: [] };
    this.column = -1;
    this.characters = 0;
  }

  protected put(cell: Cell): void {
    if (this.column >= LIMITS.columns) throw pastLimit(`Row ${this.row.row}`, LIMITS.columns, 'columns', '');
    if (this.characters > LIMITS.rowCharacters)
      throw pastLimit(`Row ${this.row.row}`, LIMITS.rowCharacters, 'characters', '');
    if (cell === null || cell === '') return;
    const { cells } = this.row;
    if (this.column === cells.length) cells.push(cell);
    else if (this.column > cells.length || cells[this.column] === undefined) cells[this.column] = cell;
    else throw damaged(`it has two cells at ${this.#address()}`);
  }

  protected sharedString(index: number): string {
    const text = this.context.strings.get(index);
    if (text === undefined) throw damaged(`the text of cell ${this.#address()} is missing`);
    return text;
  }

  protected styledNumber(value: number, style: number): Cell {
    const { styles, units } = this.context;
    if (styles === null && style > 0) throw damaged('its styles, which tell dates from numbers, are missing');
    const read = styles !== null && style < styles.length ? styles[style] : null;
    if (read) return read(value);
    const unit = units !== undefined && style < units.length ? units[style] : undefined;
    if (unit !== undefined) this.#putUnit(unit);
    return value;
  }

  /** Nearly every row shows the units of the row above, and shares its list. */
  #putUnit(unit: string): void {
    const { row, column } = this;
    if (column >= LIMITS.columns) return;
    let step = this.#unitSteps[column];
    if (step === undefined || step.before !== row.units || step.after[column] !== unit) {
      step = this.#unitSteps[column] = {
        before: row.units,
        after: Object.assign(row.units?.slice() ?? [], { [column]: unit }),
      };
    }
    row.units = step.after;
  }

  /** Undefined stands for a formula that combines no other rows. */
  protected putFormula(formula: Formula | undefined, column: number): void {
    if (column >= LIMITS.columns) return;
    this.#formulaRows[column] = this.row.row;
    if (formula) (this.row.formulas ??= [])[column] = formula;
  }

  /** In a row that may be a total, it matters which of the other cells are typed. */
  #markFormulas({ row, cells, formulas }: RawRow): void {
    for (let at = 0; formulas && at < cells.length; at++) if (this.#formulaRows[at] === row) formulas[at] ??= UNREAD;
  }

  #address(): string {
    return cellAddress(this.column, this.row.row);
  }

  #openCell(): void {
    const address = /^\$?([A-Z]{1,7})\$?(\d*)$/i.exec(this.attribute('r') ?? '');
    this.column = address ? columnIndex(address[1]!) : this.column + 1;
    // A row without a number takes it from its first cell.
    if (address && this.row.cells.length === 0 && Number(address[2]) > this.row.row) {
      const { column } = this;
      this.startRow(Number(address[2]));
      this.column = column;
    }
    this.#type = this.attribute('t') ?? 'n';
    this.#style = Number(this.attribute('s') ?? 0);
    this.#value = this.#inline = null;
    this.#hasFormula = false;
  }

  #closeFormula(text: string): void {
    this.#hasFormula = true;
    const { column, sharedFormulas } = this;
    const shared = Number(this.#sharedFormula);
    // Only the first cell of a shared formula spells it out.
    if (text === '') return this.putFormula(sharedFormulas.get(shared), column);
    const bytes = Buffer.from(text);
    if (!mayCombineRows(bytes, 0, bytes.length, this.row.row)) return this.putFormula(undefined, column);
    const formula = { text, row: this.row.row, column };
    this.putFormula(formula, column);
    if (shared >= 0 && sharedFormulas.size < LIMITS.merges) sharedFormulas.set(shared, formula);
  }

  #cell(): Cell {
    const type = this.#type;
    const isText = type === 'str' || type === 'inlineStr';
    if (this.#inline !== null || (isText && this.#value !== null)) {
      const text = this.#inline ?? decodeEscapes(this.#value!);
      this.characters += text.length;
      return text;
    }
    const value = this.#value?.trim() ?? '';
    if (value === '') return this.#hasFormula ? UNCALCULATED : null;
    this.characters += value.length;
    if (type === 's') return this.sharedString(/^\d+$/.test(value) ? Number(value) : Number.NaN);
    if (value === '0' && this.#hasFormula && this.context.placeholderZeros) return PLACEHOLDER_ZERO;
    if (type === 'e') return { kind: 'error', code: value };
    if (type === 'd') return isoCell(value);
    if (type === 'b') return /^(1|true)$/i.test(value) || (/^(0|false)$/i.test(value) ? false : value);
    if (!NUMBER.test(value)) return /^-?(NaN|INF(inity)?)$/i.test(value) ? { kind: 'error', code: '#NUM!' } : value;
    const number = Number(value);
    return Number.isFinite(number) ? this.styledNumber(number || 0, this.#style) : { kind: 'error', code: '#NUM!' };
  }
}
