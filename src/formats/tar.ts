import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { extract, type Header } from 'tar-stream';
import { codeOf, messageOf, ShardError } from '../core/errors.js';

const BLOCK = 512;
const TRAILER = 2 * BLOCK;
/** Writers pad a tar to a record of at most a few MiB. More zeros are a download that was never filled in. */
const MAX_PADDING = 8 * 2 ** 20;
const OTHER_SOURCES =
  'Check that `files` names tar shards. A spreadsheet needs the source `manifest`, and loose recordings `folder`';

export interface TarMember {
  name: string;
  type: 'file' | 'link' | 'symlink' | 'other';
  /** What a link points to. */
  target?: string;
  /** Where its content starts, in the uncompressed tar. */
  offset: number;
  size: number;
  /** The content, in a buffer of its own, if it was asked for. */
  data?: Uint8Array;
}

/** Where the next member's headers start. */
export const endOf = ({ offset, size }: TarMember): number => offset + Math.ceil(size / BLOCK) * BLOCK;

function memberOf(header: Header, start: number): TarMember {
  const { name, type, size, byteOffset } = header as Header & { byteOffset: number };
  const offset = start + byteOffset;
  if (type === 'directory') return { name, type: 'other', offset, size: 0 };
  if (type === 'link' || type === 'symlink') return { name, type, offset, size, target: header.linkname ?? '' };
  return { name, type: type === 'file' || type === 'contiguous-file' ? 'file' : 'other', offset, size };
}

/** One pass over a tar or tar.gz. */
export class TarReader {
  /** Known once the first member has come. */
  compressed = false;
  /** How far into the file, as it is stored, the pass has come. */
  position: number;

  /** `bytes` begin at `start`, which is 0 or the end of a member of an uncompressed tar. */
  constructor(
    private readonly name: string,
    private readonly bytes: AsyncIterable<Uint8Array>,
    private readonly start: number,
  ) {
    this.position = start;
  }

  /** Every member, with the content of those that are `wanted`. Ends only if the tar is whole. */
  async *members(wanted: (member: TarMember) => boolean): AsyncGenerator<TarMember, void> {
    // Without a buffer of its own, the parser signals 'drain' after each chunk.
    const parser = extract({ highWaterMark: 0, allowUnknownFormat: true } as Parameters<typeof extract>[0]);
    const ready: TarMember[] = [];
    let end = this.start;
    let failure: Error | undefined;
    let wake = () => {};
    parser.on('drain', () => wake());
    parser.on('error', (error) => {
      failure = error;
      wake();
    });
    parser.on('entry', (header, content, next) => {
      // tar-stream lets a malformed size through as null, and would then wait for ever.
      if (!Number.isSafeInteger(header.size)) return next(new Error('invalid size'));
      const member = memberOf(header, this.start);
      end = endOf(member);
      if (wanted(member)) member.data = new Uint8Array(member.size);
      if (member.size === 0) {
        ready.push(member);
        return next();
      }
      let filled = 0;
      content.on('end', next).on('data', (chunk) => {
        member.data?.set(chunk as Uint8Array, filled);
        filled += (chunk as Uint8Array).length;
        if (filled === member.size) ready.push(member);
      });
    });

    let total = this.start;
    // How many zeros end what has come after the last member.
    let zeros = 0;
    for await (const chunk of this.uncompressed()) {
      await new Promise<void>((resolve) => {
        wake = resolve;
        parser.write(chunk);
      });
      const tail = chunk.subarray(Math.max(0, end - total));
      const last = tail.findLastIndex((byte) => byte !== 0);
      zeros = (last < 0 && end <= total ? zeros : 0) + tail.length - 1 - last;
      total += chunk.length;
      for (let member = ready.shift(); member; member = ready.shift()) yield member;
      if (failure && end === 0) throw this.error(`is not a tar or tar.gz file. ${OTHER_SOURCES}`);
      if (failure) throw this.damaged(`is damaged after byte ${end}: it has no valid tar header there`);
    }

    // tar-stream takes a tar that stops between two members for a whole one.
    if (total === 0) throw this.damaged('is empty');
    if (total < BLOCK) throw this.error(`is not a tar, or is cut short: it has only ${total} bytes. ${OTHER_SOURCES}`);
    if (zeros < TRAILER) throw this.damaged(`is cut short: the tar stops after ${total} bytes, before its end mark`);
    if (zeros > MAX_PADDING) throw this.damaged(`is cut short: its last ${zeros} bytes are all zero`);
  }

  private async *uncompressed(): AsyncGenerator<Uint8Array> {
    const stored = this.stored();
    try {
      let head: Uint8Array = new Uint8Array(0);
      while (head.length < 2) {
        const next = await stored.next();
        if (next.done) break;
        head = Buffer.concat([head, next.value]);
      }
      this.compressed = this.start === 0 && head[0] === 0x1f && head[1] === 0x8b;
      const whole = (async function* () {
        if (head.length > 0) yield head;
        yield* stored;
      })();
      yield* this.compressed ? this.gunzip(whole) : whole;
    } finally {
      // Not awaited: gunzip reads ahead, and that read may be waiting for the network.
      stored.return().catch(() => {});
    }
  }

  private async *stored(): AsyncGenerator<Uint8Array, void> {
    for await (const chunk of this.bytes) {
      this.position += chunk.length;
      if (chunk.length > 0) yield chunk;
    }
  }

  private async *gunzip(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    try {
      yield* pipeline(Readable.from(bytes, { objectMode: false }), createGunzip({ chunkSize: 2 ** 18 }), () => {});
    } catch (error) {
      const code = codeOf(error);
      if (!code.startsWith('Z_')) throw error;
      throw this.damaged(`is ${code === 'Z_BUF_ERROR' ? 'cut short' : 'damaged'} (gzip: ${messageOf(error)})`);
    }
  }

  private error(problem: string): ShardError {
    return new ShardError(`${this.name} ${problem}`);
  }

  private damaged(problem: string): ShardError {
    return this.error(`${problem}. Copy or pack it again`);
  }
}
