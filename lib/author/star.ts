// Which tables the feeds fill. A dimension overwrites, so every amount in a file also goes to a fact, which does not.
import { CALENDAR } from '../model/model.ts';
import type { DraftColumn, TriedDraft } from './draft.ts';
import { flatDimensions } from './flat-star.ts';
import { columnsWhere, hasAmounts, hasDates, type Identity, identityOf, isList, isTime } from './keys.ts';
import { findLinks, type Link } from './links.ts';
import { Names, singular, withoutIdEnding } from './names.ts';

export interface DimensionDraft extends Identity {
  readonly name: string;
  readonly draft: TriedDraft;
  /** With none, and unless it `isWholeFeed`, its members are whatever the facts mention. */
  readonly attributes: readonly number[];
  readonly isWholeFeed: boolean;
  /** Whether its attributes keep their history. */
  versioned: boolean;
}

export interface ReferenceDraft {
  readonly name: string;
  readonly dimension: string;
  readonly by: number;
}

export interface FactDraft {
  readonly draft: TriedDraft;
  readonly asOf: number | null;
  readonly references: readonly ReferenceDraft[];
  /** The columns that only its dimensions keep. */
  readonly moved: readonly number[];
  /** The columns that it keeps, although a dimension has them too. */
  readonly unsure: readonly number[];
}

export interface Star {
  readonly dimensions: readonly DimensionDraft[];
  readonly facts: readonly FactDraft[];
}

export const isFed = ({ isWholeFeed, attributes }: DimensionDraft): boolean => isWholeFeed || attributes.length > 0;

/** A reference and its key must both be text, or neither. */
function matchTypes(columns: readonly DraftColumn[]): void {
  if (!columns.some(({ type }) => type.kind === 'text')) return;
  for (const column of columns) if (column.type.kind !== 'text') column.type = column.asText;
}

class StarBuilder implements Star {
  readonly dimensions: DimensionDraft[] = [];
  readonly facts: FactDraft[] = [];
  readonly #names = new Names([CALENDAR]);
  readonly #links: readonly Link[];

  constructor(drafts: readonly TriedDraft[]) {
    const identities = new Map(drafts.map((draft) => [draft, identityOf(draft)]));
    this.#links = findLinks(identities);
    for (const [draft, identity] of identities) if (identity) this.#addList(draft, identity);
    for (const draft of drafts) if (this.#isFact(draft)) this.#addFact(draft);
  }

  #listOf(draft: TriedDraft): DimensionDraft | undefined {
    return this.dimensions.find((each) => each.draft === draft && each.isWholeFeed);
  }

  #addList(draft: TriedDraft, identity: Identity): void {
    const referring = this.#links.filter(({ to }) => to === draft);
    if (referring.length === 0 && !isList(draft, identity)) return;
    matchTypes([draft.columns[identity.key]!, ...referring.map(({ from, column }) => from.columns[column]!)]);
    const name = this.#names.take(singular(draft.name).replace(/^dim_(?=[a-z])/, ''));
    const attributes = columnsWhere(draft, (_, i) => i !== identity.key);
    const versioned = identity.effective !== null;
    this.dimensions.push({ ...identity, name, draft, attributes, isWholeFeed: true, versioned });
  }

  #isFact(draft: TriedDraft): boolean {
    const list = this.#listOf(draft);
    if (!list) return true;
    const mayHaveAmounts = draft.columns.some(({ mayBeAmount }, i) => mayBeAmount && i !== list.key);
    if (!draft.primaryKey && (mayHaveAmounts || hasAmounts(draft, list.key))) return true;
    // Orders are a dimension of their lines, and events of their own.
    return hasDates(draft) && !isList(draft, list) && this.#links.some(({ from }) => from === draft);
  }

  /** Facts that have a label of one name share its dimension. */
  #addFlat(draft: TriedDraft, key: number, attributes: readonly number[]): string {
    const { name: column, type } = draft.columns[key]!;
    const twin = this.dimensions.find((each) => {
      const theirs = each.draft.columns[each.key]!;
      return !isFed(each) && theirs.name === column && theirs.type.kind === type.kind;
    });
    if (twin && attributes.length === 0) return twin.name;
    const name = this.#names.take(withoutIdEnding(column) || column);
    this.dimensions.push({ name, draft, key, effective: null, attributes, isWholeFeed: false, versioned: false });
    return name;
  }

  #addFact(draft: TriedDraft): void {
    const links = this.#links.filter(({ from }) => from === draft);
    const dates = columnsWhere(draft, isTime);
    const versioned = links.map(({ to }) => this.#listOf(to)!).filter(({ effective }) => effective !== null);
    const asOf = versioned.length > 0 ? (dates.find((date) => draft.finder.isFull(date)) ?? null) : null;
    if (asOf === null) for (const dimension of versioned) dimension.versioned = false;

    const linked = links.map(({ column }) => column);
    const flat = draft.primaryKey || this.#listOf(draft) ? [] : flatDimensions(draft, linked);
    const targets = [
      ...links.map(({ column, to }) => ({ by: column, dimension: this.#listOf(to)!.name })),
      ...flat.map(({ key, attributes }) => ({ by: key, dimension: this.#addFlat(draft, key, attributes) })),
    ].sort((a, b) => a.by - b.by);

    const names = new Names();
    const references = [...targets, ...dates.map((by) => ({ by, dimension: CALENDAR }))].map(({ by, dimension }) => {
      const { name } = draft.columns[by]!;
      return { name: names.take((dimension === CALENDAR ? name : withoutIdEnding(name)) || dimension), dimension, by };
    });
    const unsure = flat.flatMap((dimension) => dimension.unsure);
    const moved = flat.flatMap(({ attributes }) => attributes).filter((i) => !unsure.includes(i));
    this.facts.push({ draft, asOf, references, moved, unsure });
  }
}

export const suggestStar = (drafts: readonly TriedDraft[]): Star => new StarBuilder(drafts);
