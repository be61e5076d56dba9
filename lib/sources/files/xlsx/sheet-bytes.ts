import { setImmediate } from 'node:timers/promises';
import { MB } from '../limits.ts';
import type { Archive } from './archive.ts';

const KEPT_BYTES = 32 * MB;

/**
 * The XML of a workbook's sheets. A sheet is searched for merges before its rows are read, and unpacking it is a third
 * of the work, so the latest one is kept for its next reader if it is small enough.
 */
export class SheetBytes {
  readonly #archive: Archive;
  #kept: { readonly part: string; readonly chunks: Buffer[] } | null = null;

  constructor(archive: Archive) {
    this.#archive = archive;
  }

  async *keep(part: string): AsyncGenerator<Buffer> {
    this.#kept = null;
    const chunks: Buffer[] | null = this.#archive.inflatedSize(part) <= KEPT_BYTES ? [] : null;
    for await (const chunk of this.#archive.xml(part, KEPT_BYTES)) {
      chunks?.push(chunk);
      yield chunk;
    }
    this.#kept = chunks && { part, chunks };
  }

  async *take(part: string): AsyncGenerator<Buffer> {
    const kept = this.#kept;
    this.#kept = null;
    if (kept?.part !== part) return yield* this.#archive.xml(part);
    for (let chunk = kept.chunks.shift(); chunk; chunk = kept.chunks.shift()) {
      yield chunk;
      // Sockets and timers need their turn.
      if (kept.chunks.length > 0) await setImmediate();
    }
  }
}
