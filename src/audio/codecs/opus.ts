import { OpusDecoder } from 'opus-decoder';
import { undecodable } from './bytes.js';
import { checkLimits } from './mono.js';
import type { OggCodec } from './ogg.js';
import { allocate, type Memory, wasmCodec } from './wasm.js';

interface Libopus extends Memory {
  opus_frame_decoder_create(
    rate: number,
    channels: number,
    streams: number,
    coupledStreams: number,
    mapping: number,
    preSkip: number,
    forceStereo: number,
  ): number;
  opus_frame_decode_float_deinterleaved(decoder: number, input: number, bytes: number, output: number): number;
}

const GRANULE_RATE = 48000;
const LOWER_RATES = [8000, 12000, 16000, 24000];
const LONGEST_PACKET = 5760;
const INPUT_BYTES = 2 ** 17;

const withLibopus = wasmCodec<Libopus>('Opus', () => new OpusDecoder());

/** The identification header of RFC 7845. */
function readHead(head: Buffer) {
  const channels = head[9] ?? 0;
  const mapped = head[18] !== 0;
  if (head.length < (mapped ? 21 + channels : 19)) throw undecodable('the Opus header is too short');
  const streams = mapped ? head[19]! : 1;
  const coupled = mapped ? head[20]! : channels - 1;
  const mapping = mapped ? head.subarray(21, 21 + channels) : Uint8Array.of(0, 1);
  const routed = mapping.subarray(0, channels).every((source) => source === 255 || source < streams + coupled);
  if (streams === 0 || coupled > streams || streams + coupled > 255 || !routed) {
    throw undecodable('the Opus header has an impossible channel mapping');
  }
  // Opus has no rate of its own. Like soundfile, take the lowest that keeps all of the original recording.
  const rate = LOWER_RATES.find((lower) => lower >= head.readUInt32LE(12)) ?? GRANULE_RATE;
  const gain = 10 ** (head.readInt16LE(16) / (20 * 256));
  return { rate, channels, streams, coupled, mapping, gain, preSkip: head.readUInt16LE(10) };
}

export const withOpus: OggCodec = (nextHeader, use) => {
  const { rate, channels, streams, coupled, mapping, gain, preSkip } = readHead(nextHeader());
  nextHeader(); // The comments.
  checkLimits({ rate, channels, length: 0 });

  return withLibopus((wasm) => {
    const input = new Uint8Array(wasm.HEAP, allocate(wasm, INPUT_BYTES), INPUT_BYTES);
    const size = channels * LONGEST_PACKET;
    const output = new Float32Array(wasm.HEAP, allocate(wasm, 4 * size), size);
    input.set(mapping);
    const decoder = wasm.opus_frame_decoder_create(rate, channels, streams, coupled, input.byteOffset, 0, 0);
    let count = 0;

    return use({
      rate,
      channels,
      granuleStep: GRANULE_RATE / rate,
      preSkip,
      decode(packet) {
        if (packet.length === 0 || packet.length > INPUT_BYTES) {
          throw undecodable(`an Opus packet has ${packet.length} bytes`);
        }
        input.set(packet);
        count = wasm.opus_frame_decode_float_deinterleaved(decoder, input.byteOffset, packet.length, output.byteOffset);
        if (count < 0) throw undecodable(`an Opus packet is damaged (libopus: ${count})`);
        if (gain !== 1) for (let i = 0; i < channels * count; i++) output[i]! *= gain;
        return count;
      },
      plane: (channel) => output.subarray(channel * count),
    });
  });
};
