// Walks two sorted sides together.
import { compareContents, compareKeys, type Line } from './line.ts';

export interface Match {
  readonly old: Line | null;
  readonly new: Line | null;
  /** One side or both have this key more than once. */
  readonly repeated: boolean;
  /** The first match of its key. */
  readonly first: boolean;
}

class Cursor {
  line: Line | null = null;
  following: Line | null = null;
  readonly #lines: Iterator<Line, undefined>;

  constructor(lines: Iterable<Line>) {
    this.#lines = lines[Symbol.iterator]();
    this.take();
    this.take();
  }

  take(): Line | null {
    const taken = this.line;
    this.line = this.following;
    this.following = this.#lines.next().value ?? null;
    return taken;
  }
}

const withKeyOf = (key: Line, line: Line | null): Line | null =>
  line === key || (line && compareKeys(line, key) === 0) ? line : null;

/** Rows with a repeated key are paired only where they are equal, since nothing says which became which. */
export function* matchRows(oldLines: Iterable<Line>, newLines: Iterable<Line>): Generator<Match> {
  const [old, now] = [new Cursor(oldLines), new Cursor(newLines)];
  while (old.line || now.line) {
    const key = !now.line || (old.line && compareKeys(old.line, now.line) < 0) ? old.line! : now.line;
    const repeated = withKeyOf(key, old.following) !== null || withKeyOf(key, now.following) !== null;
    for (let first = true; first || repeated; first = false) {
      const before = withKeyOf(key, old.line);
      const after = withKeyOf(key, now.line);
      if (!before && !after) break;
      const order = before && after && repeated ? compareContents(before, after) : 0;
      yield {
        old: before && order <= 0 ? old.take() : null,
        new: after && order >= 0 ? now.take() : null,
        repeated,
        first,
      };
    }
  }
}
