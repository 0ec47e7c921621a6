import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { Binary, Table, tableToIPC, Utf8, vectorFromArray } from 'apache-arrow';
import { Table as WasmTable, WriterPropertiesBuilder, writeParquet } from 'parquet-wasm';
import { pack } from 'tar-stream';

/** A row of a test shard. Every field but `audio` and `extension` is metadata: `text`, `speaker` and so on. */
export interface Row {
  id: string;
  /** An audio file's bytes. Without them, the row has no audio. */
  audio?: Uint8Array;
  /** Of the audio's name in a tar; `wav` by default. */
  extension?: string;
  [field: string]: unknown;
}

export type TarFile = [name: string, content: Uint8Array | string];

/** A tar of exactly these files, in this order. */
export function tarOfFiles(files: Iterable<TarFile>): Promise<Buffer> {
  const tar = pack();
  for (const [name, content] of files) tar.entry({ name, mtime: new Date(0) }, content);
  tar.finalize();
  return buffer(tar as AsyncIterable<Uint8Array>);
}

/** A row as Emilia packs it: `<id>.json`, then the audio. */
export function filesOfRow({ audio, extension = 'wav', ...metadata }: Row): TarFile[] {
  const json: TarFile = [`${metadata.id}.json`, JSON.stringify(metadata)];
  return audio ? [json, [`${metadata.id}.${extension}`, audio]] : [json];
}

export const tarOf = (rows: Row[]): Promise<Buffer> => tarOfFiles(rows.flatMap(filesOfRow));

/** A parquet file with a binary `audio` column and one column for each metadata field. */
export function parquetOf(rows: Row[], rowsPerGroup = 100): Buffer {
  const names = new Set(['id', 'audio', ...rows.flatMap(Object.keys)]);
  names.delete('extension');
  const columns = [...names].map((name) => {
    const values = rows.map((row) => row[name] ?? null);
    if (name === 'audio') return [name, vectorFromArray(values, new Binary())];
    const isText = values.every((value) => value === null || typeof value === 'string');
    return [name, isText ? vectorFromArray(values, new Utf8()) : vectorFromArray(values)];
  });
  const table = WasmTable.fromIPCStream(tableToIPC(new Table(Object.fromEntries(columns)), 'stream'));
  const properties = new WriterPropertiesBuilder().setMaxRowGroupSize(rowsPerGroup).setDictionaryEnabled(false);
  return Buffer.from(writeParquet(table, properties.build()));
}

/** Writes the rows in the format that `path` ends in (`.tar`, `.tar.gz` or `.parquet`), and returns `path`. */
export async function writeShard(path: string, rows: Row[], rowsPerGroup?: number): Promise<string> {
  const bytes = path.endsWith('.parquet') ? parquetOf(rows, rowsPerGroup) : await tarOf(rows);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, path.endsWith('.gz') ? gzipSync(bytes) : bytes);
  return path;
}
