// Feeds the rows of one data file to a profile.
import { type Data, DataType, type RecordBatch, Vector } from 'apache-arrow';
import { jsonLines } from '../core/json.js';
import { readArrow } from '../formats/arrow.js';
import type { ClipLine } from '../runtime/output/clip-index.js';
import { type Profile, type SampleRow, shortened } from './profile.js';

const LONGEST_CELL = 300;
const SHOWN_NUMBERS = 4;
/** What codec stages add: one list, or one for each codebook. */
const CODES = 'codes';

function shown(cell: unknown): string {
  if (typeof cell === 'number') return String(Number(cell.toFixed(2)));
  if (cell instanceof Uint8Array) return `${cell.length} bytes`;
  if (!(cell instanceof Vector)) {
    return shortened(String(cell ?? ''), LONGEST_CELL);
  }
  const inner: unknown = cell.length > 0 ? cell.get(0) : undefined;
  const [shape, list] = inner instanceof Vector ? [`${cell.length} × ${inner.length}`, inner] : [cell.length, cell];
  const start = [...list.slice(0, SHOWN_NUMBERS)].map(shown).join(' ');
  return `[${shape}] ${start}${list.length > SHOWN_NUMBERS ? ' …' : ''}`;
}

const showRow = (cells: [string, unknown][]): SampleRow =>
  Object.fromEntries(cells.map(([name, cell]) => [name, shown(cell)]));

/** Walks Arrow's offsets, which is many times faster than making a vector of each cell. */
function scanList(profile: Profile, name: string, { length: rows, valueOffsets: outer, children }: Data): void {
  const child = children[0]!;
  const nested = DataType.isList(child.type);
  const { type, values } = nested ? child.children[0]! : child;
  const isCodes = name === CODES && DataType.isInt(type);
  const inner = child.valueOffsets;
  const lengths = isCodes && nested ? undefined : profile.lengthsOf(name);
  const firstLengths = nested ? profile.lengthsOf(isCodes ? name : `${name}[0]`) : undefined;
  for (let row = 0; row < rows; row++) {
    const [from, to] = [outer[row], outer[row + 1]];
    lengths?.add(to - from);
    firstLengths?.add(to > from ? inner[from + 1] - inner[from] : 0);
    if (!isCodes) continue;
    if (!nested) profile.codebooks.add(0, values, from, to);
    else
      for (let book = from; book < to; book++) profile.codebooks.add(book - from, values, inner[book], inner[book + 1]);
  }
}

function scanBatch(profile: Profile, batch: RecordBatch): void {
  const names = batch.schema.fields.map(({ name }) => name);
  for (const [i, data] of batch.data.children.entries()) {
    if (DataType.isList(data.type) && names[i] !== 'audio') scanList(profile, names[i]!, data);
  }
  const [duration, text, speaker] = ['duration', 'text', 'speaker'].map((name) => batch.getChild(name));
  for (let row = 0; row < batch.numRows; row++) {
    profile.add({ duration: duration?.get(row), text: text?.get(row), speaker: speaker?.get(row) }, () =>
      showRow(names.map((name, i) => [name, batch.getChildAt(i)!.get(row)])),
    );
  }
}

/** The index of a per-clip output. A line without files withdraws a clip. */
function scanIndex(profile: Profile, bytes: Uint8Array): void {
  for (const { id, text, speaker, duration, split, files } of jsonLines<ClipLine>(bytes)) {
    if (files.length === 0) continue;
    const row = { id, text, speaker, duration, split };
    profile.add(row, () => showRow([...Object.entries(row), ['files', files.map(({ path }) => path).join(' ')]]));
  }
}

export async function scanFile(profile: Profile, path: string, bytes: Uint8Array): Promise<void> {
  if (path.endsWith('.jsonl')) return scanIndex(profile, bytes);
  const stream = path.endsWith('.parquet') ? (await import('parquet-wasm')).readParquet(bytes).intoIPCStream() : bytes;
  for (const batch of readArrow(stream).batches) scanBatch(profile, batch);
}
