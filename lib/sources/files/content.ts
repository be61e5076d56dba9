/** How much of a file's start is kept at hand, to tell its format by. */
export const START_BYTES = 64 * 1024;

/** The bytes of a file, or of what a gzip file holds. */
export interface Content {
  readonly size: number;
  /** Within the first `START_BYTES`. */
  read(position: number, length: number): Buffer;
  /** Each call starts from the top. */
  chunks(): Iterable<Buffer> | AsyncIterable<Buffer>;
  close(): void;
}

export async function firstOf<T>(items: AsyncIterable<T>): Promise<T | undefined> {
  for await (const item of items) return item;
  return undefined;
}
