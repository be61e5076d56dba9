import type { Value } from '../../model/column-type.ts';
import type { RowBatches } from '../database.ts';
import type { Table, TableColumn } from '../table.ts';
import { mssqlDialect, plainType } from './dialect.ts';
import type { Session } from './session.ts';
import { MOST_BYTES, type Writer, writerFor } from './write-values.ts';

const COLUMNS_TOKEN = 0x81;
const ROW_TOKEN = 0xd1;
const DONE = Buffer.from([0xfd, ...Buffer.alloc(12)]);
const NULLABLE = 0b001;
const WRITABLE = 0b100;
const FEW_ROWS = 10;
/** A statement takes 2,100. */
const MOST_PARAMETERS = 2000;

type Rows = readonly (readonly Value[])[];

export function copy(session: Session, table: Table, batches: RowBatches): Promise<void> {
  const rows = Array.isArray(batches) && !table.isFilledInBulk ? (batches as Rows[]).flat() : [];
  const isFew = rows.length > 0 && rows.length <= FEW_ROWS && rows.length * table.columns.length <= MOST_PARAMETERS;
  return isFew ? insert(session, table, rows) : bulkLoad(session, table, batches);
}

/** One round trip, where a bulk load takes three. Text converts exactly to each column's type. */
async function insert(session: Session, { columns, ...table }: Table, rows: Rows): Promise<void> {
  const values: Value[] = [];
  const parameter = (value: Value = null): string =>
    `$${values.push(value === null ? null : String(typeof value === 'boolean' ? Number(value) : value))}`;
  const lists = rows.map((row) => `(${columns.map((_, i) => parameter(row[i])).join(', ')})`);
  const names = columns.map(({ name }) => mssqlDialect.quote(name));
  await session.run(
    `insert into ${mssqlDialect.table(table)} (${names.join(', ')}) values ${lists.join(', ')}`,
    values,
  );
}

async function bulkLoad(session: Session, table: Table, batches: RowBatches): Promise<void> {
  const source = withoutEmpty(batches);
  try {
    const first = await source.next();
    if (first.done) return;
    const columns = await asStored(session, table);
    const writers = columns.map(({ type }) => writerFor(type, session.collation));
    const head = [encodeColumns(columns, writers), encodeRows(writers, first.value)];

    let sourceFailure: { error: unknown } | undefined;
    async function* encoded(): AsyncGenerator<Buffer> {
      yield* head;
      try {
        for await (const rows of source) yield encodeRows(writers, rows);
      } catch (error) {
        // The load ends cleanly, so that the source's error isn't taken for the database's.
        sourceFailure = { error };
      }
      yield DONE;
    }
    const declared = columns.map(({ name, type }) => `${mssqlDialect.quote(name)} ${plainType(type)}`);
    // Minimal logging needs the table's lock.
    const hints = `keep_nulls, check_constraints${table.isFilledInBulk ? ', tablock' : ''}`;
    await session.bulkLoad(
      `insert bulk ${mssqlDialect.table(table)} (${declared.join(', ')}) with (${hints})`,
      encoded(),
    );
    if (sourceFailure) throw sourceFailure.error;
  } finally {
    // A broken connection stops reading in the middle, and the source may have a file or a query open.
    await source.return();
  }
}

async function* withoutEmpty(batches: RowBatches): AsyncGenerator<Rows, void> {
  for await (const rows of batches) if (rows.length > 0) yield rows;
}

/** SQL Server refuses a load that differs from the table in which columns take NULL, or are nvarchar(max). */
async function asStored(session: Session, table: Table): Promise<TableColumn[]> {
  const names = table.columns.map(({ name }) => mssqlDialect.quote(name));
  const { columns } = await session.run(`select top (0) ${names.join(', ')} from ${mssqlDialect.table(table)}`);
  return table.columns.map(({ name, type }, i) => {
    const { flags, dataLength, type: stored } = columns[i]!;
    const notNull = !(flags & NULLABLE);
    if (type.kind !== 'text' || stored.name !== 'NVarChar') return { name, type, notNull };
    return { name, type: { kind: 'text', length: dataLength === 0xffff ? null : dataLength! / 2 }, notNull };
  });
}

function encodeColumns(columns: readonly TableColumn[], writers: readonly Writer[]): Buffer {
  const described = columns.flatMap(({ name, notNull }, i) => {
    const userTypeAndFlags = [0, 0, 0, 0, notNull ? WRITABLE : WRITABLE | NULLABLE, 0];
    return [...userTypeAndFlags, ...writers[i]!.typeInfo, name.length, ...Buffer.from(name, 'utf16le')];
  });
  return Buffer.from([COLUMNS_TOKEN, columns.length & 0xff, columns.length >> 8, ...described]);
}

function encodeRows(writers: readonly Writer[], rows: Rows): Buffer {
  let size = rows.length * (1 + writers.length * MOST_BYTES);
  // A number in a text column takes at most 25 characters.
  for (const row of rows) for (const value of row) size += typeof value === 'string' ? value.length * 2 : 50;
  const buffer = Buffer.allocUnsafe(size);
  let at = 0;
  for (const row of rows) {
    buffer[at++] = ROW_TOKEN;
    for (let i = 0; i < writers.length; i++) {
      const value = row[i] ?? null;
      if (value !== null) at = writers[i]!.write(buffer, at, value);
      else for (const byte of writers[i]!.nullBytes) buffer[at++] = byte;
    }
  }
  return buffer.subarray(0, at);
}
