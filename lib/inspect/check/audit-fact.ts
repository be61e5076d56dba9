import type { Queryable, ResultRow } from '../../databases/database.ts';
import { bigCount } from '../../databases/sql.ts';
import type { StoredWarehouse } from '../../ledger/warehouse.ts';
import { CALENDAR } from '../../model/model.ts';
import { stands } from '../../publish/deliveries/log.ts';
import { counted, figure } from '../../render/wording.ts';
import { calendarTable, dayKey } from '../../schema/calendar.ts';
import { AS_OF, keyColumn, lineage, PART, pinColumn, ROW, SERVES_TO, VALID_FROM } from '../../schema/columns.ts';
import { type FactLayout, named, type ReferenceLayout } from '../../schema/layout.ts';
import { tableLabel } from '../../schema/mirror.ts';
import { dimensionTable, factTable, logTable, NOT_AVAILABLE_KEY } from '../../schema/star-tables.ts';
import { type Finding, runSearches, type Search } from './finding.ts';
import { readAgain, REPAIR, statement } from './remedies.ts';

const inputOf = (row: ResultRow): string => String(row.path ?? `part ${row[PART] ?? 'NULL'}`);
const placeOf = (row: ResultRow): string => `${inputOf(row)} row ${row[ROW]}`;

export function auditFact(db: Queryable, stored: StoredWarehouse, fact: FactLayout): Promise<Finding[]> {
  return runSearches(db, [
    ...fact.references.flatMap((reference) => referenceSearches(db, stored, fact, reference)),
    ...countSearches(db, stored, fact),
  ]);
}

function referenceSearches(
  db: Queryable,
  stored: StoredWarehouse,
  fact: FactLayout,
  reference: ReferenceLayout,
): Search[] {
  const [{ dialect }, { ledger, layout }] = [db, stored];
  const dimension = reference.dimension === CALENDAR ? null : named(layout.dimensions, reference.dimension);
  const members = dimension ? dimensionTable(layout, dimension) : calendarTable(layout);
  const column = keyColumn(reference);
  const foreignKey = `f.${dialect.quote(column)}`;
  const refers = `v.${dialect.quote(keyColumn({ name: reference.dimension }))} = ${foreignKey}`;
  const rows = `select ${foreignKey} as _key, f.${PART}, f.${ROW}, p.path
    from ${dialect.table(factTable(layout, fact))} f left join ${ledger.parts} p on p.part_id = f.${PART}`;
  const shared = {
    table: tableLabel(factTable(layout, fact)),
    orderBy: `${PART}, ${ROW}, _key`,
    example: (row: ResultRow) => `${placeOf(row)}: ${column} ${row._key}`,
  };
  const orphans: Search = {
    ...shared,
    kind: 'orphaned-keys',
    faults: `${rows} where not exists (select 1 from ${dialect.table(members)} v where ${refers})`,
    message: (count) => `${counted(count, 'row')} whose ${column} is not in ${tableLabel(members)}.`,
    // A row has only the surrogate key, so only its input can say which member that was.
    remedy: async (faults) => {
      const days = dimension ? '1 = 0' : isKnownDay(stored, '_key');
      const lost = `select * from (${faults}) f where not (_key = ${NOT_AVAILABLE_KEY} or ${days})`;
      return [REPAIR, ...(await readCarriers(db, stored, fact, lost))];
    },
  };
  // An updated row keeps the key of a reference that the model has dropped, whatever its new date.
  if (!dimension?.versioned || reference.retired) return [orphans];
  const isFree = fact.table ? `f.${dialect.quote(pinColumn(reference))} is null` : '1 = 1';
  const misplaced: Search = {
    ...shared,
    kind: 'wrong-version',
    faults: `${rows} join ${dialect.table(members)} v on ${refers}
      where ${foreignKey} <> ${NOT_AVAILABLE_KEY} and ${isFree} and (f.${AS_OF} < v.${VALID_FROM} or f.${AS_OF} >= v.${SERVES_TO}) and not exists (
        select 1 from ${ledger.shrunk_versions} q
        where q.dimension = '${dimension.name}' and q.version_key = ${foreignKey} and f.${AS_OF} >= q.lost_from)`,
    message: (count) => `${counted(count, 'row')} whose ${column} is a version that was not in force at the time.`,
  };
  return [orphans, misplaced];
}

