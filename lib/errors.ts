/** Programs rely on these, so none is ever renamed or given another meaning. */
export type ErrorCode =
  | 'FAILED'
  | 'USAGE'
  | 'MODEL'
  | 'NO_WAREHOUSE'
  | 'INPUT'
  | 'DATABASE'
  | 'NOT_READY'
  | 'ABORTED'
  | 'NOT_KEPT';

/** A failure whose message is written for the user. Its class decides between retry, hold and exit status 2. */
export class StarloadError extends Error {
  readonly code: ErrorCode = 'FAILED';

  override get name(): string {
    return this.constructor.name;
  }
}

/** The command or a setting is wrong. Exit status 2. */
export class UsageError extends StarloadError {
  override readonly code: ErrorCode = 'USAGE';
}

/** Nothing has been loaded into this database yet. Exit status 2. */
export class NoWarehouseError extends UsageError {
  override readonly code = 'NO_WAREHOUSE';
}

export interface Mistake {
  /** Where in the model, as in `facts.sales.asOf`. */
  readonly path: string;
  readonly message: string;
}

/** The model is wrong, or asks for a change that is refused. Exit status 2. */
export class ModelError extends UsageError {
  override readonly code = 'MODEL';
  readonly mistakes: readonly Mistake[];

  constructor(mistakes: readonly Mistake[], headline = 'The model has mistakes:') {
    super([headline, ...mistakes.map(({ path, message }) => `  ${path}: ${message}`)].join('\n'));
    this.mistakes = mistakes;
  }
}

/** An input can't be read as it is. It is held, and not retried until it or the model changes. */
export class InputError extends StarloadError {
  override readonly code = 'INPUT';
}

/** The version of a file that a part stands for is no longer there. The part is superseded. */
export class InputGoneError extends InputError {}

/** A database refused a statement or a connection. The message never holds a password. */
export class DatabaseError extends StarloadError {
  override readonly code = 'DATABASE';
  /** True for a deadlock or a lost connection, which another try may survive. */
  readonly transient: boolean;

  constructor(message: string, options: { transient: boolean; cause?: unknown }) {
    super(message, { cause: options.cause });
    this.transient = options.transient;
  }
}

/** Other work has to finish first, such as a change of model. Try again soon. */
export class NotReadyError extends StarloadError {
  override readonly code = 'NOT_READY';
}

/** The caller stopped a load. */
export class AbortError extends StarloadError {
  override readonly code = 'ABORTED';
}

/** Taking something back needs rows that are no longer kept. */
export class NotKeptError extends StarloadError {
  override readonly code = 'NOT_KEPT';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
