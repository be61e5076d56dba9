import type { Queryable } from '../../databases/database.ts';
import { tablesIn } from '../../databases/sql.ts';
import type { TableName } from '../../databases/table.ts';
import { lockPublisher, type StoredWarehouse } from '../../ledger/warehouse.ts';
import { counted } from '../../render/wording.ts';
import { calendarTable } from '../../schema/calendar.ts';
import { CALENDAR_KEY } from '../../schema/columns.ts';
import { referencesOf, type Target, targetsIn } from '../../schema/layout.ts';
import { tableLabel } from '../../schema/mirror.ts';
import { NOT_AVAILABLE_KEY, type StarTable, workingSchema } from '../../schema/star-tables.ts';
import { tablesOf } from '../../schema/target-tables.ts';
import { referencedTable } from '../matrix/fields.ts';
import { auditDimension, auditNotAvailable } from './audit-dimension.ts';
import { auditFact } from './audit-fact.ts';
import { auditMirror } from './audit-mirror.ts';
import { auditDeliveries } from './audit-publishing.ts';
import { type Finding, runSearches } from './finding.ts';
import { readAgain } from './remedies.ts';

export type { Finding } from './finding.ts';

/** Looks for what no load can have left, and changes nothing. It may run between any two steps of publishing. */
export async function auditWarehouse(stored: StoredWarehouse): Promise<Finding[]> {
  const { db, layout } = stored;
  const [shown, working] = [await tablesIn(db, layout.name), await tablesIn(db, workingSchema(layout.name))];
  const exists = ({ schema, name }: TableName): boolean => (schema === layout.name ? shown : working).has(name);
  const needs = (target: Target): StarTable[] => [
    ...tablesOf(layout, target),
    ...referencesOf(target).map((reference) => referencedTable(layout, reference)),
  ];
  // The user may drop the table of a target that the model no longer has.
  const targets = targetsIn(layout).filter((target) => !target.retired || exists(tablesOf(layout, target)[0]!));
  const calendars = layout.calendar ? [calendarTable(layout)] : [];
  const missing = new Set([...calendars, ...targets.flatMap(needs)].filter((table) => !exists(table)).map(tableLabel));
  const message = "The table is gone, or this login can't see it. Grant access, or restore the database from a backup.";
  const findings = [...missing].map((table): Finding => ({
    kind: 'missing-table',
    table,
    count: 1,
    message,
    examples: [],
    remedy: [],
  }));

  for (const calendar of calendars.filter(exists)) {
    const row = `${db.dialect.table(calendar)} where ${CALENDAR_KEY} = ${NOT_AVAILABLE_KEY}`;
    findings.push(...(await auditNotAvailable(db, tableLabel(calendar), row)));
  }
  for (const target of targets.filter((candidate) => needs(candidate).every(exists))) {
    const found = await db.transaction(async (tx) => {
      // Otherwise a step that commits between two reads would look like a fault.
      await lockPublisher(tx, layout.name);
      const rows = await (target.kind === 'fact' ? auditFact(tx, stored, target) : auditDimension(tx, stored, target));
      const tables = { ...stored, tx };
      return [...(await auditDeliveries(tables, target)), ...rows, ...(await auditMirror(tables, target))];
    });
    findings.push(...found);
  }
  return [...findings, ...(await auditLedger(db, stored))];
}

function auditLedger(db: Queryable, { ledger, layout }: StoredWarehouse): Promise<Finding[]> {
  return runSearches(db, [
    {
      kind: 'ledger-counts',
      table: `${workingSchema(layout.name)}.parts`,
      faults: `select part_id, path, rows_read, rows_loaded, rows_filtered, rows_rejected from ${ledger.parts}
        where state = 'loaded' and rows_read <> rows_loaded + rows_filtered + rows_rejected`,
      orderBy: 'part_id',
      remedy: (faults) => readAgain(db, ledger, `select part_id from (${faults}) f`),
      message: (count) => `${counted(count, 'input')} whose counts don't add up.`,
      example: (part) =>
        `${part.path}: ${part.rows_read} read, ${part.rows_loaded} loaded, ${part.rows_filtered} filtered, ${part.rows_rejected} rejected`,
    },
  ]);
}
