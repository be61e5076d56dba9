import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { sql } from '../../lib/databases/sql.ts';
import { auditWarehouse } from '../../lib/inspect/check/audit.ts';
import { startLoad } from '../../lib/ledger/loads.ts';
import { findParts } from '../../lib/ledger/part.ts';
import { insertParts, recallParts } from '../../lib/ledger/transitions.ts';
import { changeLedger } from '../../lib/ledger/warehouse.ts';
import { publishStep } from '../../lib/publish/publish.ts';
import { readFileRecords } from '../../lib/sources/files/read-file.ts';
import { stageParts } from '../../lib/staging/stage.ts';
import { onEachDatabase } from '../support/databases.ts';
import { despiteKills, withFaults } from './faults.ts';
import { everyRow, mapping } from './mappings.ts';
import { contentOf, expectedWarehouse, expectRules, watchKeys } from './rules-in-memory.ts';
import { csvOf, scenario, SEED, warehouseFor } from './scenarios.ts';

const RUNS = { embedded: 5, postgres: 7, mssql: 2 };
const FAULTS = Number(process.env.STARLOAD_TEST_FAULTS ?? 50);
const NO_LIMIT = { timeout: 0 };

/** Does what the workers on AWS do, one job at a time and in the order that it is told. */
class Workers {
  /** Each delivery's parts, with the rows that each reads, and what is still to happen to it. */
  readings = new Map();
  fates = new Map();
  staged = new Set();
  activity = 'while loading';

  constructor({ w, warehouse }, { deliveries, stepRows }, load, { disturb = (db) => db, count = () => {} }) {
    Object.assign(this, { w, warehouse, deliveries, stepRows, load, count });
    this.db = disturb(w.db, (kind) => count(kind, this.activity));
    this.checkKeys = watchKeys(w);
    for (const delivery of deliveries) this.fates.set(delivery, [...delivery.fate]);
  }

  async record(delivery, rows, reloads_part = null) {
    const { feed, file: path, day } = delivery;
    const stamp = this.deliveries.indexOf(delivery) + 1;
    const version = `${stamp}-${reloads_part}`;
    writeFileSync(join(this.w.inbox, version), csvOf(feed, rows));
    const file = { kind: 'file', feed, location: 'test', path, version, reloads_part, is_forced: true };
    const part = { ...file, load_id: this.load.id, stamp, delivered_at: `${day}T00:00:00` };
    const [part_id] = await changeLedger(this.warehouse, (tx) => insertParts(tx, this.warehouse, [part]));
    this.readings.set(delivery, [...(this.readings.get(delivery) ?? []), { part_id, rows }]);
  }

  async stage(delivery) {
    const earlier = this.deliveries.slice(0, this.deliveries.indexOf(delivery));
    // As on S3, seeing one version of a file reveals those before it.
    for (const version of [...earlier.filter(({ file }) => file === delivery.file), delivery])
      if (!this.readings.has(version)) await this.record(version, version.rows);
    const reading = this.readings.get(delivery).at(-1);
    if (!reading) return;
    if (this.staged.has(reading)) this.count('message repeated', this.activity);
    else if (earlier.some((each) => !this.staged.has(each))) this.count('message out of order', this.activity);
    this.staged.add(reading).add(delivery);
    const open = (part, feed) => readFileRecords(join(this.w.inbox, part.version), feed);
    await despiteKills(() => stageParts({ ...this.warehouse, db: this.db }, [reading.part_id], { open }));
  }

  async step({ rivals = 0 } = {}) {
    const take = () => despiteKills(() => publishStep(this.db, this.w.name, this));
    const results = await Promise.all(Array.from({ length: 1 + rivals }, take));
    for (const { problem } of results) expect(problem).toBeUndefined();
    const [{ next, parts }] = results;
    await this.checkKeys();
    const leaving = parts.find(({ state }) => state === 'withdrawing');
    this.activity = leaving ? (leaving.is_refused ? 'during a refusal' : 'during a take-back') : 'while loading';
    return next;
  }

  async stateOf({ part_id }) {
    return (await findParts(this.w.db, this.warehouse.ledger, sql`part_id = ${part_id}`))[0].state;
  }

  /** Does the next thing that is to happen to a delivery, once it is loaded. */
  async meetFate(delivery) {
    const readings = this.readings.get(delivery) ?? [];
    const [fate] = this.fates.get(delivery);
    if (!fate || readings.length === 0 || (await this.stateOf(readings.at(-1))) !== 'loaded') return;
    this.fates.get(delivery).shift();
    if (fate === 'reload') return this.record(delivery, delivery.reloaded, readings.at(-1).part_id);
    const recalled = readings.splice(fate === 'undo' ? -1 : 0);
    await changeLedger(this.warehouse, (tx) => recallParts(tx, this.warehouse.ledger, recalled, fate, this.load.id));
  }

