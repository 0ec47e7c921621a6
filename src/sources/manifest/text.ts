import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { messageOf, RunError, ShardError } from '../../core/errors.js';
import type { InputFile } from '../../io/inputs/inputs.js';

/** A manifest as UTF-8. Its size is null where a place in it can be reached only by reading from the start. */
export type Text = Pick<InputFile, 'name' | 'size' | 'stream'>;

async function* recoded(chunks: AsyncIterable<Uint8Array>, encoding: string): AsyncGenerator<Uint8Array> {
  const decoder = new TextDecoder(encoding, { fatal: true });
  for await (const chunk of chunks) yield Buffer.from(decoder.decode(chunk, { stream: true }));
  yield Buffer.from(decoder.decode());
}

export function textOf(file: InputFile, encoding = 'utf-8'): Text {
  const zipped = /\.gz$/i.test(file.name);
  const foreign = new TextDecoder(encoding).encoding !== 'utf-8';
  if (!zipped && !foreign) return file;
  return {
    name: file.name,
    size: null,
    async *stream(offset, signal) {
      let chunks = file.stream(0, signal);
      if (zipped) chunks = pipeline(Readable.from(chunks, { objectMode: false }), createGunzip(), () => {});
      let at = 0;
      try {
        for await (const chunk of foreign ? recoded(chunks, encoding) : chunks) {
          if (at + chunk.length > offset) yield chunk.subarray(Math.max(0, offset - at));
          at += chunk.length;
        }
      } catch (error) {
        if (error instanceof RunError || signal.aborted) throw error;
        throw new ShardError(`${file.name} cannot be read: ${messageOf(error)}`);
      }
    },
  };
}
