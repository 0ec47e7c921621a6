import { Transform, type TransformCallback } from 'node:stream';
import type { Json } from '../../core/clip.js';
import type { LooseFile } from '../../core/clip-format.js';
import { type Counts, countDropped, countWritten, noCounts } from '../../core/counts.js';
import { Rejection, RunError } from '../../core/errors.js';
import { outcomeOf } from '../../core/reasons.js';
import type { TableWriter } from '../../core/sink.js';
import { redact } from '../../io/redact.js';
import { dropRow, type Item, type Row } from '../row.js';

const MAX_DETAIL = 1000;

/** A contiguous run of one shard's rows, in memory. */
export class Part {
  readonly counts: Counts = noCounts();
  /** By folder, which for a data file is its split. */
  readonly tables = new Map<string, TableWriter>();
  /** JSON lines. */
  readonly rejects: string[] = [];
  /** Clips' own files. */
  readonly files: LooseFile[] = [];
  /** Of the rejects and the files. */
  otherBytes = 0;
  last = false;

  constructor(
    readonly shard: number,
    readonly firstRow: number,
    public cursor: Json,
    public offset: number,
  ) {}

  get bytes(): number {
    let bytes = this.otherBytes;
    for (const table of this.tables.values()) bytes += table.bytes;
    return bytes;
  }

  table(folder: string, create: () => TableWriter): TableWriter {
    if (!this.tables.has(folder)) this.tables.set(folder, create());
    return this.tables.get(folder)!;
  }

  addFiles(files: LooseFile[]): void {
    this.files.push(...files);
    // Each costs the disk a flush, so small ones count as a block.
    for (const { bytes } of files) this.otherBytes += Math.max(bytes.length, 2 ** 14);
  }

  /** The part that goes on where this one stops. */
  next(): Part {
    return new Part(this.shard, this.firstRow + this.counts.read, this.cursor, this.offset);
  }
}

export interface Cutting {
  /** Puts a row in a part, or throws a `Rejection`. */
  shelve(part: Part, row: Row): void;
  partBytes: number;
  checkpointMs: number;
  shardName(shard: number): string;
  /** The empty part with which a shard starts or resumes. */
  firstPart(shard: number): Part;
  /** Called when a row's fate is final. */
  onRow(row: Row): void;
}

/** Gathers rows into parts. A part is closed when it is full, its shard ends, a checkpoint is due, or the rows stop. */
export class PartCutter extends Transform {
  private readonly open = new Map<number, Part>();
  private readonly checkpoints: NodeJS.Timeout;

  constructor(private readonly cutting: Cutting) {
    super({ objectMode: true, highWaterMark: 1 });
    // While closed parts are still waiting for the store, cutting more would save nothing and only make them smaller.
    this.checkpoints = setInterval(() => this.readableLength === 0 && this.cutAll(), cutting.checkpointMs);
  }

  override _transform(item: Item, _: string, done: TransformCallback): void {
    const part = this.open.get(item.shard) ?? this.cutting.firstPart(item.shard);
    if ('end' in item) {
      part.last = true;
      this.open.delete(item.shard);
      done(null, part);
      return;
    }
    this.open.set(item.shard, part);
    try {
      this.add(part, item);
    } catch (error) {
      done(error as Error);
      return;
    }
    if (part.bytes >= this.cutting.partBytes) this.cut(part);
    done();
  }

  override _flush(done: TransformCallback): void {
    this.cutAll();
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    clearInterval(this.checkpoints);
    done(error);
  }

  private add(part: Part, row: Row): void {
    const split = row.clip?.split ?? 'train';
    if (!/^\w+$/.test(split)) {
      throw new RunError(`${row.id} is put in the split "${split}", but its name may have only letters, digits and _`);
    }
    try {
      this.cutting.shelve(part, row);
    } catch (error) {
      if (!(error instanceof Rejection)) throw error;
      dropRow(row, { stage: 'sink', ...error.drop });
      this.cutting.shelve(part, row);
    }
    if (row.clip) countWritten(part.counts, row.clip.duration ?? 0);
    if (row.drop) {
      const { stage, reason, detail } = row.drop;
      countDropped(part.counts, reason);
      if (outcomeOf(reason) === 'rejected') {
        const place = {
          shard: this.cutting.shardName(row.shard),
          row: part.firstRow + part.counts.read - 1,
          id: row.id,
          path: row.path,
        };
        const line = `${JSON.stringify({ ...place, stage, reason, detail: redact(detail).slice(0, MAX_DETAIL) })}\n`;
        part.rejects.push(line);
        part.otherBytes += line.length;
      }
    }
    part.cursor = row.cursor;
    part.offset = row.offset;
    this.cutting.onRow(row);
  }

  private cut(part: Part): void {
    this.open.set(part.shard, part.next());
    this.push(part);
  }

  private cutAll(): void {
    for (const part of [...this.open.values()]) if (part.counts.read > 0) this.cut(part);
  }
}
