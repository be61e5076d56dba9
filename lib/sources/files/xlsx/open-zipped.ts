import { InputError } from '../../../errors.ts';
import { definedAreas } from '../address.ts';
import { type Book, type RawRow, type Sheet } from '../book.ts';
import { damaged, LIMITS, pastLimit } from '../limits.ts';
import type { SourceFile } from '../source-file.ts';
import { Archive } from './archive.ts';
import { FastSheetScanner } from './fast-sheet-scanner.ts';
import { readMerges } from './merge-list.ts';
import {
  readDefinedNames,
  readRelationships,
  readSheetList,
  readStyles,
  readTables,
  type Relationship,
} from './parts.ts';
import { SharedStrings } from './shared-strings.ts';
import { SheetBytes } from './sheet-bytes.ts';
import type { SheetContext } from './sheet-scanner.ts';
import { scan } from './xml-scanner.ts';

/** Opens a zip file as the workbook that it holds, or says what it is instead. */
export async function openZipped(file: SourceFile): Promise<Book> {
  const archive = await Archive.open(file);
  const declared = (await readRelationships(archive, '')).find(({ type }) => type === 'officeDocument')?.part;
  const main = [declared, 'xl/workbook.xml', 'xl/workbook.bin'].find((part) => part !== undefined && archive.has(part));
  if (main === undefined && ['content.xml', 'encrypted-package'].some((part) => archive.has(part))) {
    return (await import('../markup/open-xml.ts')).openOpenDocument(file, archive);
  }
  if (main === undefined || /^(word|ppt)\//.test(main)) throw notAWorkbook(archive);
  if (main.endsWith('.bin')) return (await import('../sheetjs/open-binary.ts')).openXlsb(file, archive, main);

  const relationships = await readRelationships(archive, main);
  const { date1904, placeholderZeros, sheets: listed } = await readSheetList(archive, main);
  const context = { ...(await readStringsAndStyles(archive, relationships, date1904)), placeholderZeros };
  const byId = new Map(relationships.map((relationship) => [relationship.id, relationship]));
  const bytes = new SheetBytes(archive);
  let names: ReturnType<typeof readDefinedNames> | undefined;
  let inflated = 0;
  const sheets = listed.flatMap(({ name, id, hidden }, index): Sheet[] => {
    const relationship = byId.get(id);
    // Excel lists old macro modules as hidden sheets with no part.
    if (!relationship && hidden) return [];
    if (!relationship) throw damaged(`its sheet "${name}" has no part`);
    if (relationship.type !== 'worksheet') return [];
    const { part } = relationship;
    inflated += archive.has(part) ? archive.inflatedSize(part) : 0;
    if (inflated > LIMITS.inflatedBytes) throw pastLimit('Unpacked, the workbook', LIMITS.inflatedBytes, 'MB');
    return [
      {
        name,
        number: index + 1,
        hidden,
        rows: () => readRows(bytes.take(part), context),
        merges: () => readMerges(() => bytes.keep(part)),
        namedAreas: async () => [
          ...(await readTables(archive, part)),
          ...definedAreas(await (names ??= readDefinedNames(archive, main)), name),
        ],
      },
    ];
  });
  return { format: 'xlsx', delimiter: null, date1904, sheets, close: () => file.close() };
}

async function readStringsAndStyles(
  archive: Archive,
  relationships: readonly Relationship[],
  date1904: boolean,
): Promise<Pick<SheetContext, 'strings' | 'styles' | 'units'>> {
  const partOf = (type: string): string | undefined =>
    [relationships.find((each) => each.type === type)?.part, `xl/${type}.xml`].find(
      (part) => part && archive.has(part),
    );
  const [stylesPart, stringsPart] = [partOf('styles'), partOf('sharedStrings')];
  const strings = new SharedStrings();
  if (stringsPart) {
    if (archive.inflatedSize(stringsPart) > LIMITS.sharedStringBytes) {
      throw pastLimit('Unpacked, the table of shared strings', LIMITS.sharedStringBytes, 'MB');
    }
    if (archive.inflatedSize(stringsPart) > 0) await scan(strings, archive.xml(stringsPart));
  }
  if (stylesPart) return { strings, ...(await readStyles(archive, stylesPart, date1904)) };
  return { strings, styles: relationships.some(({ type }) => type === 'styles') ? null : [] };
}

async function* readRows(chunks: AsyncIterable<Buffer>, context: SheetContext): AsyncGenerator<RawRow[]> {
  const scanner = new FastSheetScanner(context);
  for await (const chunk of chunks) {
    scanner.write(chunk);
    if (scanner.completed > 0) yield scanner.take();
  }
  scanner.end();
  if (scanner.completed > 0) yield scanner.take();
}

function notAWorkbook(archive: Archive): InputError {
  const has = (pattern: RegExp): boolean => archive.names.some((name) => pattern.test(name));
  if (has(/^xl\//)) return damaged('its list of sheets is missing');
  if (has(/\.iwa$/))
    return new InputError('The file is an Apple Numbers or Pages document. Export it as .xlsx or CSV.');
  if (has(/^(word|ppt)\//)) return new InputError('The file is a Word or PowerPoint document, not a workbook.');
  return new InputError('The file is a zip archive, not a workbook. Unpack it, and send the files inside.');
}
