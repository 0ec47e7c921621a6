import { counted, formatBytes, formatCount, formatSeconds } from '../core/format.js';
import { histogramChart } from './charts.js';
import type { Report } from './gather.js';
import { type Content, html } from './html.js';
import { STYLE } from './style.js';
import { codebookTable, droppedTable, sampleTable, speakerTable, stageTable } from './tables.js';
import { caveats, histogramsOf, isSampled, percent, speakerCount, spread } from './wording.js';

const row = (...content: Content[]) => html`<div class="row">${content}</div>\n`;

const tile = (label: string, value: string, note: string) =>
  html`<section class="tile"><p>${label}</p><b>${value}</b><p>${note}</p></section>`;

function tiles(report: Report): Content[] {
  const { read, written, filtered, rejected, audioSeconds, splits, rows } = report;
  const share = (count: number) => `${percent(count / (read || 1))} of ${counted(read, 'row')}`;
  const bySplit = Object.entries(splits).map(([name, count]) => `${formatCount(count)} ${name}`);
  return [
    tile('Audio', formatSeconds(audioSeconds), `${formatSeconds(audioSeconds / (written || 1))} a row`),
    tile('Rows written', formatCount(written), bySplit.length > 1 ? bySplit.join(', ') : share(written)),
    tile('Filtered', formatCount(filtered), share(filtered)),
    tile('Rejected', formatCount(rejected), share(rejected)),
    rows.speakers.distinct > 0 &&
      tile('Speakers', speakerCount(report), isSampled(report) ? 'in the sample' : 'distinct names'),
  ];
}

/** One page without scripts, which loads nothing. `name` is its title. */
export function renderPage(report: Report, name: string): string {
  const { location, format, complete, perClip, shards, files } = report;
  const size = perClip ? 'files for each clip' : `${counted(files.total, 'part')}, ${formatBytes(files.bytes)}`;
  const histograms = histogramsOf(report.rows).map(
    ({ title, unit, histogram }) => html`<section><h2>${title} <small>${unit}</small></h2>
      <p>${spread(histogram)}</p>${histogramChart(histogram, `${title}: rows by ${unit}`)}</section>`,
  );
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${name}: wavemill report</title>
${STYLE}
<header>
<h1>${name}</h1><span class="badge ${complete ? 'good' : 'warn'}">${complete ? 'complete' : 'incomplete'}</span>
<p>${location} · ${format} · ${size} · from ${counted(shards.total, 'input')}</p>
</header>
${caveats(report).map((line) => html`<p class="caveat">${line}</p>`)}
${row(tiles(report))}
<div class="row grid">${[histograms, speakerTable(report), codebookTable(report), stageTable(report)]}</div>
${row(droppedTable(report))}
${row(sampleTable(report))}
</html>
`.markup;
}
