import { InputError } from '../../errors.ts';
import type { Book } from './book.ts';
import type { Content } from './content.ts';
import { roughStart } from './delimited/decode.ts';
import type { DelimitedOptions } from './delimited/open-delimited.ts';
import { LIMITS, pastLimit } from './limits.ts';
import { SourceFile } from './source-file.ts';

const ZIP = /^504b(0304|0506|0708)/;
/** A compound file, or the first record of an Excel 2 to 5 stream that has none around it. */
const BINARY_WORKBOOK = /^(d0cf11e0|09(00|02|04|08)(04|06|08|10)00)/;
const GZIP = /^1f8b08/;
const OTHER_FORMATS: readonly (readonly [RegExp, string])[] = [
  [/^255044462d/, 'a PDF document'],
  [/^(377abcaf271c|526172211a07|425a683.314159|fd377a585a00|28b52ffd|.{514}7573746172(00|2020))/, 'an archive'],
  [/^(89504e47|ffd8ff|474946383[79]61)/, 'a picture'],
  [/^5041523115/, 'a Parquet file'],
  [/^7b5c727466/, 'an RTF document'],
];

const XML_WORKBOOK = /^\s*(?=<)[^]*?<(\w+:)?Workbook\s[^<]*urn:schemas-microsoft-com:office:spreadsheet/;
const FLAT_OPEN_DOCUMENT = /^\s*<\?xml[^<]*<office:document\s/;
const HTML =
  /^\s*(<\?xml[^>]*>\s*)?<(!--|!doctype html|(html|head|meta|body|table|div|style|link|title|script|h\d)[\s>])|^\s*<[a-z][^]*<table[\s>]/i;
const OTHER_TEXTS: readonly (readonly [RegExp, string])[] = [
  [/^\s*MIME-Version:/i, 'a web archive (MHTML)'],
  [/^\s*<\?xml\s/, 'an XML document'],
  [/^\s*(\[\s*)?\{\s*"[^"\n]*"\s*:/, 'JSON'],
];

const signatureOf = (file: Content): string => file.read(0, 264).toString('hex');

/** A workbook or an archive, by its first bytes. */
export const isPacked = (start: Buffer): boolean =>
  [ZIP, BINARY_WORKBOOK, GZIP].some((pattern) => pattern.test(start.toString('hex')));

/** Opens a file with the reader that its first bytes call for. Its name has no say. The caller closes the book. */
export async function openBook(path: string, options: DelimitedOptions = {}): Promise<Book> {
  const file = new SourceFile(path);
  try {
    if (file.size === 0) throw new InputError('The file is empty (0 bytes).');
    if (file.size > LIMITS.fileBytes) throw pastLimit('The file', LIMITS.fileBytes, 'MB');
    const signature = signatureOf(file);
    if (ZIP.test(signature)) return await (await import('./xlsx/open-zipped.ts')).openZipped(file);
    if (BINARY_WORKBOOK.test(signature)) return await (await import('./sheetjs/open-binary.ts')).openXls(file);
    if (!GZIP.test(signature)) return await openText(file, options);
    const content = await (await import('./gzip.ts')).gunzipped(file);
    if (isPacked(content.read(0, 8))) {
      throw new InputError('The file is a gzip archive of a workbook or of another archive. Unpack it.');
    }
    return await openText(content, options);
  } catch (error) {
    file.close();
    throw error;
  }
}

async function openText(file: Content, options: DelimitedOptions): Promise<Book> {
  const [signature, start] = [signatureOf(file), roughStart(file)];
  const other = OTHER_FORMATS.find(([pattern]) => pattern.test(signature));
  if (other) throw new InputError(`The file is ${other[1]}, not a workbook or CSV.`);
  const encoding = options.encoding ?? null;
  if (XML_WORKBOOK.test(start)) return (await import('./markup/open-xml.ts')).openXml(file, 'xml', encoding);
  if (FLAT_OPEN_DOCUMENT.test(start)) return (await import('./markup/open-xml.ts')).openXml(file, 'ods', encoding);
  if (HTML.test(start)) return (await import('./markup/open-html.ts')).openHtml(file, encoding);
  const text = OTHER_TEXTS.find(([pattern]) => pattern.test(start));
  if (text) throw new InputError(`The file is ${text[1]}, not a workbook or CSV. Save it as .xlsx or CSV.`);
  return (await import('./delimited/open-delimited.ts')).openDelimited(file, options);
}
