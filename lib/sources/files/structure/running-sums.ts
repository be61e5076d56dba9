// The sums of a table's data so far. A place is the run from the top to there, so a run is the difference of two.
import type { RawRow } from '../book.ts';
import { amountOf } from './amounts.ts';
import { type Claim, FIT, fitOf, hasOneSign, type Run, shortfall, type Tally } from './claim.ts';
import type { Evidence } from './evidence.ts';
import { isFiller, type Label } from './labels.ts';
import type { TableShape } from './table-shape.ts';
import type { Verdict } from './verdict.ts';

const NONE_YET = { amount: Number.NaN, sum: 0, least: Infinity, most: -Infinity, last: 0, isUnsure: false };
const KEPT = 100;
const LEADS = 3;
const LEADS_KEPT = 8;
/** Further into a group, odd rows are so many that some would add up by chance. */
const SUSPECTS_WITHIN = 20;
const CLOSELY_READ = 200;
/** The oddness of a row that any sum of several rows would put in doubt. */
const SUSPECT_FROM = FIT.beyondChance - FIT.round;

/** Forgets the middle first, since a total reaches back to the top or to recent rows. */
function keep<T>(list: T[], item: T, most = KEPT): void {
  if (list.push(item) > most) list.splice(most / 2, 1);
}

/** It may be a total or a heading after all: it looks like one, or it adds up a little. */
const isSuspect = ({ oddness, isRecord, fit, figures }: Evidence): boolean =>
  oddness >= SUSPECT_FROM ||
  (figures.length === 0 && oddness >= 0) ||
  (!isRecord && fit > FIT.none && figures.every(({ column }) => hasOneSign(column)));

export class RunningSums {
  rows = 0;
  lastTotal = 0;
  readonly columns: readonly Tally[];
  /** Wherever a group may have started, with the figures of the total that ended the one before. */
  starts: (Run & { total?: number[] })[];
  /** The places before a report's rows. "Total for Vehicles" may start at the row that it names. */
  readonly #named: (Run & { readonly name: string })[] = [];
  /** First rows of groups, and suspects. They were taken for data, and so must not be the sum of the rows below. */
  readonly #leads: (Evidence & { readonly start: Run })[] = [];
  /** Totals that are not the sum of the rows above, and so must be that of the rows below. */
  #owed: (Claim & { readonly start: Run; readonly above: Run[] })[] = [];
  readonly #shape: TableShape;
  #groupRows = 0;

