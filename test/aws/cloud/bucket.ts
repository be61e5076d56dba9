// Object versions, which the emulator lacks. It stores the bytes, each version under its id.
import { createHash, randomBytes } from 'node:crypto';

/** The emulator takes no more than 11 MB at once. */
const PIECE_BYTES = 10 << 20;

const escaped = (text) => String(text).replace(/[<>&]/g, (character) => `&#${character.charCodeAt(0)};`);
const xml = (fields) =>
  Object.entries(fields)
    .map(([name, value]) => (value === undefined ? '' : `<${name}>${escaped(value)}</${name}>`))
    .join('');
const byBytes = (a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b));

export const s3Error = (status, Code) => ({ status, body: `<Error>${xml({ Code, Message: Code })}</Error>` });

export class VersionedBucket {
  /** Each key's versions and delete markers, newest first. */
  objects = new Map<string, any[]>();
  versioned = true;
  /** Small, so that a key's versions straddle pages. */
  pageSize = 3;

  constructor(emulator, name, onEvent) {
    this.emulator = emulator;
    this.name = name;
    this.onEvent = onEvent;
  }

  create() {
    return this.emulator.inject({ method: 'PUT', url: `/${this.name}` });
  }

  /** Returns the version's id. `quietly` loses the event. */
  async put(key, content, { quietly = false, at = Date.now(), id = randomBytes(12).toString('hex') } = {}) {
    const payload = Buffer.from(content);
    const stored = [];
    for (let start = 0; start < payload.length; start += PIECE_BYTES) {
      stored.push(`/${this.name}/${randomBytes(8).toString('hex')}`);
      await this.emulator.inject({
        method: 'PUT',
        url: stored.at(-1),
        payload: payload.subarray(start, start + PIECE_BYTES),
        headers: { 'content-type': 'application/octet-stream' },
      });
    }
    const etag = `"${createHash('md5').update(payload).digest('hex')}"`;
    await this.#add(key, { id, at, stored, etag, size: payload.length }, quietly);
    return id;
  }

  remove(key, { quietly = false, at = Date.now() } = {}) {
    return this.#add(key, { id: randomBytes(12).toString('hex'), at, isMarker: true }, quietly);
  }

  removeVersion(key, id) {
    this.objects.set(
      key,
      this.objects.get(key).filter((version) => version.id !== id),
    );
  }

  async #add(key, version, quietly) {
    this.objects.set(key, [version, ...(this.objects.get(key) ?? []).filter(({ id }) => id !== version.id)]);
    if (quietly) return;
    await this.onEvent({
      source: 'aws.s3',
      'detail-type': version.isMarker ? 'Object Deleted' : 'Object Created',
      detail: { bucket: { name: this.name }, object: { key, 'version-id': version.id } },
    });
  }

  async get(key, id, ifMatch?, range?) {
    const version = this.objects.get(key)?.find((each) => id === null || each.id === id);
    if (!version || version.isMarker) return s3Error(404, 'NoSuchVersion');
    if (ifMatch && ifMatch !== version.etag) return s3Error(412, 'PreconditionFailed');
    const pieces = await Promise.all(version.stored.map((url) => this.emulator.inject({ url })));
    const body = Buffer.concat(pieces.map(({ rawPayload }) => rawPayload));
    if (!range) return { status: 200, body };
    const [first, last] = range.match(/\d+/g).map(Number);
    return { status: 206, body: body.subarray(first, last + 1) };
  }

  versioning() {
    return {
      status: 200,
      body: `<VersioningConfiguration>${xml({ Status: this.versioned ? 'Enabled' : undefined })}</VersioningConfiguration>`,
    };
  }

  list(query) {
    const [prefix, delimiter, keyMarker, versionMarker] = [
      'prefix',
      'delimiter',
      'key-marker',
      'version-id-marker',
    ].map((name) => query.get(name) ?? '');
    const entries = [];
    for (const key of [...this.objects.keys()].filter((each) => each.startsWith(prefix)).sort(byBytes)) {
      const cut = delimiter ? key.indexOf(delimiter, prefix.length) : -1;
      const folder = key.slice(0, cut + 1);
      if (cut < 0)
        entries.push(...this.objects.get(key).map((version, place) => ({ ...version, key, isLatest: place === 0 })));
      else if (entries.at(-1)?.key !== folder) entries.push({ key: folder, isFolder: true });
    }
    const rest = versionMarker
      ? entries.slice(entries.findIndex(({ key, id }) => key === keyMarker && id === versionMarker) + 1)
      : entries.filter(({ key }) => byBytes(key, keyMarker) > 0);
    const page = rest.slice(0, this.pageSize);
    const last = rest.length > page.length ? page.at(-1) : undefined;
    const head = xml({ IsTruncated: Boolean(last), NextKeyMarker: last?.key, NextVersionIdMarker: last?.id });
    return { status: 200, body: `<ListVersionsResult>${head}${page.map(entryXml).join('')}</ListVersionsResult>` };
  }
}

function entryXml({ key, id, at, etag, size, isLatest, isMarker, isFolder }) {
  if (isFolder) return `<CommonPrefixes>${xml({ Prefix: key })}</CommonPrefixes>`;
  const tag = isMarker ? 'DeleteMarker' : 'Version';
  const LastModified = new Date(at - (at % 1000)).toISOString();
  return `<${tag}>${xml({ Key: key, VersionId: id, IsLatest: isLatest, LastModified, ETag: etag, Size: size })}</${tag}>`;
}
