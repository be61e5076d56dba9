import { TLSSocket } from 'node:tls';
import { Connection, type ConnectionConfiguration, Request } from 'tedious';
import type { ColumnMetadata } from 'tedious/lib/token/colmetadata-token-parser.js';
import type { Parser } from 'tedious/lib/token/token-stream-parser.js';
import { DatabaseError } from '../../errors.ts';
import type { Value } from '../../model/column-type.ts';
import type { ResultBatch } from '../database.ts';
import { Retries } from '../retry.ts';
import { failure, type ServerMessage } from './failure.ts';
import { addParameters, nameParameters } from './parameters.ts';
import { readExactly, valuesOf } from './read-values.ts';

const STREAM_ROWS = 5000;
const BULK_LOAD_PACKET = 0x07;
/** tedious itself sets the ANSI options, the language and the date format, whatever the login's defaults. */
const OPTIONS = {
  appName: 'starload',
  abortTransactionOnError: true,
  requestTimeout: 0,
  maxRetriesOnTransientErrors: 0,
};
const EXACTNESS_CHECK = 'select cast(0.10 as decimal(3,2))';

export interface Result {
  /** The columns and rows of the last result set. */
  columns: readonly ColumnMetadata[];
  rows: Value[][];
  /** The rows that the last statement changed. */
  changed: number;
}

/** tedious would send the password in the clear to a server, or an impostor, that offers no TLS. */
class GuardedConnection extends Connection {
  override sendLogin7Packet(): void {
    if (this.config.options.encrypt === true && !this.messageIo.tlsNegotiationComplete) {
      const message = 'SQL Server offers no encryption. Add encrypt=false to the URL to connect without it.';
      throw new DatabaseError(message, { transient: false });
    }
    // The server drops a connection whose TLS records outgrow its packets. tedious forgets this under encrypt=strict.
    if (this.socket instanceof TLSSocket) this.socket.setMaxSendFragment(this.config.options.packetSize);
    super.sendLogin7Packet();
  }

  /** Nor does it listen for its parser's errors, so an answer that it can't read would end the process. */
  override createTokenStreamParser(...given: Parameters<Connection['createTokenStreamParser']>): Parser {
    const tokens = super.createTokenStreamParser(...given);
    tokens.parser.on('error', (cause) => {
      const message = `The answer of SQL Server could not be read: ${cause.message}`;
      // It is no input's fault, and so must not pass for a refusal.
      this.emit('error', new DatabaseError(message, { transient: true, cause }));
    });
    return tokens;
  }
}

/** One connection. Its first failure closes it, so that nothing runs on after a transaction was rolled back. */
export class Session {
  readonly #connection: Connection;
  #said: ServerMessage[] = [];
  #failure: DatabaseError | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  private constructor(config: ConnectionConfiguration) {
    this.#connection = new GuardedConnection({ ...config, options: { ...config.options, ...OPTIONS } });
    this.#connection.on('errorMessage', (message) => this.#said.push(message));
    this.#connection.on('error', (error) => this.#fail(error));
    readExactly(this.#connection);
  }

  static async open(config: ConnectionConfiguration, retries: Retries): Promise<Session> {
    const session = new Session(config);
    const error = await new Promise<Error | undefined>((resolve) => session.#connection.connect(resolve));
    if (error) {
      const refusal = session.#fail(failure(error, session.#said, retries.hasAnswered));
      // A paused or restarting server says so, which a wrong host never does.
      if (refusal.transient && session.#said.length > 0) retries.hasAnswered = true;
      throw refusal;
    }
    retries.hasAnswered = true;
    if ((await session.run(EXACTNESS_CHECK)).rows[0]?.[0] === '0.10') return session;
    const message = 'The installed tedious is not the version that Starload needs to read values exactly.';
    throw session.#fail(new DatabaseError(message, { transient: false }));
  }

  get reusable(): boolean {
    return !this.#connection.closed && !this.#connection.inTransaction;
  }

  /** The database's collation, as TDS writes it. */
  get collation(): Buffer {
    return this.#connection.databaseCollation?.toBuffer() ?? Buffer.alloc(5);
  }

  run(sql: string, parameters: readonly Value[] = []): Promise<Result> {
    return this.#inTurn(async () => {
      const result: Result = { columns: [], rows: [], changed: 0 };
      const count = (rows?: number): void => void (result.changed = rows ?? result.changed);
      await this.#execute(sql, parameters, (request) => {
        request.on('columnMetadata', (columns) => Object.assign(result, { columns, rows: [] }));
        request.on('row', (cells) => result.rows.push(valuesOf(cells)));
        request.on('done', count).on('doneInProc', count);
      });
      return result;
    });
  }

  bulkLoad(statement: string, bytes: AsyncIterable<Buffer>): Promise<void> {
    return this.#inTurn(async () => {
      await this.#execute(statement, []);
      await this.#send('', (request) => this.#connection.makeRequest(request, BULK_LOAD_PACKET, bytes));
    });
  }

  /** Leaving the loop early closes the connection, which ends the query at once. */
  async *stream(sql: string, parameters: readonly Value[] = []): AsyncGenerator<ResultBatch, void> {
    // Rows are added to the last of these.
    const batches: ResultBatch[] = [];
    let reading: Request | undefined;
    let onFull = (): void => {};
    let ended = false;
    const end = this.#execute(sql, parameters, (request) => {
      const startBatch = (columns: ResultBatch['columns']): void => {
        if (batches.push({ columns, rows: [] }) === 1) return;
        request.pause();
        onFull();
      };
      request.on('columnMetadata', (columns) =>
        startBatch(Object.values(columns).map(({ colName, type }) => ({ name: colName, type: type.name }))),
      );
      reading = request.on('row', (cells) => {
        const { columns, rows } = batches.at(-1)!;
        if (rows.push(valuesOf(cells)) >= STREAM_ROWS) startBatch(columns);
      });
    });
    const onEnd = (): void => {
      ended = true;
      onFull();
    };
    end.then(onEnd, onEnd);
    try {
      for (;;) {
        while (batches.length > 1) yield batches.shift()!;
        if (ended) break;
        await new Promise<void>((resolve) => {
          onFull = resolve;
          reading?.resume();
        });
      }
      await end;
      yield* batches;
    } finally {
      if (!ended) this.close();
    }
  }

  close(): void {
    this.#connection.close();
  }

  /** A connection takes one request at a time. */
  #inTurn<Outcome>(work: () => Promise<Outcome>): Promise<Outcome> {
    const outcome = this.#queue.then(work);
    this.#queue = outcome.catch(() => {});
    return outcome;
  }

  #execute(sql: string, parameters: readonly Value[], listen?: (request: Request) => void): Promise<void> {
    return this.#send(parameters.length > 0 ? nameParameters(sql) : sql, (request) => {
      listen?.(request);
      // Parameters need sp_executesql, whose temporary tables end with it.
      if (parameters.length === 0) return this.#connection.execSqlBatch(request);
      addParameters(request, parameters);
      this.#connection.execSql(request);
    });
  }

  #send(sql: string, start: (request: Request) => void): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.#failure) return reject(this.#failure);
      this.#said = [];
      start(new Request(sql, (error) => (error ? reject(this.#fail(error)) : resolve())));
    });
  }

  #fail(error: unknown): DatabaseError {
    if (!this.#failure) {
      this.#failure = failure(error, this.#said);
      this.close();
    }
    return this.#failure;
  }
}
