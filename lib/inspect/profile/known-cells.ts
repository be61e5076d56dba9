import { TextIndex } from '../../model/text-index.ts';
import type { Cell } from '../../sources/records.ts';

const LONGEST = 120;

class ByText<Finding> {
  readonly #texts = new TextIndex();
  readonly #findings: Finding[] = [];

  get(text: string): Finding | undefined {
    const number = this.#texts.numberOf(text);
    return number < 0 ? undefined : this.#findings[number];
  }

  set(text: string, finding: Finding): void {
    this.#texts.add(text);
    this.#findings.push(finding);
  }
}

/** What was worked out for each distinct text, number and day of a column. Once they outnumber its `room`, it stops. */
export class KnownCells<Finding> {
  #room: number;
  readonly #texts = new ByText<Finding>();
  readonly #days = new ByText<Finding>();
  readonly #numbers = new Map<number, Finding>();

  constructor(room: number) {
    this.#room = room;
  }

  get isOpen(): boolean {
    return this.#room >= 0;
  }

  get(cell: Cell | undefined): Finding | undefined {
    if (!this.isOpen) return undefined;
    if (typeof cell === 'string') return this.#texts.get(cell);
    if (typeof cell === 'number') return this.#numbers.get(cell);
    return typeof cell === 'object' && cell?.kind === 'date' ? this.#days.get(cell.day ?? cell.iso) : undefined;
  }

  /** For a cell that it does not have. Says whether it kept the finding. */
  set(cell: Cell | undefined, finding: Finding): boolean {
    if (!this.isOpen || --this.#room < 0) return false;
    if (typeof cell === 'string' && cell.length <= LONGEST) this.#texts.set(cell, finding);
    else if (typeof cell === 'number') this.#numbers.set(cell, finding);
    else if (typeof cell === 'object' && cell?.kind === 'date') this.#days.set(cell.day ?? cell.iso, finding);
    else return false;
    return true;
  }

  close(): void {
    this.#room = -1;
  }
}

/** The room for each column. More would not stay in the processor's cache, or would let a wide table fill memory. */
export const roomAmong = (columns: number): number => Math.min(4000, Math.floor(200_000 / columns));
