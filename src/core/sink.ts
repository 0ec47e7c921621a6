import type { Value } from './clip.js';
import type { Component } from './component.js';
import type { Context } from './context.js';
import type { ColumnType } from './layout.js';
import type { Store } from './store.js';

export interface Column extends ColumnType {
  name: string;
}

/** Collects the rows of one data file. */
export interface TableWriter {
  /** Takes one cell per column. */
  add(cells: Value[]): void;
  readonly rows: number;
  /** About how much memory the rows take. */
  readonly bytes: number;
  finish(): Promise<Uint8Array>;
}

export interface DataFile {
  path: string;
  split: string;
  rows: number;
  bytes: number;
  sha256: string;
}

export interface TableFormat {
  /** Also the files' extension. */
  name: string;
  writer(columns: Column[]): TableWriter;
  countRows(file: Uint8Array): Promise<number>;
  /** The files, besides the card, that loaders need for a complete dataset. The last one makes it visible. */
  index(files: DataFile[]): Record<string, string>;
}

export interface Sink {
  store: Store;
  format: TableFormat;
}

export type FieldType = 'string' | 'int' | 'float' | 'bool';

export interface SinkOptions {
  /** Names, or `{name: type}` for a metadata field whose type is declared. */
  columns?: (string | Record<string, FieldType>)[];
  partMegabytes?: number;
}

export interface SinkSpec<Options extends SinkOptions = SinkOptions> extends Component<Options> {
  /** Touches nothing yet. */
  open(options: Options, context: Context): Promise<Sink>;
}

export const defineSink = <Options extends SinkOptions>(spec: SinkSpec<Options>): SinkSpec<Options> => spec;
