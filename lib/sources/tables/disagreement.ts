import { text } from '../../databases/sql.ts';
import type { SourceColumn } from './source-dialect.ts';
import { allOf, ask, asKey, quoted, type SourceTable } from './source-table.ts';

export interface Identity {
  readonly column: SourceColumn;
  /** Only its day counts. */
  readonly asDay: boolean;
}

/** Whether any rows share a key, matched as a warehouse matches it, and differ in their content. */
export async function anyDisagree(
  table: SourceTable,
  key: readonly Identity[],
  content: readonly SourceColumn[],
  where: readonly string[],
): Promise<boolean> {
  const { dialect } = table.db;
  const asText = (column: SourceColumn): string => dialect.cast(quoted(table, column), text());
  const keys = key.map(({ column, asDay }) => {
    if (column.kind === 'text' || column.kind === 'other') return asKey(asText(column));
    return asDay ? dialect.cast(quoted(table, column), { kind: 'date' }) : quoted(table, column);
  });
  const values = content.map((column) =>
    column.kind === 'text' || column.kind === 'other' ? dialect.binary(asText(column)) : quoted(table, column),
  );
  const rows = allOf([...where, ...key.map(({ column }) => `${quoted(table, column)} is not null`)]);
  async function anyRepeat(select: string, expressions: readonly string[]): Promise<boolean> {
    const list = expressions.map((expression, i) => `${expression} as c${i}`).join(', ');
    const [row] = await ask<{ found: number }>(
      table,
      (from) => `select case when exists (
        select 1 from (${select} ${list} from ${from} where ${rows}) keyed
        group by ${keys.map((_, i) => `c${i}`).join(', ')} having count(*) > 1) then 1 else 0 end as found`,
    );
    return row!.found === 1;
  }
  // Most keys never repeat, and finding that out takes no sorting of whole rows.
  return (await anyRepeat('select', keys)) && anyRepeat('select distinct', [...keys, ...values]);
}
