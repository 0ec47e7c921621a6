// What the page and the terminal both say.
import { counted, formatCount } from '../core/format.js';
import type { Histogram } from './distribution.js';
import type { Report } from './gather.js';
import type { RowSummary } from './profile.js';

export const figure = (value: number): string =>
  value.toLocaleString('en-US', { maximumFractionDigits: value < 1 ? 2 : value < 100 ? 1 : 0 });

export function percent(share: number): string {
  if (share > 0 && share < 0.001) return '<0.1%';
  return share > 0.999 && share < 1 ? '>99.9%' : `${(share * 100).toFixed(1)}%`;
}

export const spread = ({ min, median, mean, max }: Histogram): string =>
  `median ${figure(median)}, mean ${figure(mean)}, from ${figure(min)} to ${figure(max)}`;

export const isSampled = ({ files }: Report): boolean => files.chosen < files.total;

export function speakerCount(report: Report): string {
  const { distinct, overflowed } = report.rows.speakers;
  return `${formatCount(distinct)}${overflowed || isSampled(report) ? '+' : ''}`;
}

export function histogramsOf({ duration, text, lengths }: RowSummary) {
  return [
    ...(duration ? [{ title: 'Duration', unit: 'seconds', histogram: duration }] : []),
    ...(text ? [{ title: 'Transcript', unit: 'characters', histogram: text }] : []),
    ...lengths.map((histogram) => {
      const title = histogram.columns.join(', ');
      return { title, unit: title === 'codes' ? 'frames' : 'length', histogram };
    }),
  ];
}

/** What a reader has to know before trusting the figures. */
export function caveats(report: Report): string[] {
  const { complete, shards, files, rows, damaged } = report;
  return [
    !complete &&
      `This output is incomplete, and not published. Inputs finished: ${formatCount(shards.done)} of ${formatCount(shards.total)}.`,
    damaged.length > 0 &&
      `Left out as missing or changed: ${counted(damaged.length, 'file')}, such as ${damaged[0]}. Run wavemill verify.`,
    isSampled(report) &&
      `Histograms, speakers and codebooks come from a sample of ${counted(rows.rows, 'row')}, in ${formatCount(files.chosen)} ` +
        `of the ${formatCount(files.total)} files. The totals are exact. --sample all reads every file.`,
    report.codesShare < 1 &&
      `Codes and their lengths come from ${percent(report.codesShare)} of the clips described. --sample all reads every one.`,
    report.hasRetired && 'Only the present inputs are described, not clips that the output keeps from earlier ones.',
    rows.speakers.overflowed && 'There are too many speakers to tell apart, so their figures are lower bounds.',
  ].filter((line) => line !== false);
}
