// Adopted rows name their parents by the user's keys. Each is followed once both rows are in, whichever came first.
import { anyRow, columnList, type Materialize, sameIn } from '../../databases/sql.ts';
import { ADOPTED_SHEET, keyColumn, MATCH, ROW, SHEET, SINCE, THEIR_KEY, TO } from '../../schema/columns.ts';
import {
  type DimensionLayout,
  hasPast,
  named,
  namesOf,
  type ReferenceLayout,
  referencesOf,
} from '../../schema/layout.ts';
import { membersOf } from '../../schema/members.ts';
import { adoptedTable, originalsTable } from '../../schema/mirror-tables.ts';
import { isMirrored, type Mirrored } from '../../schema/mirror.ts';
import { deliveredTable } from '../../schema/star-tables.ts';
import type { Tables } from '../deliveries/log.ts';
import { notErased } from '../dimensions/arrive.ts';
import { mislinked } from '../dimensions/link-versions.ts';
import { ORIGINAL_KEY } from '../mirror/originals.ts';
import { updateRows } from '../mirror/queue.ts';
import { TheirTable } from '../mirror/their-table.ts';
import { noteMentioned } from './adoption.ts';

/** After some members of a dimension have started afresh: settles its references, and those to it. */
export async function adoptParents(
  tables: Tables,
  dimension: DimensionLayout,
  materialize: Materialize,
): Promise<void> {
  for (const child of tables.layout.dimensions) {
    for (const reference of referencesOf(child).filter(
      (each) => child.name === dimension.name || each.dimension === dimension.name,
    )) {
      const isAdopted =
        isMirrored(child) && (await anyRow(tables.tx, tables.tx.dialect.table(adoptedTable(tables.layout, child))));
      if (isAdopted && keyColumn(reference) in child.mirror.columns)
        await findParents(tables, child, reference, materialize);
      await relink(tables, child, reference, materialize);
    }
  }
}

/** Gives the adopted versions that have no parent yet the one that their row points at. A member that was delivered since is left alone. */
async function findParents(
  tables: Tables,
  child: Mirrored<DimensionLayout>,
  reference: ReferenceLayout,
  materialize: Materialize,
): Promise<void> {
  const { tx, layout } = tables;
  const { dialect } = tx;
  const parent = named(layout.dimensions, reference.dimension);
  const [members, parents] = [membersOf(dialect, layout, child), membersOf(dialect, layout, parent)];
  const [adopted, records] = [adoptedTable, deliveredTable].map((table) => dialect.table(table(layout, child))) as [
    string,
    string,
  ];
  const theirs = await TheirTable.open(tx, child.table);
  const attribute = named(child.attributes, TO + reference.name);
  const source = hasPast(attribute)
    ? THEIR_KEY
    : `first_value(${THEIR_KEY}) over (partition by ${MATCH} order by ${SINCE} desc rows unbounded preceding)`;
  const isKept = await notErased(tables, child);
  const { name: found } = await materialize(
    'parents',
    `select b.${members.key} as _key, p.${MATCH}, ${columnList(dialect, namesOf(parent.key), 'p')}
     from (select a.*, ${source} as _source from ${adopted} a) b
     join ${dialect.table(originalsTable(layout, child))} o on o.${ORIGINAL_KEY} = b._source
     join ${parents.table} p on p.${parent.table ? THEIR_KEY : parents.key} = ${theirs.of('o', child.mirror.columns[keyColumn(reference)]!)}
     where b.${dialect.quote(attribute.name)} is null and ${parents.isMember('p')} and ${members.isDelivered('b')} and ${isKept('b')}
       and not exists (select 1 from ${records} d where d.${MATCH} = b.${MATCH} and d.${SHEET} <> ${ADOPTED_SHEET})`,
  );
  const change = { set: { [attribute.name]: `f.${MATCH}` }, from: `${found} f` };
  for (const table of [adopted, members.table])
    await tx.execute(dialect.update({ ...change, table, on: `f._key = t.${members.key}` }));
  await tx.execute(
    dialect.update({ ...change, table: records, on: `f._key = t.${ROW} and t.${SHEET} = ${ADOPTED_SHEET}` }),
  );
  await noteMentioned(tables, parent, found);
}

/** An adopted row keeps the key that it has, so its version and what that was adopted as move together. A parent that is gone leaves an orphan. */
async function relink(
  tables: Tables,
  child: DimensionLayout,
  reference: ReferenceLayout,
  materialize: Materialize,
): Promise<void> {
  const { tx, layout } = tables;
  const { dialect } = tx;
  const { table, key, unknownKey } = membersOf(dialect, layout, child);
  const moved = await materialize('moved', mislinked(dialect, layout, child, reference));
  if (moved.rows === 0) return;
  const [column, match] = [keyColumn(reference), TO + reference.name];
  const set = {
    [column]: `coalesce(m._parent, ${unknownKey})`,
    [match]: `case when m._parent is not null then t.${dialect.quote(match)} end`,
  };
  const change = { set, from: `${moved.name} m`, on: `m._key = t.${key}` };
  if (child.table) {
    const isAsAdopted = `exists (select 1 from ${table} v where v.${key} = t.${key} and ${sameIn(dialect, [column], 'v', 't')})`;
    await tx.execute(
      dialect.update({
        ...change,
        table: dialect.table(adoptedTable(layout, child)),
        on: `${change.on} and ${isAsAdopted}`,
      }),
    );
  }
  // What something else loads is followed as Starload loads. Any other table is being adopted, which changes no row.
  const follows =
    isMirrored(child) &&
    (child.mirror.isCreated ||
      (named(layout.dimensions, reference.dimension).feeds.length === 0 && child.mirror.isAdopted));
  await (follows ? updateRows(tables, child, { ...change, table }) : tx.execute(dialect.update({ ...change, table })));
}
