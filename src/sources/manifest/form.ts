// Tells from a manifest's first lines how it is written.
import { RunError } from '../../core/errors.js';
import { cellsOf, rowsOf } from '../../formats/delimited.js';
import { linesOf, type Mark, type Span } from '../../formats/lines.js';
import { namesAudio } from '../common/audio-names.js';
import type { ManifestOptions } from '../manifest.js';
import { columnsOf, type Table } from './columns.js';
import { type Namer, USUAL } from './names.js';
import { commonest, guessShape } from './shape.js';
import type { Text } from './text.js';

const SAMPLE = { lines: 200, bytes: 2 ** 20 };
const TOP: Mark = { byte: 0, line: 1 };

const NOT_MANIFESTS: [RegExp, string][] = [
  [/^(\xff\xfe|\xfe\xff|[^\0]\0[^\0]\0)/, 'is UTF-16. Save it as UTF-8, or set `encoding: utf-16le` (or `utf-16be`)'],
  [/^(PK..|\xd0\xcf.\xe0).*\0/s, 'is a spreadsheet or an archive. Save it as CSV in UTF-8'],
  [/\0.*\0.*\0/s, 'is not text. Check that `files` names a manifest'],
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

async function firstLines(text: Text, signal: AbortSignal): Promise<Span[]> {
  const lines: Span[] = [];
  for await (const batch of linesOf(text.name, text.stream(0, signal), TOP)) {
    for (const line of batch) {
      if (lines.push(line) >= SAMPLE.lines || line.next.byte >= SAMPLE.bytes) return lines;
    }
  }
  return lines;
}

/** As two ids of one corpus are, such as `LJ001-0009` and `LJ002-0010`, and an id and a line of prose are not. */
const areNumberedAlike = (a: string, b: string) =>
  /^[^\s"]*\d[^\s"]*$/.test(a) && a.replaceAll(/\d+/g, '0') === b.replaceAll(/\d+/g, '0');

/** Says whether two lines are whole rows, so that a quote in the first cannot be one that the second closes. */
export function rowTest({ dialect, names }: Pick<Table, 'dialect' | 'names'>): (a: string, b: string) => boolean {
  const { delimiter, quotes } = dialect;
  const column = names.findIndex((name) => USUAL.audio.includes(name));
  const isFull = (cells: string[]) => cells.length >= Math.max(2, names.length);
  const isRow = (cells: string[]) =>
    isFull(cells) && (quotes === 'needed' || (column < 0 ? cells : [cells[column]!]).some(namesAudio));
  return (first, later) => {
    const [a, b] = [first.split(delimiter), later.split(delimiter)];
    return (isRow(a) && isRow(b)) || (isFull(a) && isFull(b) && areNumberedAlike(a[0]!, b[0]!));
  };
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
  const afterTitles = (titles: Span[]): Mark => {
    if (titles.length > 0) log(`${text.name}: passed over a title, up to line ${titles.at(-1)!.line}`);
    return titles.at(-1)?.next ?? TOP;
  };

  if (!options.delimiter && 2 * lines.filter(({ raw }) => /^\s*\{\s*["'}]/.test(raw)).length >= lines.length) {
    return {
      start: afterTitles(
        lines.slice(
          0,
          lines.findIndex(({ raw }) => /[{}]/.test(raw)),
        ),
      ),
    };
  }

  const texts = lines.map((line) => bytesOf(line).toString());
  const { dialect, width, span, first, named } = guessShape(texts, options, namer);
  const afterTitle = afterTitles(lines.slice(0, first));
  if (named) {
    const table = columnsOf(text.name, dialect, { header: cellsOf(texts[first]!, dialect), span }, options, namer);
    return { start: lines[first]!.next, table };
  }
  const rows: string[][] = [];
  const rest = all.filter(({ line }) => line >= lines[first]!.line);
  for await (const batch of rowsOf([rest], dialect, rowTest({ dialect, names: Array(width).fill('audio') }))) {
    for (const row of batch) rows.push(cellsOf(bytesOf(row).toString(), { ...dialect, width }));
  }
  const used = rows.map((cells) => cells.slice(0, 1 + cells.findLastIndex((cell) => cell.trim() !== '')));
  const sample = { rows: used, span, width: commonest(used.map(({ length }) => length).filter(Boolean)) ?? 1 };
  return { start: afterTitle, table: columnsOf(text.name, dialect, sample, options, namer) };
}
