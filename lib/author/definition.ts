// The drafts as a model's settings, with comments on what to check.
import { columnSettings, type TriedDraft } from './draft.ts';
import { uniqueColumns } from './keys.ts';
import { byName, Code, Noted, sourceText, unlessEmpty } from './source-text.ts';
import { type DimensionDraft, type FactDraft, isFed, type Star } from './star.ts';

/** The branch of a feed of facts whose rows also fill dimensions. */
const BRANCH = 'coded';

const namesOf = ({ columns }: TriedDraft, indexes: readonly number[]): string[] => indexes.map((i) => columns[i]!.name);

/** A dimension that shares its rows with a fact must reject none of them, whatever their codes. */
const sharesRows = (dimension: DimensionDraft, { facts }: Star): boolean =>
  isFed(dimension) && !dimension.draft.primaryKey && facts.some(({ draft }) => draft === dimension.draft);

function splitSetting(draft: TriedDraft, star: Star): Noted | undefined {
  const sharing = star.dimensions.filter((dimension) => dimension.draft === draft && sharesRows(dimension, star));
  const needed = sharing.flatMap(({ key, effective }) => (effective === null ? [key] : [key, effective]));
  const names = namesOf(draft, needed);
  if (names.length === 0) return undefined;
  const test = new Code(`(row) => ${names.map((name) => `row.${name} !== null`).join(' && ')}`, (row) =>
    names.every((name) => row[name] !== null),
  );
  return new Noted(['A row with an empty code is still a fact, but describes no member.'], { [BRANCH]: test });
}

function feedSettings(draft: TriedDraft, star: Star): Noted {
  const { origin, locale, rejects, columns, notes } = draft;
  // Only mentioned, since an allowance would also let every later input lose rows.
  const allowance = ['To load inputs without their rejected rows, now and later:', `rejects: { max: ${rejects} },`];
  return new Noted(notes, {
    ...origin,
    locale: locale ?? undefined,
    rejects: rejects > 0 ? new Noted(allowance) : undefined,
    columns: byName(columns.map((column) => [column.name, new Noted([column.note], columnSettings(column))])),
    split: splitSetting(draft, star),
  });
}

function dimensionSettings(dimension: DimensionDraft, star: Star): unknown {
  const { draft, key, effective, versioned } = dimension;
  if (!isFed(dimension)) return { key: namesOf(draft, [key]) };
  const others = dimension.attributes.filter((i) => !(versioned && i === effective));
  const attributes = unlessEmpty(namesOf(draft, others));
  const advice = versioned
    ? 'A change starts a version. Move to type1 what should just be overwritten.'
    : 'A change overwrites the old value. Move to type2 what should keep its history.';
  return {
    feed: draft.name,
    key: namesOf(draft, [key]),
    [versioned ? 'type2' : 'type1']: attributes && new Noted([advice], attributes),
    effective: effective === null ? undefined : draft.columns[effective]!.name,
    ...(sharesRows(dimension, star) && { branch: BRANCH, duplicates: 'last' }),
    ...(sharesRows(dimension, star) && 'files' in draft.origin && { reupload: 'replace' }),
  };
}

function keySetting(draft: TriedDraft): unknown {
  if (draft.primaryKey) return namesOf(draft, draft.primaryKey);
  const unique = uniqueColumns(draft);
  const advice = 'Unique in the samples. Make it the key only if a later row with the same one should overwrite:';
  return unique && new Noted([advice, `key: ${sourceText(namesOf(draft, unique))},`]);
}

function factSettings({ draft, asOf, references, moved, unsure }: FactDraft, star: Star): Noted {
  const elsewhere = new Set([
    ...(draft.primaryKey ?? []),
    ...moved,
    // The calendar has no time of day.
    ...references.map(({ by }) => by).filter((by) => draft.columns[by]!.type.kind !== 'datetime'),
  ]);
  const others = [...draft.columns.keys()].filter((i) => !elsewhere.has(i));
  const reupload =
    "A loaded file that changes is held. Write 'replace' if that is a correction, or 'append' if it is more data.";
  const kept = `${namesOf(draft, unsure).join(', ')}: kept here too, since a later row of the same code may differ.`;
  const list = star.dimensions.find((each) => each.draft === draft && each.isWholeFeed && !draft.primaryKey);
  const why =
    list && `Keeps the rows that ${list.name} overwrites. If they only describe it, as prices do, remove this.`;
  return new Noted([why], {
    feed: draft.name,
    key: keySetting(draft),
    replaces: 'files' in draft.origin || draft.primaryKey ? undefined : 'all',
    reupload: 'files' in draft.origin ? new Noted([reupload], 'hold') : undefined,
    asOf: asOf === null ? undefined : draft.columns[asOf]!.name,
    references: byName(references.map(({ name, dimension, by }) => [name, { dimension, by: namesOf(draft, [by]) }])),
    columns: new Noted([unsure.length > 0 && kept], unlessEmpty(namesOf(draft, others))),
  });
}

export function definitionOf(name: string, drafts: readonly TriedDraft[], star: Star): unknown {
  const { dimensions, facts } = star;
  return {
    name,
    feeds: byName(drafts.map((draft) => [draft.name, feedSettings(draft, star)])),
    dimensions: byName(dimensions.map((dimension) => [dimension.name, dimensionSettings(dimension, star)])),
    facts: byName(facts.map((fact) => [fact.draft.name, factSettings(fact, star)])),
  };
}

/** What is written when there are no samples. */
export const starter = (name: string): unknown => ({
  name,
  feeds: {
    products: { files: 'products/*', columns: { code: 'text(20)', name: 'text(100)' } },
    sales: {
      files: 'sales/*',
      columns: { order_no: 'int', product: 'text(20)', ordered: 'date', amount: 'decimal(19,4)' },
    },
  },
  dimensions: { product: { feed: 'products', key: ['code'], type1: ['name'] } },
  facts: {
    sales: {
      feed: 'sales',
      key: ['order_no'],
      references: {
        product: { dimension: 'product', by: ['product'] },
        ordered: { dimension: 'calendar', by: ['ordered'] },
      },
      columns: ['amount'],
    },
  },
});
