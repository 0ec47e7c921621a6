import { DataType, tableFromIPC, type Vector } from 'apache-arrow';
import { ParquetFile, type RecordBatch } from 'parquet-wasm';
import { free } from '../core/free.js';
import { LIMITS } from '../core/limits.js';

const BATCH_BYTES = 2 * 2 ** 20;
const BATCH_ROWS = 64;
/** Two magic numbers and the footer's length. */
const MIN_FILE_BYTES = 12;

export interface RowGroup {
  index: number;
  /** The number of its first row in the file. */
  first: number;
  rows: number;
  /** Of the chosen columns, uncompressed. */
  bytes: number;
}

const isWithin = (path: string, parent: string): boolean => path === parent || path.startsWith(`${parent}.`);

const narrow = (value: bigint): number | bigint => (Number.isSafeInteger(Number(value)) ? Number(value) : value);

/** An Arrow value as plain data that shares no memory with its batch. Integers past 2^53 stay bigints. */
function plain(value: unknown, type: DataType): unknown {
  if (value === null || value === undefined) return null;
  if (typeof value === 'bigint') return narrow(value);
  if (typeof value !== 'object') return value;
  if (value instanceof Uint8Array) return new Uint8Array(value);
  if (DataType.isDictionary(type)) return plain(value, type.dictionary);
  if (DataType.isDecimal(type))
    return type.scale === 0 ? narrow(BigInt(`${value}`)) : Number(`${value}e${-type.scale}`);
  if (DataType.isStruct(type) || DataType.isMap(type)) {
    const typeAt = (index: number) => (DataType.isMap(type) ? type.valueType : type.children[index]!.type);
    const pairs = [...(value as Iterable<[unknown, unknown]>)];
    return Object.fromEntries(pairs.map(([key, item], index) => [key, plain(item, typeAt(index))]));
  }
  return Array.from(value as Vector, (item) => plain(item, type.children?.[0]?.type ?? type));
}

/** Takes a wasm object's data and frees the object, which the garbage collector would do too late. */
function take<Handle extends { free(): void }, Data>(handle: Handle, read: (handle: Handle) => Data): Data {
  const data = read(handle);
  handle.free();
  return data;
}

/**
 * A parquet file read by byte ranges. Bad input can make wasm panic, which is an uncaught exception,
 * so this belongs in a worker thread that is not used again after an error.
 */
export class ParquetReader {
  readonly rows: number;
  /** The dotted path of every leaf column. */
  readonly columns: string[];
  private readonly layout: { rows: number; chunks: { path: string; bytes: number }[] }[];

  private constructor(
    private readonly file: ParquetFile,
    readonly size: number,
  ) {
    this.layout = take(file.metadata(), (metadata) => metadata.rowGroups()).map((handle) =>
      take(handle, (group) => ({
        rows: group.numRows(),
        chunks: group.columns().map((column) =>
          take(column, (chunk) => ({
            path: chunk.columnPath().join('.'),
            bytes: Math.max(chunk.uncompressedSize(), chunk.compressedSize()),
          })),
        ),
      })),
    );
    this.rows = this.layout.reduce((sum, group) => sum + group.rows, 0);
    this.columns = this.layout[0]?.chunks.map((chunk) => chunk.path) ?? [];
    const stated = take(file.metadata(), (metadata) => take(metadata.fileMetadata(), (each) => each.numRows()));
    if (stated !== this.rows) throw new Error(`its footer counts ${stated} rows, its row groups ${this.rows}`);
  }

  static async open(size: number, range: (start: number, end: number) => Promise<ArrayBuffer>): Promise<ParquetReader> {
    if (size < MIN_FILE_BYTES) throw new Error(`it has only ${size} bytes`);
    const slice = (start: number, end: number) => ({
      arrayBuffer: () => {
        // Neighbouring columns are fetched together with what lies between them, hence the margin.
        if (start >= 0 && start < end && end <= size && end - start <= 2 * LIMITS.rowGroupBytes)
          return range(start, end);
        throw new Error(`its footer points at bytes ${start} to ${end} of ${size}`);
      },
    });
    return new ParquetReader(await ParquetFile.fromFile({ size, slice } as unknown as Blob), size);
  }

  /** The leaf columns needed for the value at a dotted path, which may lead into a list or a map. */
  columnsAt(path: string): string[] {
    return this.columns.filter((column) => {
      const collection = /^(.+?)\.(list|key_value)\./.exec(column)?.[1];
      return isWithin(column, path) || (collection !== undefined && isWithin(path, collection));
    });
  }

  groups(columns: string[]): RowGroup[] {
    let end = 0;
    return this.layout.map(({ rows, chunks }, index) => {
      end += rows;
      const bytes = chunks.reduce((sum, chunk) => sum + (columns.includes(chunk.path) ? chunk.bytes : 0), 0);
      return { index, first: end - rows, rows, bytes };
    });
  }

  /** The rows of a group after its first `skip`, in small batches, with only these leaf columns. */
  async *read(group: RowGroup, columns: string[], skip: number): AsyncGenerator<Record<string, unknown>[]> {
    const batchSize = Math.max(1, Math.min(BATCH_ROWS, Math.floor((group.rows * BATCH_BYTES) / (group.bytes + 1))));
    const stream = await this.file.stream({ rowGroups: [group.index], columns, batchSize });
    let seen = 0;
    for await (const batch of stream as AsyncIterable<RecordBatch>) {
      const from = Math.max(0, skip - seen);
      const rows = batch.numRows;
      seen += rows;
      if (seen > group.rows) break;
      if (from >= rows) {
        batch.free();
        continue;
      }
      const ipc = batch.intoIPCStream();
      const table = tableFromIPC(ipc);
      const vectors = table.schema.fields.map(({ name }, index) => [name, table.getChildAt(index)!] as const);
      const values = Array.from({ length: rows - from }, (_, row) =>
        Object.fromEntries(vectors.map(([name, vector]) => [name, plain(vector.get(from + row), vector.type)])),
      );
      free([ipc]);
      yield values;
    }
    if (seen !== group.rows) throw new Error(`row group ${group.index} does not hold the ${group.rows} rows it states`);
  }

  close(): void {
    this.file.free();
  }
}
