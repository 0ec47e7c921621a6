import * as arrow from 'apache-arrow';
import type { Matrix, NumberArray, Value } from '../core/clip.js';
import { free } from '../core/free.js';
import type { ColumnType, DataType } from '../core/layout.js';
import type { Column, TableWriter } from '../core/sink.js';

const BATCH_ROWS = 1000;
const BATCH_BYTES = 2 ** 22;

const SCALARS: Record<DataType, arrow.DataType> = {
  string: new arrow.Utf8(),
  binary: new arrow.Binary(),
  bool: new arrow.Bool(),
  int8: new arrow.Int8(),
  int16: new arrow.Int16(),
  int32: new arrow.Int32(),
  int64: new arrow.Int64(),
  float32: new arrow.Float32(),
  float64: new arrow.Float64(),
};

const listOf = (item: arrow.DataType) => new arrow.List(new arrow.Field('item', item, true));

function typeOf({ dtype, rank }: ColumnType): arrow.DataType {
  return rank === 0 ? SCALARS[dtype] : listOf(rank === 1 ? SCALARS[dtype] : listOf(SCALARS[dtype]));
}

/** Groups `child` into lists of the given lengths. */
function nest(child: arrow.Data, lengths: number[]): arrow.Data {
  const valueOffsets = new Int32Array(lengths.length + 1);
  for (const [i, length] of lengths.entries()) valueOffsets[i + 1] = valueOffsets[i]! + length;
  return arrow.makeData({ type: listOf(child.type), length: lengths.length, valueOffsets, child });
}

function concatenate(dtype: DataType, arrays: NumberArray[]): arrow.Data {
  const type = SCALARS[dtype === 'bool' ? 'int8' : dtype] as arrow.Float64;
  const data = new type.ArrayType(arrays.reduce((sum, array) => sum + array.length, 0));
  let length = 0;
  for (const array of arrays) {
    data.set(array, length);
    length += array.length;
  }
  if (dtype === 'bool') return arrow.makeData({ type: new arrow.Bool(), length, data: arrow.util.packBools(data) });
  return arrow.makeData({ type, length, data });
}

const lengthsOf = (lists: { length: number }[]) => lists.map((list) => list.length);

/** Lists are assembled from whole arrays: Arrow's builders take one number at a time and are ten times slower. */
function columnData({ dtype, rank }: ColumnType, cells: Value[]): arrow.Data {
  if (rank === 0) return arrow.vectorFromArray(cells, SCALARS[dtype]).data[0]!;
  if (rank === 1) return nest(concatenate(dtype, cells as NumberArray[]), lengthsOf(cells as NumberArray[]));
  const tables = cells as (NumberArray[] | Matrix)[];
  const widths = tables.map((cell) =>
    Array.isArray(cell) ? lengthsOf(cell) : new Array<number>(cell.data.length / cell.width).fill(cell.width),
  );
  const arrays = tables.flatMap((cell) => (Array.isArray(cell) ? cell : [cell.data]));
  return nest(nest(concatenate(dtype, arrays), widths.flat()), lengthsOf(widths));
}

function sizeOf(cell: Value): number {
  if (typeof cell === 'string') return Buffer.byteLength(cell) + 4;
  if (cell === null || typeof cell !== 'object') return 8;
  if (Array.isArray(cell)) return cell.reduce((sum, row) => sum + row.byteLength + 4, 4);
  return ('data' in cell ? cell.data : cell).byteLength + 4;
}

/** Writes rows as an Arrow IPC stream, the form that Hugging Face `datasets` stores. */
export class ArrowWriter implements TableWriter {
  rows = 0;
  bytes = 0;
  private readonly schema: arrow.Schema;
  private readonly stream = new arrow.RecordBatchStreamWriter();
  private pending: Value[][] = [];
  private readonly spent: Float32Array[] = [];
  private packedBytes = 0;
  /** The lists' values, which `stream` holds until it is joined. */
  private readonly packed: NumberArray[] = [];

  constructor(private readonly columns: Column[]) {
    this.schema = new arrow.Schema(columns.map((column) => new arrow.Field(column.name, typeOf(column), true)));
  }

  add(cells: Value[], spent?: Float32Array): void {
    if (spent) this.spent.push(spent);
    this.pending.push(cells);
    this.rows++;
    for (const cell of cells) this.bytes += sizeOf(cell);
    if (this.pending.length >= BATCH_ROWS || this.bytes - this.packedBytes >= BATCH_BYTES) this.pack();
  }

  async finish(): Promise<Uint8Array> {
    if (this.pending.length > 0) this.pack();
    const file = this.stream.finish().toUint8Array(true);
    free(this.packed.splice(0));
    return file;
  }

  private pack(): void {
    const children = this.columns.map((column, i) =>
      columnData(
        column,
        this.pending.map((row) => row[i] ?? null),
      ),
    );
    this.packed.push(
      ...children.flatMap(({ children: [inner] }) => (inner ? (inner.children[0] ?? inner).values : [])),
    );
    const data = arrow.makeData({ type: new arrow.Struct(this.schema.fields), length: this.pending.length, children });
    this.stream.write(new arrow.RecordBatch(this.schema, data));
    this.pending = [];
    free(this.spent.splice(0));
    this.packedBytes = this.bytes;
  }
}

export const readArrow = (bytes: Uint8Array): arrow.Table => arrow.tableFromIPC(bytes);
