import { Compression, readParquet, Table, WriterPropertiesBuilder, writeParquet } from 'parquet-wasm';
import { Piscina } from 'piscina';

/** Worker entry: turns an Arrow IPC stream into a zstd parquet file. */
export default function arrowToParquet({ stream, groupRows }: { stream: Uint8Array; groupRows: number }): unknown {
  const properties = new WriterPropertiesBuilder().setCompression(Compression.ZSTD).setMaxRowGroupSize(groupRows);
  // The file is built in one call, because the streaming writer swallows input errors and leaves a shorter file.
  return Piscina.move(writeParquet(Table.fromIPCStream(stream), properties.build()));
}

/** Worker entry: turns a parquet file into an Arrow IPC stream. */
export function parquetToArrow(file: Uint8Array): unknown {
  return Piscina.move(readParquet(file).intoIPCStream());
}
