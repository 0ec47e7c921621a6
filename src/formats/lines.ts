import { ShardError } from '../core/errors.js';
import { LIMITS } from '../core/limits.js';

/** A place in a text file. */
export interface Mark {
  byte: number;
  /** From 1. */
  line: number;
}

/** One or more lines, without the last one's ending. */
export interface Span {
  /** A character for each byte, so that damage to the encoding costs only the row that has it. */
  raw: string;
  line: number;
  next: Mark;
}

/** The lines of `chunks`, which begin at `start`, as many at a time as have come. They end in LF, CRLF or CR. */
export async function* linesOf(name: string, chunks: AsyncIterable<Uint8Array>, start: Mark): AsyncGenerator<Span[]> {
  let { byte, line } = start;
  let rest = '';
  function take(ending: RegExp): Span[] {
    const lines: Span[] = [];
    let at = 0;
    for (let found = ending.exec(rest); found; found = ending.exec(rest)) {
      const raw = rest.slice(at, found.index);
      const marked = byte === 0 && raw.startsWith('\xef\xbb\xbf');
      byte += ending.lastIndex - at;
      at = ending.lastIndex;
      lines.push({ raw: marked ? raw.slice(3) : raw, line, next: { byte, line: ++line } });
      if (at === rest.length) break;
    }
    rest = rest.slice(at);
    return lines;
  }

  for await (const chunk of chunks) {
    const text = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length).toString('latin1');
    rest += text;
    // A CR at the very end may be half of a CRLF.
    if (/[\r\n]/.test(text)) yield take(/\r?\n|\r(?!$)/g);
    if (rest.length > LIMITS.jsonBytes) {
      throw new ShardError(`${name} line ${line} is longer than ${LIMITS.jsonBytes} bytes. Put each row on a line`);
    }
  }
  if (rest) yield take(/\r|$/g);
}
