import type { Queryable, ResultRow } from '../../databases/database.ts';
import { anyRow, columnList } from '../../databases/sql.ts';
import type { StoredWarehouse } from '../../ledger/warehouse.ts';
import { endOf } from '../../publish/deliveries/chains.ts';
import { standingSnapshot, stands } from '../../publish/deliveries/log.ts';
import { mislinked } from '../../publish/dimensions/link-versions.ts';
import { counted } from '../../render/wording.ts';
import { moment } from '../../schema/as-of.ts';
import { IS_CURRENT, keyColumn, MATCH, PART, SERVES_TO, VALID_FROM, VALID_TO } from '../../schema/columns.ts';
import { type DimensionLayout, namesOf, referencesOf } from '../../schema/layout.ts';
import { tableLabel } from '../../schema/mirror.ts';
import {
  deliveredTable,
  dimensionTable,
  END_OF_TIME,
  logTable,
  NOT_AVAILABLE_KEY,
  NOTHING_KNOWN,
  START_OF_TIME,
  unknownList,
} from '../../schema/star-tables.ts';
import { type Finding, type FindingKind, runSearches, type Search } from './finding.ts';
import { REPAIR, statement } from './remedies.ts';

export async function auditDimension(
  db: Queryable,
  { ledger, layout }: StoredWarehouse,
  dimension: DimensionLayout,
): Promise<Finding[]> {
  const { dialect } = db;
  const table = tableLabel(dimensionTable(layout, dimension));
  const members = dialect.table(dimensionTable(layout, dimension));
  const key = dialect.quote(keyColumn(dimension));
  const businessKey = columnList(dialect, namesOf(dimension.key));
  const [start, end, yes] = [moment(dialect, START_OF_TIME), moment(dialect, END_OF_TIME), dialect.boolean(true)];
  const example = (row: ResultRow): string => dimension.key.map(({ name }) => row[name]).join(', ');
  const log = dialect.table(logTable(layout, dimension));
  const hasGaps = dimension.table !== undefined || (await anyRow(db, `${log} l where ${standingSnapshot(db, 'l')}`));

  // A version that is gone stays, covering nothing, while its facts move.
  const inOrder = `partition by ${MATCH} order by ${VALID_FROM}, ${key}`;
  const versions = `select ${MATCH}, ${businessKey}, ${VALID_FROM}, ${VALID_TO}, ${SERVES_TO}, ${IS_CURRENT},
      row_number() over (${inOrder}) as _nth, lead(${VALID_FROM}) over (${inOrder}) as _next_from,
      sum(case when ${IS_CURRENT} = ${yes} then 1 else 0 end) over (partition by ${MATCH}) as _currents
    from ${members} v where ${MATCH} is not null and not (${SERVES_TO} = ${VALID_FROM} and exists (
      select 1 from ${ledger.shrunk_versions} q where q.dimension = '${dimension.name}' and q.version_key = v.${key}))`;
  const oncePerMember = (rows: string, order: string): string => `select * from (
      select ${MATCH}, ${businessKey}, row_number() over (partition by ${MATCH} order by ${order}) as _place from ${rows}) m
    where _place = 1`;
  const membersWith = (kind: FindingKind, what: string, where: string): Search => ({
    kind,
    table,
    faults: oncePerMember(`(${versions}) v where ${where}`, '_nth'),
    orderBy: MATCH,
    message: (count) => `${counted(count, 'member')} with ${what}.`,
    example,
  });

  const findings = await runSearches(db, [
    membersWith(
      'overlapping-versions',
      'versions that overlap',
      `${VALID_TO} > _next_from or ${SERVES_TO} > _next_from`,
    ),
    membersWith('two-current-versions', 'more than one current version', '_currents > 1'),
    membersWith(
      'wrong-current-flag',
      `an ${IS_CURRENT} that disagrees with ${VALID_TO}`,
      `_currents < 2 and (${IS_CURRENT} = ${yes} and ${VALID_TO} <> ${end} or ${IS_CURRENT} <> ${yes} and ${VALID_TO} = ${end})`,
    ),
    membersWith(
      'missing-version',
      'a time that no version covers',
      `_nth = 1 and ${VALID_FROM} > ${start} or ${VALID_TO} <= ${VALID_FROM}
        or ${hasGaps ? '' : `${VALID_TO} < coalesce(_next_from, ${end}) or`} ${SERVES_TO} < coalesce(_next_from, ${end})`,
    ),
    {
      kind: 'missing-member',
      table,
      faults: oncePerMember(
        `${dialect.table(deliveredTable(layout, dimension))} d
         where (d._unknown is null or d._unknown not like '${unknownList([NOTHING_KNOWN])}%')
           and exists (select 1 from ${log} o join ${log} l on l.chain = o.chain and l.link >= o.link
             where o.part_id = d.${PART} and l.link < ${endOf('d')} and ${stands(db, 'l')})
           and not exists (select 1 from ${members} v where v.${MATCH} = d.${MATCH})`,
        '_effective',
      ),
      orderBy: MATCH,
      message: (count) => `${counted(count, 'member')} delivered, but no longer in the table.`,
      example,
    },
    ...referencesOf(dimension).map((reference): Search => ({
      kind: 'wrong-version',
      table,
      faults: mislinked(dialect, layout, dimension, reference),
      orderBy: '_key',
      message: (count) =>
        `${counted(count, 'version')} whose ${keyColumn(reference)} is not that of the parent in force.`,
      example,
    })),
    {
      kind: 'unknown-member',
      table,
      faults: `select ${key} as _key from ${members} where ${MATCH} is null and ${key} <> ${NOT_AVAILABLE_KEY}`,
      orderBy: '_key',
      message: (count) => `${counted(count, 'row')} that no load added, and that no fact can match.`,
      example: ({ _key }) => `${keyColumn(dimension)} ${_key}`,
      remedy: () => [
        statement(`delete from ${table} where ${MATCH} is null and ${keyColumn(dimension)} <> ${NOT_AVAILABLE_KEY}`),
      ],
    },
  ]);
  return [...findings, ...(await auditNotAvailable(db, table, `${members} where ${key} = ${NOT_AVAILABLE_KEY}`))];
}

export async function auditNotAvailable(db: Queryable, table: string, row: string): Promise<Finding[]> {
  if (await anyRow(db, row)) return [];
  return [
    {
      kind: 'missing-member',
      table,
      count: 1,
      message: 'The Not Available row is gone.',
      examples: [],
      remedy: [REPAIR],
    },
  ];
}
