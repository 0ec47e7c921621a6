import type { Clip, NumberArray } from '../core/clip.js';
import { UsageError } from '../core/errors.js';
import { toRows } from '../core/rows.js';

/** One column of a batch, in row-major order. `mask` has the same shape, and is 0 where `data` is padding. */
export interface Padded {
  data: NumberArray;
  mask: Uint8Array;
  shape: number[];
}

const longest = (lists: { length: number }[]) => lists.reduce((most, { length }) => Math.max(most, length), 0);

function padColumn(clips: Clip[], name: string, padding: number, minRows = 0): Padded {
  const cells = clips.map((clip) => {
    const cell = clip.columns[name] ?? (name === 'audio' ? clip.audio?.samples : undefined);
    if (typeof cell !== 'object') throw new UsageError(`collate: ${clip.id} has no list named \`${name}\``);
    return cell;
  });
  const tables = cells.map((cell) => (ArrayBuffer.isView(cell) ? [cell] : toRows(cell)));
  const rows = tables.flat();
  const [height, width] = [Math.max(minRows, longest(tables)), longest(rows)];
  const Numbers = (rows[0]?.constructor ?? Float32Array) as new (length: number) => NumberArray;
  const fits = (Type: typeof Numbers) => Type === Float32Array || new Type(1).fill(padding)[0] === padding;
  // A padding token may be past what 16-bit codes can hold.
  const Type = [Numbers, Int32Array].find(fits) ?? Float64Array;
  const data = new Type(clips.length * height * width).fill(padding);
  const mask = new Uint8Array(data.length);
  for (const [i, table] of tables.entries()) {
    for (const [j, row] of table.entries()) {
      const start = (i * height + j) * width;
      data.set(row, start);
      mask.fill(1, start, start + row.length);
    }
  }
  return { data, mask, shape: ArrayBuffer.isView(cells[0]) ? [clips.length, width] : [clips.length, height, width] };
}

/** Stacks the named columns of a batch (or `audio`), each padded at its end with the value given for it. */
export function collate<Name extends string>(clips: Clip[], padding: Record<Name, number>): Record<Name, Padded> {
  const columns = Object.entries<number>(padding).map(([name, value]) => [name, padColumn(clips, name, value)]);
  return Object.fromEntries(columns);
}

/**
 * Stacks the frames of the `csm` stage into [batch, steps, 33]: text, then audio, then padding. `steps` is the longest
 * text plus the longest audio, and `mask` is the frames' own. `padding` is 0 for Sesame's form and -1 for the script's.
 */
export function collateCsm(clips: Clip[], padding = 0): Padded {
  const masks = clips.map((clip) => toRows(clip.columns.tokens_mask));
  const most = (isText: 0 | 1) => longest(masks.map((frames) => frames.filter((frame) => frame.at(-1) === isText)));
  const steps = most(1) + most(0);
  const mask = padColumn(clips, 'tokens_mask', 0, steps).data as Uint8Array;
  return { ...padColumn(clips, 'tokens', padding, steps), mask };
}
