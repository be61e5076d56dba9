// Walks two sorted sides together. A line is a row's key, its compared values and the rest, parted by tabs.
export interface Match {
  readonly old: Line | null;
  readonly new: Line | null;
  /** One side or both have this key more than once. */
  readonly repeated: boolean;
  /** The first match of its key. */
  readonly first: boolean;
}

export interface Line {
  readonly key: string;
  readonly content: string;
  readonly rest: string;
}

function partsOf(line: string): Line {
  const keyEnd = line.indexOf('\t');
  const contentEnd = line.indexOf('\t', keyEnd + 1);
  return { key: line.slice(0, keyEnd), content: line.slice(keyEnd + 1, contentEnd), rest: line.slice(contentEnd + 1) };
}

class Cursor {
  line: Line | null = null;
  following: Line | null = null;
  readonly #lines: Iterator<string>;

  constructor(lines: Iterable<string>) {
    this.#lines = lines[Symbol.iterator]();
    this.take();
    this.take();
  }

  take(): Line | null {
    const taken = this.line;
    const next = this.#lines.next();
    this.line = this.following;
    this.following = next.done ? null : partsOf(next.value);
    return taken;
  }

  contentAt(key: string): string | null {
    return this.line?.key === key ? this.line.content : null;
  }
}

/** Rows with a repeated key are paired only where they are equal, since nothing says which became which. */
export function* matchRows(oldLines: Iterable<string>, newLines: Iterable<string>): Generator<Match> {
  const [old, now] = [new Cursor(oldLines), new Cursor(newLines)];
  while (old.line || now.line) {
    const { key } = !now.line || (old.line && old.line.key < now.line.key) ? old.line! : now.line;
    const repeated = old.following?.key === key || now.following?.key === key;
    for (let first = true; ; first = false) {
      const [before, after] = [old.contentAt(key), now.contentAt(key)];
      if (before === null && after === null) break;
      const takesOld = before !== null && (after === null || !repeated || before <= after);
      const takesNew = after !== null && (before === null || !repeated || after <= before);
      yield { old: takesOld ? old.take() : null, new: takesNew ? now.take() : null, repeated, first };
    }
  }
}
