// The tables that a layout stands for. Starload's own columns start with an underscore, which a model's never do.
import { BIGINT, BOOLEAN, DATETIME, INT, text } from '../databases/sql.ts';
import type { Index, Table, TableColumn } from '../databases/table.ts';
import { CALENDAR, type Storage } from '../model/model.ts';
import {
  AS_OF,
  BEATEN_BY,
  GROUP,
  IS_CURRENT,
  IS_INFERRED,
  keyColumn,
  LINEAGE_COLUMNS,
  MATCH,
  MATCH_COLUMN,
  PART,
  pinColumn,
  SERVES_TO,
  SINCE,
  STAYS,
  TO,
  THEIR_KEY,
  UNTIL,
  VALID_FROM,
  VALID_TO,
} from './columns.ts';
import {
  type DimensionLayout,
  type FactLayout,
  hasGroups,
  type Layout,
  type LayoutColumn,
  named,
  namesOf,
  type ReferenceLayout,
  referencesOf,
  type Target,
} from './layout.ts';

export const workingSchema = (name: string): string => `${name}_etl`;

export const NOT_AVAILABLE_KEY = -1;
export const NOT_AVAILABLE = 'Not Available';
export const START_OF_TIME = '1900-01-01T00:00:00';
export const END_OF_TIME = '9999-12-31T00:00:00';

export interface StarIndex extends Index {
  /** It only serves to move facts or to take them back. A small table does without, and a large one gets it when a run of loading ends. */
  readonly deferred?: boolean;
}

export interface StarTable extends Table {
  readonly indexes: readonly StarIndex[];
}

const UNTIL_COLUMN: TableColumn = { name: UNTIL, type: INT };

const shown = ({ name, type }: LayoutColumn): TableColumn => ({ name, type });
export const exact = ({ name, type }: LayoutColumn): TableColumn => ({ name, type, binary: type.kind === 'text' });

export function withRoomForNotAvailable({ name, type }: LayoutColumn): TableColumn {
  const tooShort = type.kind === 'text' && type.length !== null && type.length < NOT_AVAILABLE.length;
  return { name, type: tooShort ? text(NOT_AVAILABLE.length) : type };
}

export const referenceKeys = (target: Target): TableColumn[] =>
  referencesOf(target).map((reference) => ({ name: keyColumn(reference), type: INT, notNull: true }));

/** The column in which a target's records name a member. */
export const mentionColumn = (target: Target, reference: ReferenceLayout): string =>
  target.kind === 'fact' ? keyColumn(reference) : TO + reference.name;

export const storageOf = (target: Target): Storage | undefined => (target.kind === 'fact' ? target.storage : undefined);
/** Of the table that publishing writes. Where another mirrors it, the setting is for that one. */
export const ownStorage = (target: Target): Storage | undefined => (target.table ? undefined : storageOf(target));

const keyIndex = (target: Target, table: string, columns: readonly string[]): StarIndex => ({
  name: `key_${table}`,
  columns,
  unique: true,
  ...(target.hasPrimaryKey && { primary: true }),
  clustered: ownStorage(target) !== 'columnstore',
});

export function dimensionTable(layout: Layout, dimension: DimensionLayout): StarTable {
  const name = `dim_${dimension.name}`;
  return {
    schema: dimension.lookup || dimension.table ? workingSchema(layout.name) : layout.name,
    name,
    isOverwritten: dimension.feeds.length > 0,
    columns: [
      { name: keyColumn(dimension), type: INT, notNull: true },
      ...dimension.key.map(shown),
      ...dimension.attributes.map((each) => (each.parent ? exact(each) : withRoomForNotAvailable(each))),
      ...referenceKeys(dimension),
      { name: VALID_FROM, type: DATETIME, notNull: true },
      { name: VALID_TO, type: DATETIME, notNull: true },
      { name: IS_CURRENT, type: BOOLEAN, notNull: true },
      { name: IS_INFERRED, type: BOOLEAN, notNull: true },
      MATCH_COLUMN,
      { name: SERVES_TO, type: DATETIME, notNull: true },
      { name: SINCE, type: DATETIME },
      ...LINEAGE_COLUMNS,
      ...(dimension.table ? [{ name: THEIR_KEY, type: BIGINT }] : []),
    ],
    indexes: [
      keyIndex(dimension, name, [keyColumn(dimension)]),
      { name: `match_${name}`, columns: [MATCH, VALID_FROM] },
      ...(dimension.table ? [{ name: `theirs_${name}`, columns: [THEIR_KEY] }] : []),
    ],
  };
}

/** Marks a delivered row that was rejected, and so only says that its member is present. */
export const NOTHING_KNOWN = '*';
/** Marks a delivered row from the time when an attribute was type 1. Its value started no version, and still doesn't. */
export const asType1 = (name: string): string => `~${name}`;
/** How `_unknown` lists the attributes that a delivered row says nothing about. */
export const unknownList = (names: readonly string[]): string => names.map((name) => `,${name},`).join('');

/** The records of a dimension: what was delivered for each member, with repeats left out. Its versions are derived from these. */
export function deliveredTable(layout: Layout, dimension: DimensionLayout): StarTable {
  const name = `rows_${dimension.name}`;
  return {
    schema: workingSchema(layout.name),
    name,
    columns: [
      MATCH_COLUMN,
      { name: '_effective', type: DATETIME },
      { name: '_unknown', type: text(), binary: true },
      ...LINEAGE_COLUMNS,
      UNTIL_COLUMN,
      ...[...dimension.key, ...dimension.attributes].map(exact),
    ],
    indexes: [
      { name: `match_${name}`, columns: [MATCH, '_effective', PART], clustered: true },
      { name: `part_${name}`, columns: [PART] },
    ],
  };
}

