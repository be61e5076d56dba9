import type { Print } from '../../ledger/part.ts';
import { scramble } from '../../model/hash.ts';
import type { Cell } from '../../sources/records.ts';
import { PartReader } from '../part-reader.ts';
import { joinSamples } from '../sample.ts';
import type { Findings } from './stage-section.ts';

/** Takes the findings of a file's sections, in order, and then knows what a reader of the whole file would. */
export class JoinedReader extends PartReader {
  #print = super.print;

  override get print(): Print {
    return this.#print;
  }

  join({ counts, print, hashes, keys, rejects, reasons }: Findings): void {
    for (const count of ['read', 'filtered', 'rejected'] as const) this.counts[count] += counts[count];
    this.#print = joinPrints(this.#print, print, Buffer.from(hashes, 'base64'));
    for (const { column, span, rising } of keys) {
      const whole = this.keys.get(column)!;
      for (const key of new Set(span)) whole.add(key);
      whole.rising &&= rising;
    }
    for (const { column, reason, rows } of reasons) this.rejects.count(column, reason, rows);
    for (const { problems, cells, ...place } of rejects)
      this.rejects.keep(place, problems, JSON.parse(cells ?? 'null') as Cell[] | null);
  }
}

function joinPrints(before: Print, next: Print, hashes: Buffer): Print {
  const halves = next.rows.split(':');
  let { sequence } = before;
  for (let at = 0; at < hashes.length; at += 4) sequence = scramble(sequence + hashes.readInt32LE(at));
  const columns = Object.entries(before.columns).map(([name, sum]) => [name, (sum + next.columns[name]!) | 0] as const);
  return {
    rows: before.rows
      .split(':')
      .map((half, place) => (Number(half) + Number(halves[place])) | 0)
      .join(':'),
    sequence,
    cleaned: before.cleaned || next.cleaned,
    columns: Object.fromEntries(columns),
    ...(before.sample && { sample: joinSamples(before.sample, next.sample!) }),
    ...(before.members && { members: joinSamples(before.members, next.members!) }),
  };
}
