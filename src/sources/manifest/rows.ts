import { Rejection } from '../../core/errors.js';
import { isMap } from '../../core/json.js';
import { cellsOf } from '../../formats/delimited.js';
import type { Span } from '../../formats/lines.js';
import { namesFor, type Row, type Selection } from '../common/fields.js';
import { decodeText, parseJson } from '../common/metadata.js';
import type { Table } from './columns.js';
import { bytesOf } from './form.js';
import { type Namer, USUAL } from './names.js';

/** Undefined for a line that is no row. Throws a `Rejection` for one that cannot be read. */
export type RowReader = (span: Span, where: string) => Pick<Row, 'values' | 'names' | 'spelled'> | undefined;

const DECIMAL_COMMA = /^-?(\d+|\d{1,3}(\.\d{3})+),\d+(e[-+]?\d+)?$/i;
/** A thousand, or one. */
const EITHER = /^-?[1-9]\d{0,2},\d{3}$/;

const textOf = (span: Span, where: string) =>
  decodeText(bytesOf(span), where, "Save it as UTF-8, or name the file's `encoding`");

export function jsonRows(namer: Namer): RowReader {
  function renamed(object: Record<string, unknown>): Record<string, unknown> {
    const others = Object.entries(object).flatMap(([key, value]) => {
      const name = namer(key);
      return name === undefined || name === key ? [] : [[name, value]];
    });
    return others.length > 0 ? { ...Object.fromEntries(others), ...object } : object;
  }
  return (span, where) => {
    const text = textOf(span, where);
    if (text.trim() === '') return undefined;
    const { value, spelled } = parseJson(text, where);
    if (!isMap(value)) throw new Rejection('bad_metadata', `${where} is not a JSON object`);
    return {
      values: renamed(value),
      names: () => Object.keys(value),
      spelled: () => renamed(spelled() as typeof value),
    };
  };
}

export function tableRows({ dialect, names, header, span: width, loose }: Table, { fields }: Selection): RowReader {
  const { delimiter } = dialect;
  const texts = namesFor('text', fields, USUAL);
  const afterText = 1 + names.findIndex((name) => texts.includes(name));
  const verbatim = (['id', 'audio', 'speaker'] as const).flatMap((role) => namesFor(role, fields, USUAL));

  function cellValue(name: string, cell: string): string | null {
    if (texts.includes(name)) return cell;
    const value = cell.trim();
    if (!DECIMAL_COMMA.test(value) || verbatim.includes(name)) return value || null;
    return delimiter !== ';' && EITHER.test(value) ? value : value.replaceAll('.', '').replace(',', '.');
  }

  /** A delimiter in the transcript pushes the rest of it into the next column, which shows even if the last is empty. */
  const isShifted = (cells: string[]) =>
    cells.length > (header ?? names).length && afterText > 0 && /^ +\S/.test(cells[afterText] ?? '');

  /** All that follows the first cell, with its quotes. */
  function restOf(line: string, cells: string[]): string {
    const bare = cellsOf(line, { ...dialect, quotes: 'never' });
    return (bare[0] === cells[0] ? bare : cells).slice(1).join(dialect.padded ? `${delimiter} ` : delimiter);
  }

  return (span, where) => {
    const line = textOf(span, where);
    const cells = cellsOf(line, dialect);
    const used = 1 + cells.findLastIndex((cell) => cell.trim() !== '');
    // Files that were joined have their header again.
    if (used === 0 || header?.every((cell, index) => cell === cells[index])) return undefined;
    if (!loose && (used > names.length || isShifted(cells))) {
      if (width !== 2 || afterText !== 2) {
        throw new Rejection(
          'bad_metadata',
          `${where} has ${used > names.length ? used : cells.length} cells, not ${names.length}. Name every column ` +
            `in use, put double quotes around a cell that has ${JSON.stringify(delimiter)} in it, and double the quotes inside`,
        );
      }
      cells[1] = restOf(line, cells);
    }
    const present = names.slice(0, cells.length);
    const values = Object.fromEntries(present.map((name, index) => [name, cellValue(name, cells[index]!)]));
    return { values, names: () => present };
  };
}