const isKnownDay = ({ ledger, layout: { calendar } }: StoredWarehouse, key: string): string =>
  `${key} between ${dayKey(calendar!.from)} and ${dayKey(calendar!.to)} or ${key} in (select day_key from ${ledger.added_days})`;

/** Reads again the inputs that now carry the faulty rows. A repeated row still names the first input that had it. */
function readCarriers(
  db: Queryable,
  { ledger, layout }: StoredWarehouse,
  fact: FactLayout,
  faults: string,
): Promise<string[]> {
  const log = db.dialect.table(logTable(layout, fact));
  const carriers = `select l.part_id from ${log} o join ${log} l on l.chain = o.chain and l.link >= o.link
    where ${stands(db, 'l')} and o.part_id in (select ${PART} from (${faults}) f)`;
  return readAgain(db, ledger, carriers);
}

function countSearches(db: Queryable, stored: StoredWarehouse, fact: FactLayout): Search[] {
  const [{ dialect }, { ledger, layout }] = [db, stored];
  const table = tableLabel(factTable(layout, fact));
  const rows = dialect.table(factTable(layout, fact));
  const log = dialect.table(logTable(layout, fact));
  const tallies = `select ${PART}, sum(in_table) as in_table, sum(in_ledger) as in_ledger from (
      select ${PART}, ${bigCount(dialect)} as in_table, 0 as in_ledger from ${rows} group by ${PART}
      union all select part_id, 0, shown_rows from ${log} l where exists (
        select 1 from ${log} s where s.chain = l.chain and s.link >= l.link and s.stands = ${dialect.boolean(true)})) t
    group by ${PART}`;
  // A range can't be read again as a file can, but a later read of its whole table puts back what was lost.
  const restored = `t.in_table = 0 and exists (
    select 1 from ${ledger.parts} r
    where r.kind = 'read' and r.is_full = ${dialect.boolean(true)} and r.state = 'loaded' and r.feed = p.feed
      and r.part_id > p.part_id and r.stamp > p.stamp)`;
  return [
    {
      kind: 'row-count',
      table,
      faults: `select t.${PART}, t.in_table, t.in_ledger, p.path from (${tallies}) t
        left join ${ledger.parts} p on p.part_id = t.${PART} and p.precedence is not null
        where (t.in_table <> t.in_ledger or t.in_table > 0 and p.part_id is null) and not (${restored})`,
      orderBy: PART,
      remedy: async (faults) => {
        const strangers = await db.query<{ id: number | null }>(
          `select ${PART} as id from (${faults}) f where path is null`,
        );
        const tests = strangers.map(({ id }) => `${PART} ${id === null ? 'is null' : `= ${id}`}`);
        const removal = tests.length > 0 ? [statement(`delete from ${table} where ${tests.join(' or ')}`)] : [];
        return [...removal, ...(await readCarriers(db, stored, fact, faults))];
      },
      message: (count) => `${counted(count, 'input')} whose rows disagree in number with the ledger.`,
      example: (row) =>
        `${inputOf(row)}: ${counted(Number(row.in_table), 'row')} in the table, ` +
        (row.path === null ? 'and no such input was loaded' : `${figure(Number(row.in_ledger))} in the ledger`),
    },
    {
      kind: 'doubled-rows',
      table,
      faults: `select ${lineage('d')}, p.path
        from (select ${lineage()} from ${rows} group by ${lineage()} having count(*) > 1) d
        join ${ledger.parts} p on p.part_id = d.${PART}`,
      orderBy: lineage(),
      message: (count) => `${counted(count, 'delivered row')} stored more than once.`,
      example: placeOf,
      remedy: async (faults) => [REPAIR, ...(await readCarriers(db, stored, fact, faults))],
    },
  ];
}
