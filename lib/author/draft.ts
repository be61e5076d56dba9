// A feed while it is being worked out.
import { InputError } from '../errors.ts';
import { type ColumnType, typeName } from '../model/column-type.ts';
import type { Feed } from '../model/model.ts';
import { parseModel } from '../model/parse.ts';
import { headerKey } from '../sources/files/structure/match-header.ts';
import type { Cell, RecordBatch } from '../sources/records.ts';
import { textType } from '../inspect/profile/choose-type.ts';
import type { KeyFinder } from '../inspect/profile/key-finder.ts';
import type { Role } from './column-roles.ts';
import { columnNames } from './names.ts';
import { type Code, plainData } from './source-text.ts';

export interface DraftColumn {
  name: string;
  readonly header: string;
  readonly optional?: boolean;
  role: Role;
  /** It holds numbers, and no header says that they are codes. Whatever its role, a fact has to keep them. */
  mayBeAmount?: boolean;
  type: ColumnType;
  /** The type it takes if it has to match a key that is text. */
  asText: ColumnType;
  /** Texts that stand for no value. */
  empties: readonly string[];
  /** Texts that stand for numbers, as the names of months do. */
  readonly numbers?: Readonly<Record<string, number>>;
  readonly at?: string;
  readonly unpivoted?: 'header' | 'value';
  readonly format?: string;
  readonly derive?: Code;
  readonly secondLine?: string;
  /** Its first cells, which stand in for the rest if no input can be read through. */
  readonly examples?: readonly Cell[];
  /** Some of its cells are merged over several rows. */
  readonly isMerged?: boolean;
  fillDown?: boolean;
  caseSensitive?: boolean;
  note?: string;
}

export interface Draft {
  name: string;
  /** The settings that say where its rows come from. */
  origin: Readonly<Record<string, unknown>>;
  locale: string | null;
  columns: DraftColumn[];
  readonly paths: readonly string[];
  readonly read: (path: string, feed: Feed) => AsyncIterable<RecordBatch>;
  readonly notes: string[];
}

export interface TriedDraft extends Draft {
  readonly finder: KeyFinder;
  /** The rows as their senders see them, before any is unpivoted. */
  readonly sheetRows: number;
  /** The most rows that one input can't load. */
  readonly rejects: number;
  /** Why each input that can't be read through is held, by its path. */
  readonly failures: ReadonlyMap<string, string>;
  /** The sheets whose rows an earlier sheet of their workbook has too. */
  readonly copiedSheets: readonly string[];
  /** A source table's own key. */
  readonly primaryKey?: readonly number[];
}

export function textColumns(headers: readonly { text: string; title?: string; optional?: boolean }[]): DraftColumn[] {
  return columnNames(headers.map(({ text, title }) => title ?? text)).map((name, i) => ({
    name,
    header: headers[i]!.text,
    optional: headers[i]!.optional,
    role: 'label',
    type: { kind: 'text', length: null },
    asText: textType(0),
    empties: [],
  }));
}

export function columnSettings(column: DraftColumn): unknown {
  const { name, header, type, at, derive, format, fillDown, optional, caseSensitive, empties, numbers } = column;
  const settings = {
    ...(at ? { at } : derive ? { derive } : headerKey(header).close !== headerKey(name).close && { from: header }),
    ...(format && { format }),
    ...(fillDown && { fillDown }),
    ...(optional && { optional }),
    ...(caseSensitive && { caseSensitive }),
    ...(numbers && { translate: { map: numbers } }),
    ...(empties.length > 0 && {
      translate: { map: Object.fromEntries(empties.map((text) => [text, null])), other: 'keep' },
    }),
  };
  return Object.keys(settings).length > 0 ? { type: typeName(type), ...settings } : typeName(type);
}

/** Why a load would hold a file. Any other error is thrown on. */
export function reasonToHold({ origin }: Draft, error: unknown): string {
  if (error instanceof InputError && 'files' in origin) return error.message;
  throw error;
}

/** The feed as the engine would have it. */
export function feedOf({ origin, locale, columns }: Draft): Feed {
  const settings = Object.fromEntries(columns.map((column) => [column.name, plainData(columnSettings(column))]));
  // A model is valid only if something takes the feed's rows, by a key.
  const keyed = { ...settings, row_key: { type: 'int', derive: (): number => 0 } };
  const [feed] = parseModel({
    name: 'draft',
    feeds: { draft: { ...(plainData(origin) as object), ...(locale && { locale }), columns: keyed } },
    facts: { draft: { feed: 'draft', key: ['row_key'] } },
  }).feeds;
  return { ...feed!, columns: feed!.columns.slice(0, -1) };
}