  async drain() {
    for (const delivery of this.deliveries.toReversed()) {
      const reading = this.readings.get(delivery)?.at(-1);
      if (!this.staged.has(reading)) await this.stage(delivery);
    }
    while (await this.step());
  }

  async takeAllBack() {
    const loaded = await findParts(
      this.w.db,
      this.warehouse.ledger,
      sql`kind = 'file' and state in ('loaded', 'reloaded')`,
    );
    await changeLedger(this.warehouse, (tx) =>
      recallParts(tx, this.warehouse.ledger, loaded, 'withdraw', this.load.id),
    );
    while (await this.step());
  }

  /** A version with the rows of its neighbour is no delivery, which is all that the ledger is asked. */
  async standing() {
    const standing = [];
    for (const delivery of this.deliveries) {
      const reading = this.readings.get(delivery).at(-1);
      const state = reading && (await this.stateOf(reading));
      if (state === 'unchanged') {
        const others = this.deliveries.filter((other) => other !== delivery && other.file === delivery.file);
        expect(others.flatMap(({ rows, reloaded }) => [rows, reloaded].map(contentOf))).toContain(
          contentOf(reading.rows),
        );
      } else if (reading) expect(state).toBe(delivery.isRefused ? 'refused' : 'loaded');
      if (state === 'loaded') standing.push({ ...delivery, rows: reading.rows });
    }
    return standing;
  }
}

async function play(target, given, options = {}) {
  const stored = await warehouseFor(target, given, given.adopted);
  const before = given.mapping && (await everyRow(stored.w));
  const workers = new Workers(stored, given, await startLoad(stored.warehouse, { startedBy: 'test' }), options);
  const { deliveries, moves } = given;
  for (const move of moves) {
    const delivery = deliveries[Math.floor(move / 10) % deliveries.length];
    if (move % 10 < 2) await workers.stage(delivery);
    else if (move % 10 < 4) await workers.meetFate(delivery);
    else if (move % 10 < 9) await workers.step();
    else await workers.step({ rivals: 1 });
  }
  expect(await auditWarehouse(stored.warehouse)).toEqual([]);
  for (let round = 0; round < 2; round++) {
    await workers.drain();
    for (const delivery of deliveries) await workers.meetFate(delivery);
  }
  await workers.drain();
  await stored.w.expect(`select path, reason from $_etl.parts where reason like 'It could not%'`, '');
  await expectRules(stored.w, await workers.standing(), given);
  if (before) {
    await workers.takeAllBack();
    expect(await everyRow(stored.w)).toEqual(before);
  }
  await stored.w.drop();
}

/** Has something else load the first deliveries of each feed, but never the last. */
function withAdopted([given, chosen]) {
  const counts = chosen.isCreated ? {} : { items: chosen.adoptedItems, orders: chosen.adoptedOrders };
  const earlier = Object.entries(counts).flatMap(([name, count]) =>
    given.deliveries
      .filter(({ feed }) => feed === name)
      .slice(0, -1)
      .slice(0, count),
  );
  const { versions, facts } = expectedWarehouse(
    earlier.map((each) => ({ ...each, rows: each.sound })),
    given,
  );
  return {
    ...given,
    mapping: chosen,
    adopted: {
      versions: versions.map((each) => ({ ...each, inferred: each.inferred && chosen.marksInferred })),
      facts,
    },
    deliveries: given.deliveries.filter((each) => !earlier.includes(each)),
  };
}

onEachDatabase('any order', (target) => {
  test(
    'deliveries that arrive, are refused, read again and taken back in any order give what the rest give',
    NO_LIMIT,
    async () => {
      await fc.assert(
        fc.asyncProperty(fc.noBias(scenario), (given) => play(target, given)),
        { seed: SEED, numRuns: Number(process.env.STARLOAD_TEST_RUNS ?? RUNS[target.kind]), endOnFailure: true },
      );
    },
  );

  test(
    "so they do in the user's own tables, after rows that were adopted, which taking all back restores",
    NO_LIMIT,
    async () => {
      await fc.assert(
        fc.asyncProperty(fc.noBias(fc.tuple(scenario, mapping)).map(withAdopted), (given) => play(target, given)),
        { seed: SEED, numRuns: Number(process.env.STARLOAD_TEST_RUNS ?? RUNS[target.kind]), endOnFailure: true },
      );
    },
  );

  test('kills, lost connections and repeated messages lose and double nothing', NO_LIMIT, async ({ annotate }) => {
    const counts = {};
    let total = 0;
    const count = (...labels) => {
      total++;
      for (const label of labels) counts[label] = (counts[label] ?? 0) + 1;
    };
    for (let seed = SEED; total < FAULTS; seed++) {
      const [given] = fc.sample(fc.noBias(scenario), { seed, numRuns: 1 });
      await play(target, given, { count, disturb: (db, note) => withFaults(db, seed, note) });
    }
    expect(counts['killed in a transaction']).toBeGreaterThan(0);
    await annotate(`${total} faults: ${JSON.stringify(counts)}`);
  });
});
