import { OggVorbisDecoder } from '@wasm-audio-decoders/ogg-vorbis';
import { undecodable } from './bytes.js';
import { checkLimits } from './mono.js';
import type { OggCodec } from './ogg.js';
import { allocate, type Memory, wasmCodec } from './wasm.js';

interface Libvorbis extends Memory {
  create_decoder(input: number, ...cellsAndErrorLimit: number[]): number;
  send_setup(decoder: number, isFirst: number): void;
  init_dsp(decoder: number): void;
  decode_packets(decoder: number): void;
}

const INPUT_BYTES = 2 ** 17;
const ERROR_SLOTS = 256;
/** The words through which the library takes a packet's size and gives its results. */
const CELL = { inputSize: 0, planes: 1, channels: 2, rate: 3, count: 4, errorCount: 5, errors: 6 };

const withLibvorbis = wasmCodec<Libvorbis>(
  'Vorbis',
  () => (new OggVorbisDecoder() as OggVorbisDecoder & { _decoder: { ready: Promise<void> } })._decoder,
);

export const withVorbis: OggCodec = (nextHeader, use) => {
  const identity = nextHeader();
  nextHeader(); // The comments, which may hold a large picture. The library makes up empty ones.
  const setup = nextHeader();
  if (identity.length < 30) throw undecodable('the Vorbis header is too short');
  const channels = identity[11]!;
  const rate = identity.readUInt32LE(12);
  checkLimits({ rate, channels, length: 0 });

  return withLibvorbis((wasm) => {
    const input = new Uint8Array(wasm.HEAP, allocate(wasm, INPUT_BYTES), INPUT_BYTES);
    const cellCount = CELL.errors + ERROR_SLOTS;
    const cells = new Uint32Array(wasm.HEAP, allocate(wasm, 4 * cellCount), cellCount).fill(0);
    const order = [CELL.inputSize, CELL.planes, CELL.channels, CELL.rate, CELL.count, CELL.errors, CELL.errorCount];
    const addresses = order.map((index) => cells.byteOffset + 4 * index);
    const decoder = wasm.create_decoder(input.byteOffset, ...addresses, ERROR_SLOTS);
    const words = new Uint32Array(wasm.HEAP);

    const send = (packet: Buffer, what: string, call: () => void) => {
      if (packet.length > INPUT_BYTES) throw undecodable(`a Vorbis ${what} of ${packet.length} bytes is too large`);
      input.set(packet);
      cells[CELL.inputSize] = packet.length;
      call();
      if (cells[CELL.errorCount] !== 0) throw undecodable(`a Vorbis ${what} is damaged`);
    };
    send(identity, 'header', () => wasm.send_setup(decoder, 1));
    send(setup, 'header', () => wasm.send_setup(decoder, 0));
    wasm.init_dsp(decoder);

    return use({
      rate,
      channels,
      granuleStep: 1,
      preSkip: 0,
      decode(packet) {
        // The format allows empty packets, which stand for nothing.
        if (packet.length === 0) return 0;
        send(packet, 'packet', () => wasm.decode_packets(decoder));
        return cells[CELL.count]!;
      },
      plane: (channel) => new Float32Array(wasm.HEAP, words[cells[CELL.planes]! / 4 + channel], cells[CELL.count]),
    });
  });
};
