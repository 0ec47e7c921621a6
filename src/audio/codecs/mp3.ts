import { MPEGDecoder } from 'mpg123-decoder';
import type { Audio } from '../../core/clip.js';
import { undecodable } from './bytes.js';
import { Mono } from './mono.js';
import type { Mp3Stream } from './mp3-frames.js';
import { allocate, type Memory, wasmCodec } from './wasm.js';

interface Mpg123 extends Memory {
  mpeg_frame_decoder_create(decoder: number, gapless: number): number;
  mpeg_decoder_feed(decoder: number, input: number, bytes: number): number;
  mpeg_decoder_read(decoder: number, out: number, size: number, count: number, rate: number, error: number): number;
}

const NEED_MORE = -10;
const NEW_FORMAT = -11;
const INPUT_BYTES = 2 ** 14;
const OUTPUT_SAMPLES = 2889 * 16 * 2;

const withMpg123 = wasmCodec<Mpg123>('mp3', () => new MPEGDecoder());

/** Decodes the frames that `scanMp3` found. */
export function decodeMp3(bytes: Buffer, stream: Mp3Stream, channel: number | undefined): Promise<Audio> {
  const mono = new Mono(stream, channel, stream.skip);
  return withMpg123((wasm) => {
    const input = new Uint8Array(wasm.HEAP, allocate(wasm, INPUT_BYTES), INPUT_BYTES);
    const output = new Float32Array(wasm.HEAP, allocate(wasm, 4 * OUTPUT_SAMPLES), OUTPUT_SAMPLES);
    // The decoder's handle, then the three results of a read: its sample count, the rate and an error text.
    const cells = new Uint32Array(wasm.HEAP, allocate(wasm, 16), 4);
    const cell = (index: number) => cells.byteOffset + 4 * index;
    wasm.mpeg_frame_decoder_create(cell(0), 0);
    const decoder = cells[0]!;

    for (const [start, end] of stream.runs) {
      for (let at = start; at < end; at += INPUT_BYTES) {
        const size = bytes.copy(input, 0, at, Math.min(end, at + INPUT_BYTES));
        let status = wasm.mpeg_decoder_feed(decoder, input.byteOffset, size);
        while (status === 0 || status === NEW_FORMAT) {
          cells[1] = 0;
          status = wasm.mpeg_decoder_read(decoder, output.byteOffset, OUTPUT_SAMPLES, cell(1), cell(2), cell(3));
          const count = cells[1]!;
          mono.write(count, (index) => output.subarray(index * count));
        }
        if (status !== NEED_MORE) throw undecodable(`the mp3 file is damaged after byte ${at} (mpg123: ${status})`);
      }
    }
    return mono.finish();
  });
}
