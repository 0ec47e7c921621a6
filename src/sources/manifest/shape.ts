import { cellsOf, type Dialect } from '../../formats/delimited.js';
import { namesAudio } from '../common/audio-names.js';
import type { ManifestOptions } from '../manifest.js';
import { isNumbered, type Namer } from './names.js';

const TITLE_ROWS = 20;
/** Where several fit, the ones that are rarer in text win. */
const DELIMITERS = ['\t', '|', ';', ','];

const filled = (cells: string[]) => cells.filter((cell) => cell.trim() !== '');

export function commonest<T>(values: T[]): T | undefined {
  const counts = new Map<T, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1])[0]?.[0];
}

/** The first row of known names, unless something like data is above it: a transcript may be the word "file". */
function headerIn(rows: string[][], namer: Namer, given: string[]): { index: number; known: number } | undefined {
  for (const [index, cells] of rows.entries()) {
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

/** The header, under the delimiter that gives it the most known names. */
function findHeader(top: string[], { header, delimiter, fields }: ManifestOptions, namer: Namer) {
  if (header !== true && (header !== undefined || isNumbered(fields))) return undefined;
  const given = Object.values(fields).filter((name) => typeof name === 'string');
  const candidates = (delimiter ? [delimiter] : DELIMITERS).flatMap((delimiter) => {
    const rows = top.map((line) => cellsOf(line, { delimiter, quotes: 'always', padded: true }));
    const found = headerIn(rows, namer, given);
    if (!found) return [];
    const width = rows[found.index]!.length;
    return [{ ...found, width, delimiter: width > 1 ? delimiter : ',' }];
  });
  return candidates.sort((a, b) => b.known - a.known || b.width - a.width)[0];
}

/** What a table's first lines, less the blank ones, show. `first` is the line after the titles: the header, if `named`. */
export function guessShape(lines: string[], options: ManifestOptions, namer: Namer) {
  const top = lines.slice(0, TITLE_ROWS);
  const header = findHeader(top, options, namer);
  const named = header !== undefined || options.header === true;
  const delimiter = options.delimiter ?? header?.delimiter ?? guessDelimiter(lines);
  const split = (line: string) => cellsOf(line, { delimiter, quotes: 'always' });
  const width = commonest(lines.map((line) => split(line).length))!;

  function isData(line: string): boolean {
    const [cell = '', ...others] = filled(split(line));
    return width === 1 || others.length > 0 || namesAudio(cell) || !/\s|^#|^sep=/.test(cell.trim());
  }
  function isPadded(line: string): boolean {
    const [, ...cells] = line.replace(/"[^"]*"/g, 'x').split(delimiter);
    return cells.length > 0 && cells.every((cell) => cell[0] === ' ');
  }
  const first = header?.index ?? Math.max(0, top.findIndex(isData));
  const telling = top.slice(first, named ? first + 1 : undefined);
  // A writer that quotes even names quotes everything.
  const quoted = options.quotes ?? (/[;,]/.test(delimiter) || telling.every((line) => line[0] === '"'));
  const quotes = quoted ? 'always' : options.quotes === false ? 'never' : 'needed';
  const dialect: Dialect = { delimiter, quotes, padded: telling.every(isPadded) };
  // Where rows usually end in an empty cell, that is a column and not the end of a transcript.
  const rows = lines.slice(named ? first + 1 : first).map((line) => cellsOf(line, dialect));
  const span = commonest(rows.map((cells) => (cells.at(-1)!.trim() === '' ? cells.length : 0))) ?? 0;
  return { dialect, width, span, first, named };
}
