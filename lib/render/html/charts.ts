// Charts made of plain elements, so that their text stays readable at any width.
import { figure } from '../wording.ts';
import { html, type Markup } from './markup.ts';
import type { Tone } from './parts.ts';

export interface Bar {
  readonly label: string;
  readonly value: number;
  /** Shown in place of the value. */
  readonly text?: string;
  readonly tone?: Tone;
}

/** Anything above zero stays visible. */
const length = (value: number, most: number): string =>
  value > 0 ? `max(2px, ${((100 * value) / most).toFixed(2)}%)` : '0';

/** Horizontal bars, each with its label and value. */
export function barChart(bars: readonly Bar[]): Markup {
  const most = Math.max(...bars.map(({ value }) => value));
  const rows = bars.map(
    ({ label, value, text, tone = 'accent' }) =>
      html`<span class="label" title="${label}">${label}</span>
        <span class="track"><span class="bar ${tone}" style="width: ${length(value, most)}"></span></span>
        <span class="number">${text ?? figure(value)}</span>`,
  );
  return html`<div class="bars">${rows}</div>`;
}

export interface Series {
  readonly name: string;
  readonly tone: Tone;
  /** One for each label. */
  readonly values: readonly number[];
}

/** Upright bars, for a histogram or a history. Several series are stacked. `ends` name the two ends of the axis. */
export function columnChart(
  labels: readonly string[],
  series: readonly Series[],
  ends: readonly [string?, string?] = [labels[0], labels.slice(1).at(-1)],
): Markup {
  const most = Math.max(0, ...labels.map((_, i) => series.reduce((sum, { values }) => sum + values[i]!, 0)));
  const columns = labels.map((label, i) => {
    const hint = `${label}: ${series.map(({ name, values }) => `${figure(values[i]!)} ${name}`).join(', ')}`;
    const bars = series.map(
      ({ tone, values }) => html`<span class="bar ${tone}" style="height: ${length(values[i]!, most)}"></span>`,
    );
    return html`<div class="column" role="img" aria-label="${hint}" title="${hint}">${bars}</div>`;
  });
  const legend = series.length > 1 && series.map(({ name, tone }) => html`<i class="${tone}"></i>${name}`);
  return html`<figure class="columns">
    <div class="axis"><span>${figure(Number(most.toPrecision(12)))}</span><span class="legend">${legend}</span></div>
    <div class="plot">${columns}</div>
    <div class="axis"><span>${ends[0]}</span><span>${ends[1]}</span></div>
  </figure>`;
}
