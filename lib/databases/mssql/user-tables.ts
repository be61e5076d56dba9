import { NO_BREAK, PADDING_CHARACTERS } from '../../model/text.ts';
import type { CatalogColumn } from '../catalog.ts';
import type { UserTableSql } from '../user-tables.ts';
import { textLiteral } from './dialect.ts';

const collated = (words: string, { collation }: CatalogColumn): string =>
  collation ? `${words} collate ${collation}` : words;

const ignoresCase = ({ collation, declared }: CatalogColumn): boolean =>
  /_CI_/i.test(collation ?? '') && declared.includes('char');

export const mssqlUserTables: UserTableSql = {
  literal: textLiteral,
  typeOf: (column) => collated(column.declared, column),
  retype: (table, name, { declared }) => `alter table ${table} alter column ${name} ${declared}`,
  uncut: (expression, column) => `(${collated(`cast(${expression} as nvarchar(max))`, column)})`,
  // The collation comes first, since it chooses the code page.
  exact: (expression, column) => `cast(${collated(expression, column)} as ${column.declared})`,
  isAlike(own, other, column) {
    const { exact, uncut } = mssqlUserTables;
    if (ignoresCase(column)) return `${own} = ${exact(other, column)}`;
    return `lower(ltrim(${uncut(own, column)})) = lower(${uncut(other, column)})`;
  },
  isPadded: (own, column) => (ignoresCase(column) ? `${own} like ' %'` : null),
  // T-SQL can't compose accents, and before 2017 it trims only spaces.
  cleaned(text) {
    const spaced = Array.from(NO_BREAK).reduce((inner, space) => `replace(${inner}, N'${space}', N' ')`, text);
    const [first, last] = ['t', 'reverse(t)'].map((each) => `patindex(N'%[^${PADDING_CHARACTERS}]%', ${each})`);
    return `(select case when ${first} > 0 then substring(t, ${first}, len(t + N'.') + 1 - ${first} - ${last}) end from (select ${spaced} as t) spaced)`;
  },
  toMicroseconds: (time) => `dateadd(nanosecond, -(datepart(nanosecond, ${time}) % 1000), ${time})`,
  length: (text) => `len(${text})`,
  dayBefore: (date) => `dateadd(day, -1, ${date})`,
  dayKey: (date) => `(year(${date}) * 10000 + month(${date}) * 100 + day(${date}))`,
  identity: 'bigint identity(1, 1)',
  // An INSERT heeds ORDER BY for an identity, and not for a sequence.
  numbersInOrder: ({ isIdentity }) => isIdentity,
  // Only taking a number would show it, and that is never rolled back.
  trySequence: () => null,
  insertReturning: ({ table, columns, select }, column, into) =>
    `insert into ${table} (${columns}) output inserted.${column} into ${into} ${select}`,
  // A failure closes the connection, so the setting never stays on.
  insertWithIdentity: ({ table, columns, select }) =>
    `set identity_insert ${table} on; insert into ${table} (${columns}) ${select}; set identity_insert ${table} off`,
};