/** A key with no text in it is compared as it is stored, which saves a column. */
export const matchesAsText = (fact: FactLayout): boolean => fact.key.some(({ type }) => type.kind === 'text');

export function factMatchColumns(fact: FactLayout): TableColumn[] {
  return matchesAsText(fact) ? [MATCH_COLUMN] : fact.key.map(shown);
}

const groupColumn = (fact: FactLayout): TableColumn[] => (hasGroups(fact) ? [{ ...MATCH_COLUMN, name: GROUP }] : []);
const groupIndex = (fact: FactLayout, table: string): StarIndex[] =>
  hasGroups(fact) ? [{ name: `group_${table}`, columns: [GROUP] }] : [];

const pinColumns = ({ table, references }: FactLayout): TableColumn[] =>
  references.flatMap((each) => (table && each.dimension !== CALENDAR ? { name: pinColumn(each), type: INT } : []));

export function factTable(layout: Layout, fact: FactLayout): StarTable {
  const name = `fact_${fact.name}`;
  const indexes: StarIndex[] = [];
  const key = namesOf(factMatchColumns(fact));
  if (key.length > 0) indexes.push(keyIndex(fact, name, key));
  indexes.push({ name: `part_${name}`, columns: [PART], deferred: true }, ...groupIndex(fact, name));
  fact.references.forEach((reference, place) => {
    if (reference.dimension === CALENDAR || !named(layout.dimensions, reference.dimension).versioned) return;
    indexes.push({ name: `ref${place}_${name}`, columns: [keyColumn(reference), AS_OF], deferred: true });
  });
  return {
    schema: fact.table ? workingSchema(layout.name) : layout.name,
    name,
    columns: [
      ...referenceKeys(fact),
      ...pinColumns(fact),
      ...[...fact.key, ...fact.columns].map(shown),
      ...(matchesAsText(fact) ? [MATCH_COLUMN] : []),
      ...groupColumn(fact),
      { name: AS_OF, type: DATETIME },
      ...LINEAGE_COLUMNS,
      UNTIL_COLUMN,
    ].map((column) => (fact.hasPrimaryKey && key.includes(column.name) ? { ...column, notNull: true } : column)),
    indexes,
  };
}

/** The records of a fact that its table doesn't show, kept so that a delivery can be taken back. References are matches here. */
export function displacedTable(layout: Layout, fact: FactLayout): StarTable {
  const name = `displaced_${fact.name}`;
  const references = fact.references.map((reference) => ({
    ...(reference.dimension === CALENDAR ? { type: INT } : MATCH_COLUMN),
    name: keyColumn(reference),
  }));
  return {
    schema: workingSchema(layout.name),
    name,
    columns: [
      ...references,
      ...pinColumns(fact),
      ...[...fact.key, ...fact.columns].map(exact),
      ...(matchesAsText(fact) ? [MATCH_COLUMN] : []),
      ...groupColumn(fact),
      { name: AS_OF, type: DATETIME },
      ...LINEAGE_COLUMNS,
      ...[UNTIL, STAYS, BEATEN_BY].map((column) => ({ name: column, type: INT })),
    ],
    indexes: [
      ...(fact.key.length > 0
        ? [{ name: `key_${name}`, columns: namesOf(factMatchColumns(fact)), clustered: true }]
        : []),
      { name: `part_${name}`, columns: [PART] },
      { name: `by_${name}`, columns: [BEATEN_BY] },
      ...groupIndex(fact, name),
    ],
  };
}

/** Keys that a full read found in rejected rows, and so must not remove. */
export function sparedTable(layout: Layout, fact: FactLayout): StarTable {
  const name = `spared_${fact.name}`;
  const match = factMatchColumns(fact);
  return {
    schema: workingSchema(layout.name),
    name,
    columns: [...match, { name: PART, type: INT }],
    indexes: [{ name: `key_${name}`, columns: namesOf(match), clustered: true }],
  };
}

/** The key of each member that facts have mentioned: once with no lineage, and again for each part that first spells it otherwise. */
export function spellingsTable(layout: Layout, dimension: DimensionLayout): StarTable {
  const name = `spellings_${dimension.name}`;
  return {
    schema: workingSchema(layout.name),
    name,
    columns: [MATCH_COLUMN, ...LINEAGE_COLUMNS, ...dimension.key.map(exact)],
    indexes: [{ name: `match_${name}`, columns: [MATCH], clustered: true }],
  };
}

const LOG_COLUMNS = {
  part_id: INT,
  chain: INT,
  link: INT,
  row_count: INT,
  /** How many rows of a fact's table came with it, so that an audit can tell when something else has changed the table. */
  shown_rows: INT,
  covers_from: BIGINT,
  is_snapshot: BOOLEAN,
  stands: BOOLEAN,
  is_pruned: BOOLEAN,
  is_final: BOOLEAN,
  /** When it last began or ceased to stand, in UTC. */
  changed_at: DATETIME,
};

/** The parts that were delivered to a target. */
export function logTable(layout: Layout, target: Target): StarTable {
  const name = `log_${target.kind === 'fact' ? 'fact' : 'dim'}_${target.name}`;
  return {
    schema: workingSchema(layout.name),
    name,
    columns: [
      ...Object.entries(LOG_COLUMNS).map(([column, type]) => ({ name: column, type })),
      // When the last of its records takes effect. The next delivery fills it in.
      ...(target.kind === 'dimension' ? [{ name: 'last_effective', type: DATETIME }] : []),
    ],
    indexes: [
      { name: `key_${name}`, columns: ['part_id'], unique: true, clustered: true },
      { name: `chain_${name}`, columns: ['chain', 'link'] },
    ],
  };
}
