import { pipeline, Readable } from 'node:stream';
import { TextDecoder } from 'node:util';
import { crc32, createInflateRaw, inflateRawSync } from 'node:zlib';
import yauzl, { type Entry, type ZipFile } from 'yauzl';
import { InputError, messageOf } from '../../../errors.ts';
import { damaged, encrypted, LIMITS, MB, pastLimit } from '../limits.ts';
import { isMachineFault, type SourceFile } from '../source-file.ts';

const CHUNK_BYTES = 256 * 1024;
const STORED = 0;
const DEFLATED = 8;

class FileReader extends yauzl.RandomAccessReader {
  readonly #file: SourceFile;

  constructor(file: SourceFile) {
    super();
    this.#file = file;
  }

  override read(
    buffer: Buffer,
    offset: number,
    length: number,
    position: number,
    callback: (error: Error | null, bytesRead?: number) => void,
  ): void {
    try {
      process.nextTick(callback, null, this.#file.read(position, length).copy(buffer, offset));
    } catch (error) {
      process.nextTick(callback, error);
    }
  }
}

/** Part names ignore case, and some writers put backslashes or a leading slash in them. */
const partKey = (name: string): string => name.replaceAll('\\', '/').replace(/^\/+/, '').toLowerCase();

function* inChunks(bytes: Buffer): Generator<Buffer> {
  for (let at = 0; at < bytes.length; at += CHUNK_BYTES) yield bytes.subarray(at, at + CHUNK_BYTES);
}

/** A zip file's parts. yauzl reads the directory; sizes and checksums are verified here, as it checks no CRC. */
export class Archive {
  readonly #file: SourceFile;
  readonly #zip: ZipFile;
  readonly #entries: ReadonlyMap<string, Entry>;

  private constructor(file: SourceFile, zip: ZipFile, entries: ReadonlyMap<string, Entry>) {
    this.#file = file;
    this.#zip = zip;
    this.#entries = entries;
  }

  static async open(file: SourceFile): Promise<Archive> {
    try {
      const options = { autoClose: false, decodeStrings: false };
      const zip = await yauzl.fromRandomAccessReaderPromise(new FileReader(file), file.size, options);
      if (zip.entryCount > LIMITS.archiveEntries) throw pastLimit('The workbook', LIMITS.archiveEntries, 'parts');
      const entries = new Map<string, Entry>();
      for await (const entry of zip.eachEntry()) entries.set(partKey(entry.fileNameRaw.toString()), entry);
      return new Archive(file, zip, entries);
    } catch (error) {
      if (error instanceof InputError || isMachineFault(error)) throw error;
      if (/encrypt/i.test(messageOf(error))) throw encrypted();
      throw new InputError('The workbook is cut off or damaged: its zip directory is unreadable. Ask for a new copy.', {
        cause: error,
      });
    }
  }

  get names(): string[] {
    return [...this.#entries.keys()];
  }

  has(name: string): boolean {
    return this.#entries.has(partKey(name));
  }

  /** As the directory declares it. Reading stops with an error where a part outgrows that. */
  inflatedSize(name: string): number {
    return this.#entry(name).uncompressedSize;
  }

  /** A part of up to `atOnce` bytes is unpacked in one go, which is quicker for a reader that wants all of it. */
  async *chunks(name: string, atOnce = CHUNK_BYTES): AsyncGenerator<Buffer> {
    const entry = this.#entry(name);
    if (entry.isEncrypted()) throw encrypted();
    let size = 0;
    let checksum = 0;
    try {
      for await (const chunk of await this.#inflate(entry, atOnce)) {
        size += chunk.length;
        if (size > entry.uncompressedSize) break;
        checksum = crc32(chunk, checksum);
        yield chunk;
      }
    } catch (error) {
      throw isMachineFault(error) ? error : damaged(`${name} can't be unpacked (${messageOf(error)})`);
    }
    if (size !== entry.uncompressedSize) throw damaged(`${name} is not of the size that the zip directory declares`);
    if (checksum !== entry.crc32) throw damaged(`${name} fails its CRC check`);
  }

  /** A part as UTF-8. The format allows UTF-16 too, with a byte order mark. */
  async *xml(name: string, atOnce?: number): AsyncGenerator<Buffer> {
    let decoder: TextDecoder | null | undefined;
    for await (const chunk of this.chunks(name, atOnce)) {
      if (decoder === undefined)
        decoder = chunk[0]! >= 0xfe ? new TextDecoder(chunk[0] === 0xff ? 'utf-16le' : 'utf-16be') : null;
      yield decoder ? Buffer.from(decoder.decode(chunk, { stream: true })) : chunk;
    }
  }

  #entry(name: string): Entry {
    const entry = this.#entries.get(partKey(name));
    if (!entry) throw damaged(`its part ${name} is missing`);
    return entry;
  }

  async #inflate(entry: Entry, atOnce: number): Promise<Iterable<Buffer> | AsyncIterable<Buffer>> {
    const { fileDataStart: start } = await this.#zip.readLocalFileHeaderPromise(entry, { minimal: true });
    const end = start + entry.compressedSize;
    if (entry.compressionMethod === STORED) return this.#file.chunks(start, end, CHUNK_BYTES);
    if (entry.compressionMethod !== DEFLATED) throw new Error(`compression method ${entry.compressionMethod}`);
    if (entry.uncompressedSize <= atOnce && entry.compressedSize <= atOnce + MB) {
      const room = entry.uncompressedSize + 64;
      return inChunks(inflateRawSync(this.#file.read(start, end - start), { chunkSize: room, maxOutputLength: room }));
    }
    const packed = Readable.from(this.#file.chunks(start, end), { objectMode: false });
    // A failure reaches the reader of the last stream, so the callback has nothing to do.
    return pipeline(packed, createInflateRaw({ chunkSize: CHUNK_BYTES }), () => {});
  }
}
