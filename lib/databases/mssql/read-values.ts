// tedious turns decimals and money into floats, and times into Dates. It has no option for that, so its value reader
// is wrapped, for Starload's connections only. Formats: https://learn.microsoft.com/openspecs/windows_protocols/ms-tds
import type { Connection } from 'tedious';
import valueParser from 'tedious/lib/value-parser.js';
import type { Value } from '../../model/column-type.ts';
import { spellUnits } from '../../model/digits.ts';

/** Days from 0001-01-01, where TDS counts from, to 1970-01-01. */
export const UNIX_EPOCH_DAY = 719_162;
export const DAY_MS = 86_400_000;
const DAY_1900 = 693_595;

type Reader = (bytes: Buffer, scale: number) => Value;

function decimal(bytes: Buffer, scale: number): string {
  let units = 0n;
  for (let at = bytes.length - 4; at > 0; at -= 4) units = (units << 32n) | BigInt(bytes.readUInt32LE(at));
  return spellUnits(bytes[0] === 1 ? units : -units, scale);
}

function money(bytes: Buffer): string {
  const first = BigInt(bytes.readInt32LE(0));
  return spellUnits(bytes.length === 4 ? first : (first << 32n) + BigInt(bytes.readUInt32LE(4)), 4);
}

/** A `real` becomes its shortest spelling, as on PostgreSQL: 0.1, not 0.10000000149011612. */
function float(bytes: Buffer): number {
  if (bytes.length === 8) return bytes.readDoubleLE();
  const value = bytes.readFloatLE();
  const spellings = [6, 7, 8, 9].map((digits) => Number(value.toPrecision(digits)));
  return spellings.find((spelling) => Math.fround(spelling) === value) ?? value;
}

/** `ticks` count tenths to the power of `scale` of a second, from the start of `day`. */
function timestamp(day: number, ticks: number, scale: number): string {
  const fraction = ticks % 10 ** scale;
  const seconds = (ticks - fraction) / 10 ** scale;
  const whole = new Date((day - UNIX_EPOCH_DAY) * DAY_MS + seconds * 1000).toISOString().slice(0, 19);
  return fraction === 0 ? whole : `${whole}.${String(fraction).padStart(scale, '0').replace(/0+$/, '')}`;
}

function datetime(bytes: Buffer): string {
  if (bytes.length === 4) return timestamp(DAY_1900 + bytes.readUInt16LE(0), bytes.readUInt16LE(2) * 60, 0);
  return timestamp(DAY_1900 + bytes.readInt32LE(0), Math.round((bytes.readUInt32LE(4) * 10) / 3), 3);
}

function datetime2(bytes: Buffer, scale: number, offsetMinutes = 0): string {
  const timeLength = bytes.length - 3;
  // Starting a day early keeps the ticks positive, whatever the offset.
  const ticks = bytes.readUIntLE(0, timeLength) + (86_400 + offsetMinutes * 60) * 10 ** scale;
  return timestamp(bytes.readUIntLE(timeLength, 3) - 1, ticks, scale);
}

function datetimeOffset(bytes: Buffer, scale: number): string {
  const minutes = bytes.readInt16LE(bytes.length - 2);
  const zone = timestamp(0, Math.abs(minutes) * 60, 0).slice(11, 16);
  return `${datetime2(bytes.subarray(0, -2), scale, minutes)}${minutes < 0 ? '-' : '+'}${zone}`;
}

/** By TDS type id. */
const FIXED_LENGTH: Readonly<Record<number, Reader>> = {
  0x3a: datetime,
  0x3b: float,
  0x3c: money,
  0x3d: datetime,
  0x7a: money,
};
const LENGTH_PREFIXED: Readonly<Record<number, Reader>> = {
  0x28: (bytes) => timestamp(bytes.readUIntLE(0, 3), 0, 0).slice(0, 10),
  0x29: (bytes, scale) => timestamp(0, bytes.readUIntLE(0, bytes.length), scale).slice(11),
  0x2a: datetime2,
  0x2b: datetimeOffset,
  0x6a: decimal,
  0x6c: decimal,
  0x6d: float,
  0x6e: money,
  0x6f: datetime,
};
const VARIANT = 0x62;

/** Undefined where tedious's own reading is exact. */
function reread(buffer: Buffer, start: number, end: number, type: number, scale = 0): Value | undefined {
  if (type !== VARIANT) {
    return (
      FIXED_LENGTH[type]?.(buffer.subarray(start, end), scale) ??
      LENGTH_PREFIXED[type]?.(buffer.subarray(start + 1, end), scale)
    );
  }
  // A length, the type held, and its properties, of which the scale is the last.
  const held = buffer[start + 4]!;
  const data = start + 6 + buffer[start + 5]!;
  return (FIXED_LENGTH[held] ?? LENGTH_PREFIXED[held])?.(buffer.subarray(data, end), buffer[data - 1]!);
}

const exactConnections = new WeakSet<object>();
const readRoughly = valueParser.readValue;

valueParser.readValue = (buffer, start, metadata, options) => {
  // tedious still finds where the value ends, and waits for the rest of one that spans packets.
  const result = readRoughly(buffer, start, metadata, options);
  if (result.value !== null && exactConnections.has(options)) {
    result.value = reread(buffer, start, result.offset, metadata.type.id, metadata.scale) ?? result.value;
  }
  return result;
};

export function readExactly(connection: Connection): void {
  exactConnections.add(connection.config.options);
}

export function valuesOf(cells: readonly { value: Value | Buffer }[]): Value[] {
  return cells.map(({ value }) => (Buffer.isBuffer(value) ? `0x${value.toString('hex').toUpperCase()}` : value));
}