  constructor(shape: TableShape) {
    this.#shape = shape;
    this.columns = [...shape.steps].map(([at, step], index) => ({ index, at, step, ...NONE_YET }));
    this.starts = [this.#here()];
  }

  /** Further into a group, a row is judged only if something about it stands out. */
  get isYoung(): boolean {
    return this.#groupRows < CLOSELY_READ;
  }

  /** True if the row deserves a closer look: it leads its group, or an amount is no number or the group's sum. */
  read({ cells }: RawRow): boolean {
    const start = this.starts[this.starts.length - 1]!;
    let isOdd = this.#groupRows < LEADS;
    for (const column of this.columns) {
      const amount = (column.amount = amountOf(cells[column.at], this.#shape.decimalComma));
      if (Number.isNaN(amount)) isOdd ||= !isFiller(cells[column.at]);
      else isOdd ||= amount !== 0 && Math.abs(column.sum - start.sums[column.index]! - amount) < 0.05;
    }
    return isOdd;
  }

  /** The columns in which the row last read has a number. */
  numbered(): Tally[] {
    return this.columns.filter(({ amount }) => !Number.isNaN(amount));
  }

  /** The numbers of the row last read: those that are loaded, if it has any. */
  figures(): Claim['figures'] {
    const all = this.numbered();
    const loaded = all.filter(({ at }) => this.#shape.loaded.has(at));
    return (loaded.length > 0 ? loaded : all).map((column) => ({ column, amount: column.amount }));
  }

  /** How well the row last read adds up the rows above. */
  fit(claim: Claim, label: Label | null, text: string): number {
    const summaries = ({ rows, sums }: Run): Run[] =>
      [sums.map((sum) => sum / (rows || 1)), sums.map(() => rows)].map((figures) => ({ rows: 1, sums: figures }));
    if (label === 'summary') return fitOf(claim, this.#above().flatMap(summaries));
    const parents = this.#named.filter(({ name }) => label && ` ${text} `.includes(` ${name} `)).slice(-1);
    if (label) return fitOf(claim, [...this.#above(), ...this.#since(...parents)]);
    // A subtotal leaves out a total above it that was taken for data, and two that add up by chance are rarer than one.
    const belowLeads = this.#leads.map((lead) => {
      const fit = fitOf(claim, this.#since(lead.start));
      return fit >= (isSuspect(lead) ? FIT.repeats : FIT.beyondChance) ? fit + Math.max(0, lead.fit) : FIT.none;
    });
    return Math.max(fitOf(claim, this.#above(3)), ...belowLeads);
  }

  /** Told what became of the row last read. `seen` is absent for one that was plainly data, or that the feed ruled on. */
  count(row: RawRow, verdict: Verdict, ends: boolean, seen?: Evidence): void {
    const isData = verdict === 'data';
    if (isData && seen && seen.oddness >= SUSPECT_FROM) this.#checkLeads(true);
    if (isData && seen?.name) keep(this.#named, { ...this.#here(), name: seen.name });
    if (isData) this.#add(row);
    if (isData && seen && this.#groupRows <= SUSPECTS_WITHIN) this.#keepIfLead(seen);
    if (!isData && seen?.figures.length) this.#watch(seen, verdict);
    if (seen || ends || !isData || this.isYoung) this.#checkLeads(ends || !isData);
    if (ends || !isData) this.#endGroup(isData ? [] : this.figures(), row);
  }

  /** A typed total is the sender's control total, so one that never added up holds the file. */
  end(): void {
    const total = this.#owed.splice(0).find(({ figures }) => !figures.some(({ column }) => column.isUnsure));
    if (total) this.#shape.hold(total.row, shortfall(total, [...total.above, ...this.#since(total.start)]));
  }

  #add({ cells }: RawRow): void {
    this.#groupRows = ++this.rows - this.starts[this.starts.length - 1]!.rows;
    for (const column of this.columns) {
      const { amount, at } = column;
      if (amount < column.least) column.least = amount;
      if (amount > column.most) column.most = amount;
      if (amount) column.sum += column.last = amount;
      else if (amount !== 0) column.isUnsure ||= !isFiller(cells[at]) && this.#shape.wordless.has(at);
    }
  }

  /** A total above its rows can be checked only as they go by. */
  #keepIfLead(seen: Evidence): void {
    const latest = this.#leads.at(-1);
    const mayLead = this.#groupRows <= LEADS || (!!latest && latest.row === seen.previous && isSuspect(latest));
    if (isSuspect(seen) || (mayLead && !(seen.isRecord && this.#shape.isJournal)))
      keep(this.#leads, { ...seen, isDeclared: false, start: this.#here() }, LEADS_KEPT);
  }

  #watch(seen: Evidence, verdict: Verdict): void {
    this.lastTotal = seen.row.row;
    if (typeof verdict === 'object') for (const { column } of seen.figures) column.isUnsure = true;
    const isOwed = verdict === 'total' && !seen.formula && seen.fit === FIT.none;
    if (isOwed && this.#owed.push({ ...seen, start: this.#here(), above: this.#above() }) > KEPT) this.end();
  }

  #checkLeads(endsGroup: boolean): void {
    for (const lead of this.#leads) {
      const fit = fitOf(lead, this.#since(lead.start));
      if (fit === FIT.none || fit + (endsGroup ? lead.oddness : Math.min(0, lead.oddness)) < FIT.beyondChance) continue;
      this.#shape.hold(lead.row, 'is the sum of the rows below, so it may be their total, or one of them a difference');
    }
  }

  /** No later group starts inside the run that a total adds up. */
  #endGroup(figures: Claim['figures'], row: RawRow): void {
    this.#owed = this.#owed.filter((total) => fitOf(total, this.#since(total.start)) === FIT.none);
    const isClosed = (run: Run): boolean => run.rows > 0 && fitOf({ row, figures, isDeclared: true }, [run]) > FIT.none;
    const closed = figures.length > 0 && this.#above().find(isClosed);
    if (closed) this.starts = this.starts.filter(({ rows }) => rows === 0 || rows <= this.rows - closed.rows);
    if (this.starts.at(-1)!.rows < this.rows) keep(this.starts, this.#here());
    this.#groupRows = 0;
    if (closed) this.starts.at(-1)!.total = this.columns.map(({ amount }) => amount || 0);
  }

  #here(): Run {
    return { rows: this.rows, sums: this.columns.map(({ sum }) => sum) };
  }

  /** The runs from some places to here, unless they are empty. */
  #since(...places: Run[]): Run[] {
    return places
      .filter(({ rows }) => rows < this.rows || this.rows === 0)
      .map(({ rows, sums }) => ({ rows: this.rows - rows, sums: sums.map((was, i) => this.columns[i]!.sum - was) }));
  }

  /** The rows since each start, the nearest first. Or, as a profit is, a recent total plus or less the rows since. */
  #above(nearest = KEPT): Run[] {
    const runs = this.#since(...this.starts.slice(1).slice(-nearest).reverse(), this.starts[0]!);
    for (const start of this.starts.filter(({ total }) => total).slice(-2))
      for (const { sums } of this.#since(start))
        for (const sign of [1, -1]) runs.push({ rows: 2, sums: sums.map((sum, i) => start.total![i]! + sign * sum) });
    return runs;
  }
}
