import { formatCount, formatSeconds } from '../core/format.js';
import type { Report } from './gather.js';
import { shortened } from './profile.js';
import { caveats, histogramsOf, percent, speakerCount, spread } from './wording.js';

const BLOCKS = ' ▁▂▃▄▅▆▇█';

const sparkline = (bins: number[]) => bins.map((rows) => BLOCKS[Math.ceil((8 * rows) / Math.max(...bins))]).join('');

/** Quoted, so that a line break in the data cannot pass for a line of the report. */
const quoted = (text: string) => JSON.stringify(shortened(text, 80));

function range(values: number[]): string {
  return [...new Set([Math.min(...values), Math.max(...values)].map(formatCount))].join(' to ');
}

/** The short version, for a terminal. */
export function renderText(report: Report): string[] {
  const { rows, dropped, stageSeconds, read } = report;
  const lines: [label: string, text: string][] = [];
  for (const { title, unit, histogram } of histogramsOf(rows)) {
    lines.push([title, `${unit}: ${spread(histogram)}`], ['', sparkline(histogram.bins)]);
  }
  const [first] = rows.speakers.top;
  if (first) {
    lines.push([
      'Speakers',
      `${speakerCount(report)}; most from ${quoted(first.name)}, ${formatSeconds(first.seconds)}`,
    ]);
  }
  if (rows.codes) {
    const { books, size } = rows.codes;
    const [used, perplexity] = [range(books.map((book) => book.used)), range(books.map((book) => book.perplexity))];
    lines.push(['Codebooks', `${books.length}, using ${used} of ${formatCount(size)} codes; perplexity ${perplexity}`]);
  }
  if (stageSeconds.length > 0) {
    lines.push(['Busy time', stageSeconds.map(([stage, seconds]) => `${stage} ${formatSeconds(seconds)}`).join(', ')]);
  }
  for (const { reason, rows, examples } of dropped) {
    const [example] = examples;
    if (!example) continue;
    lines.push([
      'Rejected',
      `${percent(rows / read)} ${reason}, such as ${quoted(example.id)}: ${quoted(example.detail)}`,
    ]);
  }
  return [...lines.map(([label, text]) => `${label.padEnd(11)} ${text}`), ...caveats(report)];
}
