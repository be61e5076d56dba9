import { join } from 'node:path';
import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import type { Database } from '../lib/databases/database.ts';
import { openServer } from '../lib/databases/open.ts';
import { turnOnRowVersioning } from '../lib/databases/row-versioning.ts';
import { DatabaseError, UsageError } from '../lib/errors.ts';
import { Sources } from '../lib/sources/tables/sources.ts';
import { secretUrl } from './secret-url.ts';
import { CLIENT_OPTIONS, type DatabaseSetting, type Settings } from './settings.ts';

/** By region. */
const clients = new Map<string | undefined, SecretsManagerClient>();

/** The construct's cap on connections counts on one for each running function, unless its settings give it more. */
const ONE = { connections: 1 };

/** The secret is read for each invocation, so a rotated password is picked up at once. */
async function urlOf(
  { ownSecrets }: Settings,
  setting: DatabaseSetting,
  database: string | null | undefined,
): Promise<string> {
  const { secret, isPartial, ca } = setting;
  const region = secret.split(':')[3];
  if (!clients.has(region)) clients.set(region, new SecretsManagerClient({ ...CLIENT_OPTIONS, region }));
  // Secrets Manager misreads a partial ARN that ends like "-loader". A name is safe, but reaches no other account.
  const SecretId = isPartial && secret.startsWith(ownSecrets) ? secret.slice(ownSecrets.length) : secret;
  const { SecretString = '' } = await clients.get(region)!.send(new GetSecretValueCommand({ SecretId }));
  try {
    return secretUrl(SecretString, database, ca && join(process.env.LAMBDA_TASK_ROOT!, ca));
  } catch (error) {
    throw error instanceof UsageError ? new UsageError(`${secret}: ${error.message}`) : error;
  }
}

export async function openWarehouseDatabase(settings: Settings): Promise<Database> {
  const { warehouse, connections = 1 } = settings;
  const db = await openServer(await urlOf(settings, warehouse, warehouse.database), { connections });
  if (!warehouse.create) return db;
  const refused = await db.query('select 1 as answer').then(
    () => false,
    (error: unknown) => error instanceof DatabaseError && !error.transient,
  );
  if (refused) await createDatabase(settings, warehouse.database!);
  return db;
}

async function createDatabase(settings: Settings, name: string): Promise<void> {
  const server = await openServer(await urlOf(settings, settings.warehouse, null), ONE);
  const { dialect } = server;
  const find = dialect.name === 'mssql' ? 'sys.databases where name' : 'pg_database where datname';
  try {
    const found = await server.query(`select 1 as found from ${find} = $1`, [name]);
    if (found.length > 0) return;
    await server.query(`create database ${dialect.quote(name)}`);
    await turnOnRowVersioning(server, name);
  } finally {
    await server.close();
  }
}

export function openSources(settings: Settings): Sources {
  return new Sources((name) => {
    const source = settings.sources![name.toLowerCase()]!;
    return urlOf(settings, source, source.database);
  }, ONE);
}
