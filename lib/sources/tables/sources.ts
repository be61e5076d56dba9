import type { Server } from '../../databases/database.ts';
import { type OpenOptions, openServer } from '../../databases/open.ts';
import { DatabaseError, UsageError } from '../../errors.ts';

export type SourceUrls = (source: string) => string | Promise<string>;

const sourceVariable = (source: string): string => `STARLOAD_SOURCE_${source.toUpperCase()}`;

export function urlFromEnvironment(source: string): string {
  const url = process.env[sourceVariable(source)]?.trim();
  if (url) return url;
  throw new UsageError(`Set ${sourceVariable(source)} to the URL of source "${source}": mssql://… or postgres://…`);
}

/** The model's source databases. None is connected to until it is asked something. */
export class Sources {
  readonly urlOf: SourceUrls;
  readonly #options: OpenOptions;
  readonly #opened = new Map<string, Promise<Server>>();

  /** `options.connections` caps the connections to each source. */
  constructor(urlOf: SourceUrls = urlFromEnvironment, options: OpenOptions = {}) {
    this.urlOf = urlOf;
    this.#options = options;
  }

  /** Throws a UsageError if the source's URL is missing or malformed. */
  open(source: string): Promise<Server> {
    let opened = this.#opened.get(source);
    if (!opened) {
      opened = this.#open(source);
      this.#opened.set(source, opened);
      opened.catch(() => this.#opened.delete(source));
    }
    return opened;
  }

  /** Connects, and throws an error that names the source if it can't. */
  async reach(source: string): Promise<void> {
    await (await this.open(source)).query('select 1 as answer').catch((error: unknown) => {
      if (!(error instanceof DatabaseError)) throw error;
      throw new DatabaseError(`Source ${source} can't be reached. ${error.message}`, { transient: error.transient });
    });
  }

  async close(): Promise<void> {
    const opened = [...this.#opened.values()];
    this.#opened.clear();
    await Promise.allSettled(opened.map(async (db) => (await db).close()));
  }

  async #open(source: string): Promise<Server> {
    const url = await this.urlOf(source);
    return openServer(url, this.#options).catch((error: unknown) => {
      if (!(error instanceof UsageError)) throw error;
      const setting =
        url === process.env[sourceVariable(source)]?.trim() ? sourceVariable(source) : `Source "${source}"`;
      throw new UsageError(`${setting}: ${error.message}`);
    });
  }
}
