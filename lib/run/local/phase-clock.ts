export interface PhaseTime {
  readonly phase: string;
  readonly seconds: number;
  /** Further time, which it shared with `stage`. */
  readonly secondsWhileStaging: number;
  readonly rows: number;
  readonly rowsPerSecond: number;
}

/** Shares out a load's time among its phases. */
export class PhaseClock {
  readonly #phases = new Map<string, { ms: number; sharedMs: number; rows: number }>();
  #lastLap = performance.now();

  /** Gives the time since the last lap to a phase. */
  lap(phase: string, rows = 0): void {
    const now = performance.now();
    this.#add(phase, rows, now - this.#lastLap, 0);
    this.#lastLap = now;
  }

  /** Counts work that ran during a lap of another phase. */
  overlap(phase: string, rows: number, ms: number): void {
    this.#add(phase, rows, 0, ms);
  }

  #add(phase: string, rows: number, ms: number, sharedMs: number): void {
    const sum = this.#phases.get(phase) ?? { ms: 0, sharedMs: 0, rows: 0 };
    this.#phases.set(phase, { ms: sum.ms + ms, sharedMs: sum.sharedMs + sharedMs, rows: sum.rows + rows });
  }

  get times(): PhaseTime[] {
    return [...this.#phases].map(([phase, { ms, sharedMs, rows }]) => ({
      phase,
      seconds: Math.round(ms) / 1000,
      secondsWhileStaging: Math.round(sharedMs) / 1000,
      rows,
      rowsPerSecond: rows === 0 ? 0 : Math.round((rows * 1000) / (ms + sharedMs)),
    }));
  }
}
