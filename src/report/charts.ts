import { counted } from '../core/format.js';
import { type Histogram, roundStep } from './distribution.js';
import { type Html, html } from './html.js';
import { figure } from './wording.js';

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [340, 150, 36, 12, 8, 20];
const fixed = (value: number) => value.toFixed(1);
const compact = (value: number) => value.toLocaleString('en-US', { notation: 'compact', maximumSignificantDigits: 4 });

/** The multiples of `step` from `from` to `to`. */
function multiples(step: number, from: number, to: number): number[] {
  const first = Math.ceil(from / step - 1e-9);
  return Array.from({ length: Math.floor(to / step + 1e-9) - first + 1 }, (_, i) => Math.abs((first + i) * step));
}

export function histogramChart({ bins, start, width, max }: Histogram, title: string): Html {
  const end = start + bins.length * width;
  const tallest = Math.max(...bins);
  const x = (value: number) => LEFT + ((value - start) / (end - start)) * (WIDTH - LEFT - RIGHT);
  const y = (rows: number) => HEIGHT - BOTTOM - (rows / tallest) * (HEIGHT - BOTTOM - TOP);

  const grid = multiples(roundStep(Math.max(1, tallest / 4)), 0, tallest).map(
    (rows) => html`<path d="M${LEFT} ${fixed(y(rows))}H${WIDTH - RIGHT}"/>
      <text x="${LEFT - 6}" y="${fixed(y(rows) + 3.5)}" text-anchor="end">${compact(rows)}</text>`,
  );
  const ticks = multiples(roundStep(Math.max(width, (end - start) / 7)), start, end).map(
    (value) => html`<text x="${fixed(x(value))}" y="${HEIGHT - 5}" text-anchor="middle">${figure(value)}</text>`,
  );
  const bars = bins.map((rows, i) => {
    const from = start + i * width;
    const open = i === bins.length - 1 && max >= end;
    const height = rows > 0 ? Math.max(1, y(0) - y(rows)) : 0;
    const range = `${figure(from)} ${open ? 'and more' : `to under ${figure(from + width)}`}`;
    return html`<rect class="${open ? 'open' : ''}" x="${fixed(x(from) + 0.5)}" y="${fixed(y(0) - height)}"
      width="${fixed(x(from + width) - x(from) - 1)}" height="${fixed(height)}" rx="1"
      ><title>${range}: ${counted(rows, 'row')}</title></rect>`;
  });
  return html`<svg viewBox="0 0 ${WIDTH} ${HEIGHT}" role="img" aria-label="${title}">${grid}${ticks}${bars}</svg>`;
}

/** A flat top means that all codes are used alike. */
export function profileChart(shares: number[]): Html {
  const steps = shares.map((share) => `V${fixed(20 - 20 * Math.sqrt(share / (shares[0] || 1)))}h1`).join('');
  return html`<svg class="profile" viewBox="0 0 ${shares.length} 20" preserveAspectRatio="none" aria-hidden="true"
    ><path d="M0 20${steps}V20z"/></svg>`;
}

export const bar = (share: number): Html =>
  html`<div class="bar"><i style="width:${fixed((share || 0) * 100)}%"></i></div>`;
