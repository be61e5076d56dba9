import { isAscii } from 'node:buffer';
import { TextDecoder } from 'node:util';
import { InputError, UsageError } from '../../../errors.ts';
import { type Content, START_BYTES } from '../content.ts';

const BYTE_ORDER_MARKS = { efbbbf: 'utf-8', fffe: 'utf-16le', feff: 'utf-16be' };

function markedEncoding(file: Content): string | undefined {
  const start = file.read(0, 3).toString('hex');
  return Object.entries(BYTE_ORDER_MARKS).find(([mark]) => start.startsWith(mark))?.[1];
}

/** The first of the file's text, right in its ASCII characters, which are all that a signature has. */
export function roughStart(file: Content): string {
  return new TextDecoder(markedEncoding(file)).decode(file.read(0, START_BYTES));
}

/**
 * Code pages are never guessed, since the same bytes are good text in several. `encoding` names the one to use for
 * files that are not Unicode, so one feed can take both kinds.
 */
export async function encodingOf(file: Content, encoding: string | null): Promise<string> {
  return markedEncoding(file) ?? (encoding === null || (await isUtf8BeyondAscii(file)) ? 'utf-8' : encoding);
}

/** The file's text, as often as it is asked for. */
export async function decodeText(file: Content, encoding: string | null): Promise<() => AsyncGenerator<string>> {
  const label = await encodingOf(file, encoding);
  return () => decodeAs(file, label);
}

/** Each piece of the text is that of one of the `chunks`, which are all of the file's bytes. */
export async function* decodeAs(file: Content, label: string, chunks = file.chunks()): AsyncGenerator<string> {
  try {
    yield* decode(chunks, label, true);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ERR_ENCODING_NOT_SUPPORTED') throw new UsageError(`"${label}" is not a known encoding.`);
    throw code === 'ERR_ENCODING_INVALID_ENCODED_DATA' ? await refusal(file, label) : error;
  }
}

export async function* decode(
  chunks: ReturnType<Content['chunks']>,
  label: string,
  fatal: boolean,
): AsyncGenerator<string> {
  const decoder = new TextDecoder(label, { fatal });
  // Without `stream`, some versions of Node read Windows-1252 as Latin-1, and lose the euro sign.
  for await (const chunk of chunks) yield decoder.decode(chunk, { stream: true });
  yield decoder.decode();
}

async function isUtf8BeyondAscii(file: Content): Promise<boolean> {
  const decoder = new TextDecoder('utf-8', { fatal: true });
  let beyondAscii = false;
  for await (const chunk of file.chunks()) {
    beyondAscii ||= !isAscii(chunk);
    try {
      if (beyondAscii) decoder.decode(chunk, { stream: true });
    } catch {
      return false;
    }
  }
  return beyondAscii;
}

async function refusal(file: Content, label: string): Promise<InputError> {
  let line = 1;
  for await (const text of decode(file.chunks(), label, false)) {
    const at = text.indexOf('\ufffd');
    line += (at < 0 ? text : text.slice(0, at)).split('\n').length - 1;
    if (at >= 0) break;
  }
  const advice = markedEncoding(file)
    ? 'The file is cut off or mixes encodings. Save it again as CSV UTF-8.'
    : "If the file is a CSV, save it as CSV UTF-8, or set `encoding` (Excel's plain CSV is windows-1252 in " +
      'Western Europe and the Americas).';
  return new InputError(`Line ${line} is not ${label.toUpperCase()} text. ${advice}`);
}
