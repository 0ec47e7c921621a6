// CSV and its kin. Speech corpora often leave the quotes in transcripts unescaped, which a strict reader takes for the
// start of a cell that swallows the next rows. Here a quote opens a cell only if that cell also closes in good form.
import type { Span } from './lines.js';

export interface Dialect {
  delimiter: string;
  /** `needed`: quotes are text, unless the cell is one that a writer of CSV would have had to quote. */
  quotes: 'always' | 'needed' | 'never';
  /** A space follows each delimiter. */
  padded?: boolean;
  /** How many cells a row has, once that is known. */
  width?: number;
}

const MOST_LINES = 200;

/** Where the quoted cell at `at` ends, `open` if it may go on in the next line, or undefined if it is none. */
function quotedEnd(text: string, at: number, delimiter: string): number | 'open' | undefined {
  if (text[at] !== '"') return undefined;
  for (let quote = text.indexOf('"', at + 1); quote >= 0; quote = text.indexOf('"', quote + 2)) {
    if (text[quote + 1] === '"') continue;
    return quote + 1 === text.length || text[quote + 1] === delimiter ? quote + 1 : undefined;
  }
  return 'open';
}

function scan(text: string, { delimiter, quotes, padded }: Dialect, enclosing = true) {
  const row = { cells: [] as string[], open: false, strayBreak: false };
  for (let at = 0; at <= text.length; ) {
    if (padded && at > 0 && text[at] === ' ') at++;
    const quoted = quotes === 'never' ? undefined : quotedEnd(text, at, delimiter);
    row.open ||= quoted === 'open';
    const inner = typeof quoted === 'number' ? text.slice(at + 1, quoted - 1) : undefined;
    const isQuoted =
      inner !== undefined &&
      (inner.includes(delimiter) ? enclosing : quotes === 'always' || inner === '' || /["\n]/.test(inner));
    const next = text.indexOf(delimiter, at);
    const end = isQuoted ? (quoted as number) : next < 0 ? text.length : next;
    const cell = isQuoted ? inner.replaceAll('""', '"') : text.slice(at, end);
    row.strayBreak ||= !isQuoted && cell.includes('\n');
    row.cells.push(cell);
    at = end + 1;
  }
  return row;
}

export function cellsOf(text: string, dialect: Dialect): string[] {
  const { cells } = scan(text, dialect);
  if (dialect.quotes !== 'needed' || cells.length >= (dialect.width ?? 0)) return cells;
  // One cell opens a quotation, and a later one closes it.
  const plain = scan(text, dialect, false).cells;
  return plain.length === dialect.width ? plain : cells;
}

/**
 * Joins the lines of each row that has a line break inside quotes. `areRows` says whether two lines are rows of their
 * own, whatever their quotes suggest.
 */
export async function* rowsOf(
  batches: AsyncIterable<Span[]> | Iterable<Span[]>,
  dialect: Dialect,
  areRows: (first: string, later: string) => boolean,
): AsyncGenerator<Span[]> {
  let lines: Span[] = [];

  /** The row that begins with `lines[first]`, or undefined if that takes more lines to tell. */
  function rowAt(first: number, ended: boolean): Span | undefined {
    const head = lines[first]!;
    if (!head.raw.includes('"') || !scan(head.raw, dialect).open) return head;
    let { raw } = head;
    for (let count = 1; count < MOST_LINES; count++) {
      const line = lines[first + count];
      if (!line) return ended ? head : undefined;
      if (areRows(head.raw, line.raw)) break;
      raw += `\n${line.raw}`;
      if (!line.raw.includes('"')) continue;
      const { open, strayBreak } = scan(raw, dialect);
      if (!strayBreak && !open) return { raw, line: head.line, next: line.next };
      if (!open) break;
    }
    return head;
  }

  function take(ended: boolean): Span[] {
    const rows: Span[] = [];
    let at = 0;
    while (at < lines.length) {
      const row = rowAt(at, ended);
      if (!row) break;
      rows.push(row);
      at += row.next.line - row.line;
    }
    lines = lines.slice(at);
    return rows;
  }

  for await (const batch of batches) {
    lines = lines.concat(batch);
    yield take(false);
  }
  yield take(true);
}
