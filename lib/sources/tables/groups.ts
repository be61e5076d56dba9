// Finds the rest of a changed row's group in the source, such as the other lines of its invoice.
import { text } from '../../databases/sql.ts';
import type { Column } from '../../model/model.ts';
import { comparableSource, feedChanged, type FeedTable } from './feed-table.ts';
import { isTime } from './source-dialect.ts';
import { allOf, asKey, quoted } from './source-table.ts';

/** A column as an expression that is equal wherever the feed's values match, and never NULL. Null if the source can't tell. */
export function comparedInSource(table: FeedTable, column: Column): string | null {
  const { dialect } = table.db;
  const source = comparableSource(table, column);
  if (!source) return null;
  const value = quoted(table, source);
  // A row with an empty value has to be read too, so that it is rejected.
  const asText = (expression: string): string => `coalesce(${dialect.cast(expression, text())}, '')`;
  if (source.kind === 'integer' || source.kind === 'uuid')
    return table.primaryKey.includes(source) ? value : asText(value);
  if (isTime(source) && source.kind !== 'instant') return asText(dialect.cast(value, { kind: 'date' }));
  return source.kind === 'text' && column.type.kind === 'text' ? asKey(asText(value)) : null;
}

/** True for the rows that agree, in some of the feed's columns, with a row that meets the conditions. */
export function inSameGroup(table: FeedTable, names: readonly string[], conditions: readonly string[]): string {
  const values = table.feed.columns
    .filter(({ name }) => names.includes(name))
    .map((column) => comparedInSource(table, column));
  if (values.length < names.length || values.includes(null)) throw feedChanged();
  const list = values.map((value, place) => `${value} as c${place}`).join(', ');
  return `exists (select 1 from (select ${list} from ${table.text.from} where ${allOf(conditions)}) changed
    where ${allOf(values.map((value, place) => `changed.c${place} = ${value}`))})`;
}
