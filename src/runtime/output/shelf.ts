import type { Column } from '../../core/sink.js';
import type { Change } from '../../core/store.js';
import type { Item, Row } from '../row.js';
import type { Part } from './parts.js';
import type { Output, PartRecord } from './records.js';
import type { Review } from './resume.js';

/** What an output holds, as far as it is committed. */
export interface Holdings {
  columns: Column[];
  shards: number;
  /** Of the present inputs, in order. */
  records: PartRecord[];
  /** Of inputs that have changed or gone, and whose clips a per-clip output keeps. Oldest first. */
  retired: PartRecord[];
}

/** Takes the rows of one attempt. */
export interface Shelver {
  /** Sees the rows before the stages do. */
  recognise?(items: AsyncIterable<Item>): AsyncIterable<Item>;
  /** Puts a row in a part, or throws a `Rejection`. It is shown dropped rows too. */
  shelve(part: Part, row: Row): void;
}

/** Files to write where they differ from what is stored, and files to remove before that. */
export interface Update {
  texts: Record<string, string>;
  remove: string[];
  /** Added ahead of `texts`. */
  add?: Change['add'];
}

/** All that differs between an output of tables and one that keeps each clip in files of its own. */
export interface Shelf {
  /** The output's format, and its parts' extension. */
  format: string;
  extension: string;
  /** Only for an output that keeps its clips when the inputs change. */
  review?(output: Output): Promise<Review>;
  /** What marks the output as incomplete, and the `orphans` that go together with the parts in `strays`. */
  withdraw(before: Output | undefined, holdings: Holdings, strays: string[]): Promise<Update & { orphans?: string[] }>;
  shelver(holdings: Holdings): Promise<Shelver>;
  /** What loaders read, and lines for the summary. */
  publish(holdings: Holdings): Promise<Update & { notes: string[] }>;
}
