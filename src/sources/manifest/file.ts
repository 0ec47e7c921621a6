import type { Shard } from '../../core/source.js';
import { rowsOf } from '../../formats/delimited.js';
import { linesOf, type Mark, type Span } from '../../formats/lines.js';
import type { InputFile } from '../../io/inputs/inputs.js';
import { type Form, rowTest } from './form.js';
import type { Text } from './text.js';

/** One manifest. Its shards are equal stretches of bytes, and each has the rows that begin in it. */
export class ManifestFile {
  readonly shards: Shard[];
  private readonly starts: Promise<Mark>[];

  constructor(
    readonly file: InputFile,
    private readonly text: Text,
    readonly form: Form,
    private readonly shardBytes: number,
  ) {
    const { name, size, version } = file;
    const count = Math.max(1, Math.round((text.size ?? 0) / shardBytes));
    this.shards = Array.from({ length: count }, (_, part) => ({
      name: count > 1 ? `${name}#${part}` : name,
      size: size === null ? null : Math.min(size, this.endOf(part, count)) - part * shardBytes,
      version,
    }));
    this.starts = [Promise.resolve(form.start)];
  }

  /** The rows of a shard, from `from` if that is given. */
  async *rows(part: number, from: Mark | undefined, signal: AbortSignal): AsyncGenerator<Span[]> {
    const start = from ?? (await this.startOf(part, signal));
    const end = this.endOf(part, this.shards.length);
    if (start.byte >= end) return;
    const { table } = this.form;
    const lines = linesOf(this.text.name, this.text.stream(start.byte, signal), start);
    for await (const rows of table ? rowsOf(lines, table.dialect, rowTest(table)) : lines) {
      const last = rows.findIndex(({ next }) => next.byte >= end);
      yield last < 0 ? rows : rows.slice(0, last + 1);
      if (last >= 0) return;
    }
  }

  /** How much of a shard lies before `mark`, where that can be told. */
  progress(part: number, mark: Mark): number {
    return this.text.size === null ? 0 : Math.min(this.shards[part]!.size!, mark.byte - part * this.shardBytes);
  }

  private endOf(part: number, count: number): number {
    return part === count - 1 ? Infinity : (part + 1) * this.shardBytes;
  }

  /** Only the rows before it tell whether a line is inside quotes. They are passed over once, for all shards. */
  private async startOf(part: number, signal: AbortSignal): Promise<Mark> {
    for (let known = 0; known < part; known++) {
      let mark = await this.starts[known]!;
      this.starts[known + 1] ??= (async () => {
        try {
          for await (const rows of this.rows(known, mark, signal)) mark = rows.at(-1)?.next ?? mark;
          return mark;
        } catch (error) {
          this.starts.length = known + 1;
          throw error;
        }
      })();
      await this.starts[known + 1];
    }
    return this.starts[part]!;
  }
}
