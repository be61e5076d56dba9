// What the construct tells the functions. It travels as JSON in one environment variable.

export const SETTINGS_VARIABLE = 'STARLOAD_SETTINGS';
export const EVENT_SOURCE = 'starload';
export const METRICS_NAMESPACE = 'Starload';
export const SCAN_EVERY_HOURS = 6;
/** No feed takes a path with a dot folder in it. */
export const REJECTS_PREFIX = '.starload/rejects/';

export interface DatabaseSetting {
  /** Its ARN. */
  readonly secret: string;
  /** The ARN lacks its random ending. */
  readonly isPartial?: boolean | undefined;
  /** A file of the bundle, with the server's certificate authority. */
  readonly ca?: string | undefined;
  readonly database?: string | undefined;
  readonly create?: boolean | undefined;
}

/** A function is given only what it uses. */
export interface Settings {
  /** Tells this stack's events from those of another with the same model. */
  readonly stack: string;
  /** How the ARN of a secret in the stack's own account and region starts. */
  readonly ownSecrets: string;
  readonly warehouse: DatabaseSetting;
  /** To the warehouse. By default, one. */
  readonly connections?: number;
  readonly sources?: Readonly<Record<string, DatabaseSetting>>;
  readonly bucket: string;
  readonly queues: { readonly plan: string; readonly file: string; readonly range?: string | undefined };
  readonly stateMachine?: string;
  readonly eventBus?: string;
  readonly heldTopic?: string;
  /** A digest of the bundle. */
  readonly code?: string;
}

export const readSettings = (): Settings => JSON.parse(process.env[SETTINGS_VARIABLE]!) as Settings;

/** By default the SDK waits for ever, as it would in a network with no route to a service. */
export const CLIENT_OPTIONS = { requestHandler: { connectionTimeout: 10_000, socketTimeout: 120_000 } };
