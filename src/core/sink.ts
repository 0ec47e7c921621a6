import type { Value } from './clip.js';
import type { ClipFormat } from './clip-format.js';
import type { Component } from './component.js';
import type { Context } from './context.js';
import type { ColumnType, Layout } from './layout.js';
import type { Store } from './store.js';

export interface Column extends ColumnType {
  name: string;
}

/** Collects the rows of one data file. */
export interface TableWriter {
  /** Takes one cell per column. It may free `spent` once it has copied them. */
  add(cells: Value[], spent?: Float32Array): void;
  readonly rows: number;
  /** About how much memory the rows take. */
  readonly bytes: number;
  /** The file, in a buffer of its own, which is freed once it is stored. */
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

export interface TableSink {
  store: Store;
  format: TableFormat;
}

export interface ClipSink {
  store: Store;
  clips: ClipFormat<unknown>;
  /** Make every clip again, rather than keep those that the output has. */
  overwrite: boolean;
}

export type Sink = TableSink | ClipSink;

export type FieldType = 'string' | 'int' | 'float' | 'bool';

export interface SinkOptions {
  /** Names, or `{name: type}` for a metadata field whose type is declared. */
  columns?: (string | Record<string, FieldType>)[] | undefined;
  partMegabytes?: number | undefined;
}

export interface SinkSpec<Options extends SinkOptions = SinkOptions, Input = unknown>
  extends Component<Options, Input> {
  /** For a sink that is not a table: the columns that it reads, as in `columns`. Throws an `OptionError` if one is missing. */
  needs?(options: Options, layout: Layout): NonNullable<SinkOptions['columns']>;
  /** Touches nothing yet. */
  open(options: Options, context: Context, layout: Layout): Promise<Sink>;
}

export const defineSink = <Options extends SinkOptions, Input>(
  spec: SinkSpec<Options, Input>,
): SinkSpec<Options, Input> => spec;
