// Sorts more lines than memory holds: runs are sorted and written to disk, then merged as they are read.
import { ScratchFile } from '../profile/scratch-file.ts';
import { compareBytes, compareLines, HEAD, lengthAt, type Line, lineAt, LineBuffer } from './line.ts';

const CHUNK_BYTES = 32 * 1024;
const FIRST_RUN_BYTES = 4_000_000;

/** Sorted lines that start in `bytes`, and go on in the file from `from` up to `to`. */
class Run {
  line: Line | null = null;
  readonly #file: ScratchFile;
  readonly #to: number;
  #from: number;
  #bytes: Buffer;
  #at = 0;

  constructor(bytes: Buffer, file: ScratchFile, from = 0, to = 0) {
    [this.#bytes, this.#file, this.#from, this.#to] = [bytes, file, from, to];
  }

  advance(): Line | null {
    if (!this.#has(HEAD) || !this.#has(lengthAt(this.#bytes, this.#at))) return (this.line = null);
    this.line = lineAt(this.#bytes, this.#at);
    this.#at = this.line.end;
    return this.line;
  }

  #has(length: number): boolean {
    if (this.#at + length <= this.#bytes.length) return true;
    const more = Math.min(Math.max(CHUNK_BYTES, length), this.#to - this.#from);
    this.#bytes = Buffer.concat([this.#bytes.subarray(this.#at), this.#file.read(this.#from, more)]);
    this.#at = 0;
    this.#from += more;
    return more > 0;
  }
}

/** Keeps the runs in a heap, by their next lines. */
function* merged(runs: readonly Run[]): Generator<Line> {
  const order = (a: Run, b: Run): number => compareLines(a.line!, b.line!);
  const heap = runs.filter((run) => run.advance()).sort(order);
  while (heap.length > 0) {
    yield heap[0]!.line!;
    const run = heap[0]!.advance() ? heap[0]! : heap.pop()!;
    if (heap.length === 0) return;
    let at = 0;
    for (let child = 1; child < heap.length; at = child, child = 2 * at + 1) {
      if (child + 1 < heap.length && order(heap[child + 1]!, heap[child]!) < 0) child++;
      if (order(run, heap[child]!) <= 0) break;
      heap[at] = heap[child]!;
    }
    heap[at] = run;
  }
}

/** It can be walked through once. */
export class SortedLines implements Iterable<Line> {
  readonly #room: number;
  readonly #file = new ScratchFile();
  readonly #runs: Run[] = [];
  readonly #buffer = new LineBuffer();

  /** `room` is in bytes. */
  constructor(room = 24_000_000) {
    this.#room = room;
  }

  /** Gives the buffer in which the caller writes the line's values. */
  startLine(): LineBuffer {
    // Short runs are sorted within the processor's cache. They lengthen with the input, so that there are few to merge.
    if (this.#buffer.size >= Math.min(this.#room, FIRST_RUN_BYTES + this.#file.size / 50)) {
      const from = this.#file.size;
      this.#file.append(this.#takeSorted());
      this.#runs.push(new Run(Buffer.alloc(0), this.#file, from, this.#file.size));
    }
    this.#buffer.startLine();
    return this.#buffer;
  }

  [Symbol.iterator](): Iterator<Line> {
    return merged([...this.#runs, new Run(this.#takeSorted(), this.#file)]);
  }

  close(): void {
    this.#file.close();
  }

  #takeSorted(): Buffer {
    const { bytes, heads, size } = this.#buffer;
    heads.sort((a, b) => compareBytes(bytes, a + HEAD, a + lengthAt(bytes, a), bytes, b + HEAD));
    // Copying within one buffer needs no view of each line.
    const both = Buffer.concat([bytes.subarray(0, size)], 2 * size);
    let at = size;
    for (const head of heads) {
      const length = lengthAt(bytes, head);
      both.copyWithin(at, head, head + length);
      at += length;
    }
    heads.length = this.#buffer.size = 0;
    return both.subarray(size);
  }
}
