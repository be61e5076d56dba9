// `withdraw`, `undo` and `erase` in a worker. Each becomes a load, which the publisher finishes and announces.
import { anyRow, query, raw, sql } from '../../databases/sql.ts';
import { NotReadyError } from '../../errors.ts';
import type { Load, NewLoad } from '../../ledger/loads.ts';
import { handOverLoad, insertClosedLoad } from '../../ledger/open-loads.ts';
import { findParts } from '../../ledger/part.ts';
import { changeLedger, FORMAT_VERSION, openStored, readState, type StoredWarehouse } from '../../ledger/warehouse.ts';
import type { Tables } from '../../publish/deliveries/log.ts';
import { feedsAbout } from '../../staging/erased-rejects.ts';
import { erase, type Erased, type EraseRequest } from '../erase.ts';
import { betweenBatches, commandOf, interruptedLoad, recall, type TakeBack } from '../take-back/recall.ts';
import { partOfWorkbook, UNANNOUNCED } from './announce-holds.ts';
import type { CommandRequest } from './plan-request.ts';
import { aboutPart, type Service } from './service.ts';
import { wakePublisher } from './wake-publisher.ts';

/** Wakes the publisher also when the work has to wait for what is staged, and throws NotReadyError. */
async function carryOut<Result>(
  service: Service,
  work: (warehouse: StoredWarehouse) => Promise<Result>,
): Promise<Result> {
  const { db, model } = service;
  const warehouse = await openStored(db, model.name);
  // Upgrading is the deploy's. It may yet be refused, and restore a release that knows only this format.
  if ((await readState(db, model.name)).formatVersion !== FORMAT_VERSION)
    throw new NotReadyError('The warehouse has not been brought up to this release yet.');
  try {
    return await work(warehouse);
  } finally {
    await wakePublisher(service, warehouse);
  }
}

/** For a request from the plan queue, which nobody waits for. */
export async function startCommand(service: Service, request: CommandRequest, messageId?: string): Promise<void> {
  const options = { startedBy: request.startedBy ?? 'operator', messageId };
  if ('erase' in request) await startErase(service, { dimension: request.erase, keys: request.keys }, options);
  else await startTakeBack(service, takeBackOf(request), options);
}

const takeBackOf = (request: Exclude<CommandRequest, { erase: string }>): TakeBack =>
  'undo' in request
    ? { command: 'undo', load: request.undo === true ? undefined : request.undo, force: request.force }
    : { command: 'withdraw', files: [request.withdraw].flat(), last: request.last, force: request.force };

/** Returns the load that takes the inputs back, or null if there are none. */
export function startTakeBack(service: Service, request: TakeBack, options: NewLoad): Promise<number | null> {
  return carryOut(service, async (warehouse) => {
    const { db, ledger } = warehouse;
    const command = commandOf(request);
    const interrupted = await interruptedLoad(warehouse, command);
    if (interrupted !== undefined) await handOverLoad(warehouse, interrupted);
    const load =
      interrupted ??
      (await betweenBatches(warehouse, async (tables) => {
        // A call that comes twice must not go two loads back.
        const [earlier] = await query<{ load_id: number }>(
          tables.tx,
          sql`select load_id from ${raw(ledger.loads)} where message_id = ${options.messageId ?? null}`,
        );
        const start = (): Promise<Load> => insertClosedLoad(tables.tx, warehouse, { ...options, command });
        return earlier?.load_id ?? (await recall(tables, request, start))?.id ?? null;
      }));
    for (const part of await findParts(db, ledger, sql`recalled_by = ${load}`))
      service.log('Recalled an input', { ...aboutPart(part), load, command });
    return load;
  });
}

export const startErase = (
  service: Service,
  request: EraseRequest,
  options: NewLoad,
): Promise<Erased & { load: number }> =>
  carryOut(service, (warehouse) => eraseMembers(service, warehouse, request, options));

/** Every step can run twice, so the load is recorded last. */
async function eraseMembers(
  service: Service,
  warehouse: StoredWarehouse,
  request: EraseRequest,
  options: NewLoad,
): Promise<Erased & { load: number }> {
  const { erased, isTainted } = await betweenBatches(warehouse, async (tables) => {
    // Its workbook may have been drawn already, and be stored only after the others have gone.
    if (await anyRow(tables.tx, sql`${raw(tables.ledger.parts)} p where ${UNANNOUNCED}`))
      throw new NotReadyError('A held input has to be announced first.');
    const result = await erase(tables, request);
    return { erased: result, isTainted: await taintedWorkbooks(tables, result) };
  });
  const workbooks = await service.store.removeRejects(isTainted);
  const { dimension, members, notices } = erased;
  const command = `erase ${dimension.name}`;
  const load = await changeLedger(warehouse, (tx) => insertClosedLoad(tx, warehouse, { ...options, command }));
  service.log('Erased members', {
    load: load.id,
    dimension: dimension.name,
    members: members.length,
    workbooks,
    notices,
  });
  return { ...erased, load: load.id };
}

/** A workbook of the member's feeds stays only if the ledger still has the rejects that it shows, and none is the member's. */
async function taintedWorkbooks(
  { tx, ledger, layout }: Tables,
  { dimension, members }: Erased,
): Promise<(name: string, isLatest: boolean) => boolean> {
  const rejecting = new Set(members.flatMap((member) => member.rejecting));
  const parts = await query<{ part_id: number; is_known: number }>(
    tx,
    sql`select part_id, case when announced_try = queued_at and part_id in (select part_id from ${raw(ledger.rejects)}) then 1 else 0 end as is_known
      from ${raw(ledger.parts)} where announced_try is not null and feed in (${feedsAbout(layout, dimension)})`,
  );
  const isKnown = new Map(parts.map(({ part_id, is_known }) => [part_id, is_known === 1]));
  return (name, isLatest) => {
    const id = partOfWorkbook(name);
    return rejecting.has(id) || (isKnown.has(id) && !(isLatest && isKnown.get(id)));
  };
}
