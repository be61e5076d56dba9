// Finds publishing that stopped half way, or left a step out.
import { setTimeout as sleep } from 'node:timers/promises';
import { anyRow, countRows, raw } from '../../databases/sql.ts';
import { isLeased } from '../../ledger/lease.ts';
import { findParts, IN_BATCH, type Part } from '../../ledger/part.ts';
import { lockPublisher, type StoredWarehouse } from '../../ledger/warehouse.ts';
import { findDeliveries, type Tables } from '../../publish/deliveries/log.ts';
import { dueToTurn } from '../../publish/deliveries/standing.ts';
import { counted } from '../../render/wording.ts';
import { keyColumn } from '../../schema/columns.ts';
import type { Target } from '../../schema/layout.ts';
import { tableLabel } from '../../schema/mirror.ts';
import { workingSchema } from '../../schema/star-tables.ts';
import { tablesOf } from '../../schema/target-tables.ts';
import { EXAMPLES, type Finding, type FindingKind } from './finding.ts';
import { REPAIR } from './remedies.ts';

/** A publisher that is alive begins its next step well within this. */
const BETWEEN_STEPS_MS = 1000;

const finding = (kind: FindingKind, table: string, faults: readonly string[], message: string): Finding[] =>
  faults.length > 0
    ? [{ kind, table, count: faults.length, message, examples: faults.slice(0, EXAMPLES), remedy: [REPAIR] }]
    : [];

/** A batch is stuck if nobody takes its next step. */
export async function findStuckBatch({ db, ledger, layout }: StoredWarehouse): Promise<Finding[]> {
  const look = (): Promise<{ parts: Part[]; progress: string }> =>
    db.transaction(async (tx) => {
      await lockPublisher(tx, layout.name);
      const parts = await findParts(
        tx,
        ledger,
        raw(`state in ${IN_BATCH} or state in ('loaded', 'reloaded') and recall is not null`),
      );
      const steps = await tx.query(`select * from ${ledger.steps} order by name, target`);
      const changes = [await countRows(tx, ledger.member_changes), await countRows(tx, ledger.fact_changes)];
      return { parts, progress: JSON.stringify([parts, steps, changes]) };
    });
  const { parts, progress } = await look();
  if (parts.length === 0 || (await isLeased(db, ledger))) return [];
  await sleep(BETWEEN_STEPS_MS);
  if ((await look()).progress !== progress) return [];
  const message = `${counted(parts.length, 'input')} half published or half taken back, with nothing running to finish that.`;
  return finding(
    'stuck-batch',
    `${workingSchema(layout.name)}.parts`,
    parts.map(({ path, state }) => `${path}: ${state}`),
    message,
  );
}

/** The caller holds the publisher's lock. During a batch, both faults are only work that is still to come. */
export async function auditDeliveries(tables: Tables, target: Target): Promise<Finding[]> {
  const { tx, ledger, layout } = tables;
  if (await anyRow(tx, `${ledger.parts} where state in ${IN_BATCH}`)) return [];
  const table = tableLabel(tablesOf(layout, target)[0]!);
  const due = dueToTurn(await findDeliveries(tables, target, raw('1 = 1')));
  const queued = await tx.query<{ version_key: number }>(
    `select distinct version_key from ${ledger.shrunk_versions} where dimension = '${target.name}' order by version_key`,
  );
  const unmoved = target.kind === 'dimension' ? queued : [];
  return [
    ...finding(
      'out-of-line',
      table,
      due.map(({ path, state, stands }) => `${path} is ${state}, but its rows are ${stands ? 'left out' : 'still in'}`),
      `${counted(due.length, 'input')} whose state the table does not show.`,
    ),
    ...finding(
      'unmoved-facts',
      table,
      unmoved.map(({ version_key }) => `${keyColumn(target)} ${version_key}`),
      `${counted(unmoved.length, 'version')} whose facts never moved to the versions that now cover them.`,
    ),
  ];
}
