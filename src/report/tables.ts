import { formatCount, formatSeconds } from '../core/format.js';
import { bar, profileChart } from './charts.js';
import type { Report } from './gather.js';
import { type Content, html } from './html.js';
import { shortened } from './profile.js';
import { percent } from './wording.js';

type Heading = [title: string, style?: string];

/** Nothing if there are no rows. */
function table(title: string, note: string, headings: Heading[], rows: Content[][]): Content {
  const head = headings.map(([text, style]) => html`<th class="${style}">${text}</th>`);
  const body = rows.map(
    (cells) => html`<tr>${cells.map((cell, i) => html`<td class="${headings[i]![1]}">${cell}</td>`)}</tr>`,
  );
  const section = html`<section><h2>${title}</h2><p>${note}</p><table><tr>${head}</tr>${body}</table></section>`;
  return rows.length > 0 && section;
}

export function speakerTable({ rows: { speakers } }: Report): Content {
  const { top } = speakers;
  return table(
    'Speakers',
    speakers.distinct > top.length ? `The ${top.length} with the most audio` : 'By amount of audio',
    [['Speaker', 'name'], ['', 'wide'], ...['Audio', 'Rows'].map((title): Heading => [title, 'number'])],
    top.map(({ name, rows, seconds }) => [
      name,
      bar(seconds / top[0]!.seconds),
      formatSeconds(seconds),
      formatCount(rows),
    ]),
  );
}

export function codebookTable({ rows: { codes } }: Report): Content {
  if (!codes) return false;
  return table(
    'Codebook usage',
    `Of codes 0 to ${formatCount(codes.size - 1)}, commonest first`,
    [['Book'], ['', 'wide'], ...['Used', 'Perplexity', 'Top code'].map((title): Heading => [title, 'number'])],
    codes.books.map(({ profile, used, perplexity, topShare }, book) => [
      book,
      profileChart(profile),
      formatCount(used),
      formatCount(perplexity),
      percent(topShare),
    ]),
  );
}

export function stageTable({ stageSeconds }: Report): Content {
  const total = stageSeconds.reduce((sum, [, seconds]) => sum + seconds, 0) || 1;
  return table(
    'Time per stage',
    'Busy time, summed over workers, tasks and attempts',
    [['Stage', 'name'], ['', 'wide'], ...['Time', 'Share'].map((title): Heading => [title, 'number'])],
    stageSeconds.map(([stage, time]) => [stage, bar(time / total), formatSeconds(time), percent(time / total)]),
  );
}

export function droppedTable({ dropped, read }: Report): Content {
  return table(
    'Rows left out',
    'Every rejected row is listed under rejects/. Filtered rows are only counted',
    [['Reason'], ['Rows', 'number'], ['Share', 'number'], ['Examples', 'prose']],
    dropped.map(({ reason, outcome, meaning, rows, examples }) => [
      html`<code>${reason}</code> <small class="${outcome}">${outcome}</small><p>${meaning}</p>`,
      formatCount(rows),
      percent(rows / read),
      examples.map(
        ({ id, shard, row, stage, detail }) =>
          html`<div><bdi>${shortened(id, 200)}</bdi> <small>${shard}, row ${row}, ${stage}: ${detail}</small></div>`,
      ),
    ]),
  );
}

export function sampleTable({ rows: { samples } }: Report): Content {
  const names = [...new Set(samples.flatMap(Object.keys))];
  const styleOf = (name: string) => {
    const all = (pattern: RegExp) => samples.every((row) => pattern.test(row[name] ?? ''));
    return name === 'text' ? 'prose' : all(/^[-\d.]*$/) ? 'number' : all(/^\[[\d ×]+\][-\d .…]*$/) ? 'list' : '';
  };
  return table(
    'Sample rows',
    'Drawn at random. A list shows its shape and its first values',
    names.map((name) => [name, styleOf(name)]),
    samples.map((row) => names.map((name) => row[name])),
  );
}
