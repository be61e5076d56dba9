import type { Cell } from '../../sources/records.ts';

const LONGEST = 120;
/** V8 copies a slice that is shorter than this. */
const SHORTEST_SLICE = 13;

/** A slice of a string keeps the whole of it alive, and a cell is a slice of a file's chunk. */
export const detached = <Given>(value: Given): Given =>
  typeof value === 'string' && value.length >= SHORTEST_SLICE ? structuredClone(value) : value;

/** What was worked out for each distinct cell of a column. Once they outnumber its `room`, it forgets them and stops. */
export class KnownCells<Finding> {
  #room: number;
  readonly #plain = new Map<Cell | undefined, Finding>();
  readonly #dates = new Map<string, Finding>();

  constructor(room: number) {
    this.#room = room;
  }

  get isOpen(): boolean {
    return this.#room >= 0;
  }

  get(cell: Cell | undefined): Finding | undefined {
    if (!this.isOpen) return undefined;
    if (typeof cell !== 'object' || cell === null) return this.#plain.get(cell);
    return cell.kind === 'date' ? this.#dates.get(cell.iso) : undefined;
  }

  /** Says whether it kept the finding. */
  set(cell: Cell | undefined, finding: Finding): boolean {
    if (!this.isOpen) return false;
    if (--this.#room < 0) this.close();
    else if (typeof cell !== 'object' || cell === null) {
      if (typeof cell === 'string' && cell.length > LONGEST) return false;
      this.#plain.set(detached(cell), finding);
    } else if (cell.kind === 'date') this.#dates.set(detached(cell.iso), finding);
    else return false;
    return this.isOpen;
  }

  close(): void {
    this.#room = -1;
    this.#plain.clear();
    this.#dates.clear();
  }
}

/** The room for each column of a table, which keeps a wide one from filling memory. */
export const roomAmong = (columns: number): number => Math.min(30_000, Math.floor(200_000 / columns));
