// Tells from a manifest's first lines how it is written.
import { RunError } from '../../core/errors.js';
import { cellsOf, type Dialect, rowsOf } from '../../formats/delimited.js';
import { linesOf, type Mark, type Span } from '../../formats/lines.js';
import { namesAudio } from '../audio-names.js';
import type { ManifestOptions } from '../manifest.js';
import { columnsOf, type Table } from './columns.js';
import { type Namer, USUAL } from './names.js';
import type { Text } from './text.js';

const SAMPLE = { lines: 200, bytes: 2 ** 20 };
const TITLE_ROWS = 20;
/** Where several fit, the ones that are rarer in text win. */
const DELIMITERS = ['\t', '|', ';', ','];
const TOP: Mark = { byte: 0, line: 1 };

const NOT_MANIFESTS: [RegExp, string][] = [
  [/^(\xff\xfe|\xfe\xff|[^\0]\0[^\0]\0)/, 'is UTF-16. Save it as UTF-8, or set `encoding: utf-16le` (or `utf-16be`)'],
  [/^(PK..|\xd0\xcf.\xe0).*\0/s, 'is a spreadsheet or an archive. Save it as CSV in UTF-8'],
  [/\0/, 'is not text. Check that `files` names a manifest'],
  [/^\s*<(!doctype|html|\?xml)/i, 'is HTML or XML, not a manifest; a download may have failed'],
  [/^\s*(\[\s*\{|\{[ \t]*\n)/, "is one JSON document. Put each row on a line, as `jq -c '.[]'` does with a list"],
  [/^version https:\/\/git-lfs/, 'is a Git LFS pointer. Fetch the file with `git lfs pull`'],
];

export interface Form {
  /** Where the rows begin. */
  start: Mark;
  /** Undefined for JSON Lines. */
  table?: Table;
}

export const bytesOf = ({ raw }: Span): Buffer => Buffer.from(raw, 'latin1');
const filled = (cells: string[]) => cells.filter((cell) => cell.trim() !== '');

async function firstLines(text: Text, signal: AbortSignal): Promise<Span[]> {
  const lines: Span[] = [];
  for await (const batch of linesOf(text.name, text.stream(0, signal), TOP)) {
    for (const line of batch) {
      if (lines.push(line) >= SAMPLE.lines || line.next.byte >= SAMPLE.bytes) return lines;
    }
  }
  return lines;
}

function commonest<T>(values: T[]): T | undefined {
  const counts = new Map<T, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1])[0]?.[0];
}

/** The first row of known names, unless something like data is above it: a transcript may be the word "file". */
function headerIn(rows: string[][], namer: Namer, given: string[]): { index: number; known: number } | undefined {
  for (const [index, cells] of rows.slice(0, TITLE_ROWS).entries()) {
    if (cells.some(namesAudio)) return undefined;
    const names = cells.map(namer);
    const known = names.filter(Boolean).length;
    const sure = known > 1 || names.some((name) => name !== undefined && given.includes(name));
    const first = rows.slice(0, index).every((above) => filled(above).length < filled(cells).length);
    if (sure || (first && names[0])) return { index, known };
  }
  return undefined;
}

/** For a file without a header, whose first cell is a name and so rarely has a delimiter in it. */
function guessDelimiter(lines: string[]): string {
  const bare = lines.map((line) => line.replace(/^"[^"]*"/, ''));
  const most = (delimiter: string) => bare.filter((line) => line.includes(delimiter)).length > bare.length / 2;
  return DELIMITERS.slice(0, 2).find(most) ?? commonest(bare.flatMap((line) => /[;,]/.exec(line)?.[0] ?? [])) ?? ',';
}

/** Says whether two lines are whole rows, so that a quote in the first cannot be one that the second closes. */
export function rowTest({ dialect, names }: Pick<Table, 'dialect' | 'names'>): (a: string, b: string) => boolean {
  const { delimiter, quotes } = dialect;
  const column = names.findIndex((name) => USUAL.audio.includes(name));
  const isFull = (cells: string[]) => cells.length >= Math.max(2, names.length);
  const isRow = (cells: string[]) => isFull(cells) && (quotes === 'needed' || namesAudio(cells[column] ?? ''));
  return (first, later) => isRow(first.split(delimiter)) && isRow(later.split(delimiter));
}

export async function formOf(
  text: Text,
  options: ManifestOptions,
  namer: Namer,
  { signal, log }: { signal: AbortSignal; log(message: string): void },
): Promise<Form> {
  const all = await firstLines(text, signal);
  const opening = all.map(({ raw }) => raw.slice(0, 500)).join('\n');
  const fault = NOT_MANIFESTS.find(([pattern]) => pattern.test(opening.slice(0, 500)));
  if (fault) throw new RunError(`${text.name} ${fault[1]}`);
  const lines = all.filter(({ raw }) => /[^\s,;|"]/.test(raw));
  if (lines.length === 0) throw new RunError(`${text.name} has no rows`);
  const skip = (spans: Span[], what: string): Mark => {
    if (spans.length > 0) log(`${text.name}: passed over ${what}, up to line ${spans.at(-1)!.line}`);
    return spans.at(-1)?.next ?? TOP;
  };

  const firstObject = lines.slice(0, TITLE_ROWS).findIndex(({ raw }) => /^\s*\{\s*["'}]/.test(raw));
  if (firstObject >= 0 && !options.delimiter) return { start: skip(lines.slice(0, firstObject), 'a title') };

  const texts = lines.map((line) => bytesOf(line).toString());
  const dialectOf = (delimiter: string): Dialect => {
    // A writer that quotes even ids quotes everything.
    const quoted = /[;,]/.test(delimiter) || texts.slice(0, TITLE_ROWS).every((line) => line[0] === '"');
    return { delimiter, quotes: options.quotes === false ? 'never' : options.quotes || quoted ? 'always' : 'needed' };
  };
  const given = Object.values(options.fields).filter((name) => typeof name === 'string');
  const mayHaveHeader = options.header === undefined || options.header === true;
  const [named] = (options.delimiter ? [options.delimiter] : DELIMITERS)
    .flatMap((delimiter) => {
      const rows = texts
        .slice(0, TITLE_ROWS)
        .map((line) => cellsOf(line, { delimiter, quotes: 'always', padded: true }));
      const header = mayHaveHeader && headerIn(rows, namer, given);
      return header ? [{ ...header, delimiter, width: rows[header.index]!.length }] : [];
    })
    .sort((a, b) => b.known - a.known || b.width - a.width);
  const alone = named?.width === 1 ? ',' : undefined;
  const dialect = dialectOf(options.delimiter ?? alone ?? named?.delimiter ?? guessDelimiter(texts));

  const widthOf = (line: string) => cellsOf(line, { ...dialect, quotes: 'always' }).length;
  const width = commonest(texts.map(widthOf))!;
  const isTitle = (line: string) => {
    const cells = filled(cellsOf(line, dialect));
    return width > 1 && cells.length === 1 && /\s|^#|^sep=/.test(cells[0]!.trim()) && !namesAudio(cells[0]!);
  };
  const first =
    named?.index ??
    Math.max(
      0,
      texts.findIndex((line) => !isTitle(line)),
    );
  const afterTitle = skip(lines.slice(0, first), 'a title');

  if (named || options.header === true) {
    const line = texts[first]!;
    if (line[0] === '"' && dialect.quotes === 'needed') dialect.quotes = 'always';
    dialect.padded = line.split(dialect.delimiter).every((cell, index) => index === 0 || cell[0] === ' ');
    const table = columnsOf(text.name, dialect, { header: cellsOf(line, dialect) }, options, namer);
    return { start: lines[first]!.next, table };
  }
  const rows: string[][] = [];
  const rest = all.filter(({ line }) => line >= lines[first]!.line);
  for await (const batch of rowsOf([rest], dialect, rowTest({ dialect, names: Array(width).fill('audio') }))) {
    for (const row of batch) rows.push(cellsOf(bytesOf(row).toString(), { ...dialect, width }));
  }
  const used = rows.map((cells) => cells.slice(0, 1 + cells.findLastIndex((cell) => cell.trim() !== '')));
  const sample = { rows: used, width: commonest(used.map(({ length }) => length).filter(Boolean)) ?? 1 };
  return { start: afterTitle, table: columnsOf(text.name, dialect, sample, options, namer) };
}
