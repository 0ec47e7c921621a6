import type { Audio } from '../../core/clip.js';
import { sampleKernels } from '../sample-simd.js';
import { hasText, truncated, undecodable } from './bytes.js';
import { checkFinite, checkLimits, Mono } from './mono.js';

const PCM = 1;
const FLOAT = 3;
const A_LAW = 6;
const MU_LAW = 7;
const EXTENSIBLE = 0xfffe;
const COMPRESSED: Record<number, string> = { 2: 'Microsoft ADPCM', 17: 'IMA ADPCM', 49: 'GSM 6.10', 85: 'mp3' };
const BLOCK = 8192;

/** Fills `out` with the samples at `at`, `at + step` and so on. One loop per encoding keeps each of them tight. */
type Reader = (view: DataView, at: number, step: number, out: Float32Array, little: boolean) => void;

function byteReader(value: (byte: number) => number): Reader {
  const table = Float32Array.from({ length: 256 }, (_, byte) => value(byte));
  return (view, at, step, out) => {
    for (let i = 0; i < out.length; i++) out[i] = table[view.getUint8(at + i * step)]!;
  };
}

/** By format tag, then by bytes per sample. */
const READERS: Record<number, Record<number, Reader>> = {
  [PCM]: {
    1: byteReader((byte) => (byte - 128) / 128),
    2(view, at, step, out, little) {
      for (let i = 0; i < out.length; i++) out[i] = view.getInt16(at + i * step, little) / 2 ** 15;
    },
    3(view, at, step, out, little) {
      const [high, low] = little ? [at + 1, at] : [at, at + 2];
      for (let i = 0; i < out.length; i++) {
        out[i] = (view.getInt16(high + i * step, little) * 256 + view.getUint8(low + i * step)) / 2 ** 23;
      }
    },
    4(view, at, step, out, little) {
      for (let i = 0; i < out.length; i++) out[i] = view.getInt32(at + i * step, little) / 2 ** 31;
    },
    8(view, at, step, out, little) {
      for (let i = 0; i < out.length; i++) out[i] = Number(view.getBigInt64(at + i * step, little)) / 2 ** 63;
    },
  },
  [FLOAT]: {
    4(view, at, step, out, little) {
      for (let i = 0; i < out.length; i++) out[i] = view.getFloat32(at + i * step, little);
    },
    8(view, at, step, out, little) {
      for (let i = 0; i < out.length; i++) out[i] = view.getFloat64(at + i * step, little);
    },
  },
  [A_LAW]: {
    1: byteReader((byte) => {
      const code = byte ^ 0x55;
      const exponent = (code >> 4) & 7;
      const mantissa = ((code & 15) << 4) + 8;
      const magnitude = exponent === 0 ? mantissa : (mantissa + 256) << (exponent - 1);
      return (code & 0x80 ? magnitude : -magnitude) / 2 ** 15;
    }),
  },
  [MU_LAW]: {
    1: byteReader((byte) => {
      const code = ~byte;
      const biased = (((code & 15) << 3) + 132) << ((code >> 4) & 7);
      return (code & 0x80 ? 132 - biased : biased - 132) / 2 ** 15;
    }),
  },
};

/** Writers that cannot seek back put about the largest signed or unsigned size, each in its own way. */
const isPlaceholder = (size: number) => (size >= 0x7fff0000 && size <= 0x80000000) || size >= 0xffff0000;

/** Where the format chunk's fields are, and where the samples are said to be. */
function findChunks(bytes: Buffer, view: DataView, little: boolean) {
  let format: DataView | undefined;
  let data: { start: number; size: number } | undefined;
  let size64 = 0;
  for (let at = 12; !(format && data); ) {
    const start = at + 8;
    if (start > bytes.length) {
      if (data) throw undecodable('the WAV file has no format chunk');
      if (bytes.length >= view.getUint32(4, little) + 8) throw undecodable('the WAV file has no data chunk');
      throw truncated('the WAV file ends before its samples begin');
    }
    let size = view.getUint32(at + 4, little);
    if (hasText(bytes, at, 'data')) {
      const riffSize = view.getUint32(4, little);
      const neverUpdated = size === 0 && (riffSize + 8 <= start || isPlaceholder(riffSize));
      if (size === 0xffffffff && size64 > 0) size = size64;
      else if (neverUpdated || isPlaceholder(size)) size = bytes.length - start;
      data = { start, size };
    } else if (start + size <= bytes.length) {
      if (hasText(bytes, at, 'fmt ')) format = new DataView(bytes.buffer, bytes.byteOffset + start, size);
      if (hasText(bytes, at, 'ds64') && size >= 16) size64 = Math.max(0, Number(view.getBigInt64(start + 8, true)));
    }
    at = start + size;
    // A chunk of odd size is padded, but some writers forget to.
    if (size % 2 === 1 && !hasText(bytes, at, 'data') && !hasText(bytes, at, 'fmt ')) at++;
  }
  return { format, data };
}

/** Decodes RIFF, RIFX, RF64 and BW64 files. */
export async function decodeWav(bytes: Buffer, channel: number | undefined): Promise<Audio> {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const little = !hasText(bytes, 0, 'RIFX');
  const { format, data } = findChunks(bytes, view, little);

  const extensible = format.byteLength >= 2 && format.getUint16(0, little) === EXTENSIBLE;
  if (format.byteLength < (extensible ? 26 : 16)) throw undecodable("the WAV file's format chunk is too short");
  const tag = format.getUint16(extensible ? 24 : 0, little);
  const channels = format.getUint16(2, little);
  const rate = format.getUint32(4, little);
  const bits = format.getUint16(14, little);
  // The header's block size is often wrong, so the width comes from the bits.
  const width = Math.ceil(bits / 8);
  if (bits === 24 && channels > 0 && format.getUint16(12, little) === 4 * channels) {
    throw undecodable('the WAV file keeps 24 bits in 32 without saying which; convert it to plain PCM or FLAC');
  }
  const read = READERS[tag]?.[width];
  if (!read) {
    const encoding = COMPRESSED[tag] ?? `format ${tag} with ${bits} bits`;
    throw undecodable(`WAV holding ${encoding} is not supported; convert it to PCM or FLAC`);
  }

  const step = width * channels;
  const shape = { rate, channels, length: Math.floor(data.size / step) };
  checkLimits(shape);
  const present = Math.floor((bytes.length - data.start) / step);
  if (present < shape.length) throw truncated(`the WAV file holds ${present} of its ${shape.length} samples`);

  const mono = new Mono(shape, channel);
  if (tag === PCM && width === 2 && little && channels === 1) {
    const { fromPcm16 } = await sampleKernels();
    return mono.whole((samples) => fromPcm16(bytes.subarray(data.start), samples));
  }
  const block = new Float32Array(BLOCK);
  for (let done = 0; done < shape.length; done += BLOCK) {
    const out = block.subarray(0, Math.min(BLOCK, shape.length - done));
    mono.write(out.length, (index) => {
      read(view, data.start + done * step + index * width, step, out, little);
      return out;
    });
  }
  const audio = mono.finish();
  if (tag === FLOAT) checkFinite(audio);
  return audio;
}
