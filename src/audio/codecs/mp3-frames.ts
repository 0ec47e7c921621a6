import { hasText, truncated, undecodable } from './bytes.js';
import type { Shape } from './mono.js';
import { skipTags, withoutEndTags } from './tags.js';

/** In kbit/s, for layers I, II and III. */
const MPEG1_BITRATES = [
  [0, 32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448],
  [0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384],
  [0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320],
];
const MPEG2_BITRATES = [
  [0, 32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256],
  [0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160],
  [0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160],
];
const MPEG1_RATES = [44100, 48000, 32000];
/** The samples by which a layer III decoder's output lags its input. */
const DECODER_DELAY = 529;
/** A stream that was joined in mid-frame starts with fewer stray bytes than this. */
const LARGEST_FRAME = 1441;
/** How far into a file its first frame is looked for. */
const SEARCH_BYTES = 2 ** 16;

interface Frame {
  layer: number;
  rate: number;
  channels: number;
  samples: number;
  bytes: number;
  /** Of the header and the side information. */
  headBytes: number;
}

export interface Mp3Stream extends Shape {
  /** The byte ranges that hold audio frames and nothing else. */
  runs: [start: number, end: number][];
  /** Decoded samples to drop at the start. */
  skip: number;
}

function frameAt(bytes: Buffer, at: number): Frame | undefined {
  if (at + 4 > bytes.length || bytes[at] !== 0xff || bytes[at + 1]! < 0xe0) return undefined;
  const header = bytes.readUInt32BE(at);
  const version = (header >> 19) & 3;
  const layer = 4 - ((header >> 17) & 3);
  const mpeg1 = version === 3;
  const bitrate = (mpeg1 ? MPEG1_BITRATES : MPEG2_BITRATES)[layer - 1]?.[(header >> 12) & 15];
  const fullRate = MPEG1_RATES[(header >> 10) & 3];
  if (version === 1 || !bitrate || !fullRate) return undefined;

  const rate = fullRate / (mpeg1 ? 1 : version === 2 ? 2 : 4);
  const channels = ((header >> 6) & 3) === 3 ? 1 : 2;
  const samples = layer === 1 ? 384 : layer === 3 && !mpeg1 ? 576 : 1152;
  const slot = layer === 1 ? 4 : 1;
  const slots = Math.floor((125 * bitrate * samples) / (rate * slot)) + ((header >> 9) & 1);
  const sideBytes = mpeg1 ? 2 + 15 * channels : 1 + 8 * channels;
  return { layer, rate, channels, samples, bytes: slots * slot, headBytes: 4 + sideBytes };
}

const sameStream = (a: Frame, b: Frame | undefined) => a.layer === b?.layer && a.rate === b.rate;

/** The offset of the first frame in a range that three more follow, which chance does not bring about. */
function findFrames(bytes: Buffer, from: number, to: number): number | undefined {
  for (let start = bytes.indexOf(0xff, from); start >= 0 && start < to; start = bytes.indexOf(0xff, start + 1)) {
    const first = frameAt(bytes, start);
    let count = 0;
    for (let at = start, frame = first; first && frame && sameStream(first, frame); frame = frameAt(bytes, at)) {
      at += frame.bytes;
      if (++count === 4 || (count > 1 && at === bytes.length)) return start;
    }
  }
  return undefined;
}

/** The offset of the first frame, if the file is MPEG audio. `start` is where its leading tags end. */
export function findMp3(bytes: Buffer, start: number): number | undefined {
  const found = findFrames(bytes, start, start + SEARCH_BYTES);
  // A frame header right at the start is evidence enough, even in a file that is cut short or damaged behind it.
  const opening = frameAt(bytes, start);
  if (!opening) return found;
  return found !== undefined && found < start + opening.bytes ? found : start;
}

/** What a Xing or Info header says: it takes the place of the first frame's audio. */
function readSummary(frame: Buffer, { layer, headBytes }: Frame) {
  if (layer !== 3 || !(hasText(frame, headBytes, 'Xing') || hasText(frame, headBytes, 'Info'))) return undefined;
  if (frame.length < headBytes + 16) return undefined;
  const flags = frame.readUInt32BE(headBytes + 4);
  const frames = flags & 1 ? frame.readUInt32BE(headBytes + 8) : 0;
  const bytes = flags & 2 ? frame.readUInt32BE(headBytes + (flags & 1 ? 12 : 8)) : 0;
  const lame = [4, 4, 100, 4].reduce((at, size, bit) => at + ((flags >> bit) & 1) * size, headBytes + 8);
  const gaps = lame + 24 <= frame.length && frame[lame] !== 0 ? frame.readUIntBE(lame + 21, 3) : 0;
  return { frames, bytes, delay: gaps >> 12, padding: gaps & 0xfff };
}

/** Follows the chain of frames from `start`, across any tags, to where it ends. */
function walk(bytes: Buffer, start: number, first: Frame) {
  const runs: Mp3Stream['runs'] = [];
  let frames = 0;
  let channels = first.channels;
  let at = start;
  for (let frame = frameAt(bytes, at); frame && sameStream(first, frame); frame = frameAt(bytes, at)) {
    if (at + frame.bytes > bytes.length) return { runs, frames, channels, end: at, cut: true };
    const run = runs.at(-1);
    if (run?.[1] === at) run[1] += frame.bytes;
    else runs.push([at, at + frame.bytes]);
    frames++;
    channels = Math.max(channels, frame.channels);
    at = skipTags(bytes, at + frame.bytes);
  }
  return { runs, frames, channels, end: at, cut: bytes[at] === 0xff && at + 4 > bytes.length };
}

/**
 * Finds the frames and the true length. mp3 has no checksum, and decoders step over damage in silence, so this is
 * also where a cut or overwritten file is caught. `tagsEnd` and `start` are `findMp3`'s argument and answer.
 */
export function scanMp3(file: Buffer, tagsEnd: number, start: number): Mp3Stream {
  const first = frameAt(file, start)!;
  const bytes = withoutEndTags(file);
  if (start + first.bytes > bytes.length) throw truncated('the mp3 file ends inside its first frame');
  const opening = bytes.subarray(start, start + first.bytes);
  const summary = readSummary(opening, first);
  const { runs, frames, channels, end, cut } = walk(bytes, summary ? start + first.bytes : start, first);
  const isPadding = (from: number, to: number) => bytes.subarray(from, to).every((byte) => byte === 0);

  if (!summary && start - tagsEnd >= LARGEST_FRAME) {
    // A stream's true first frame borrows no bytes from frames before it.
    const borrows = opening[opening[1]! & 1 ? 4 : 6] !== 0;
    if (borrows || !isPadding(tagsEnd, start)) throw undecodable(`the mp3 file is damaged before byte ${start}`);
  }
  const resumes = cut ? undefined : findFrames(bytes, end, bytes.length);
  if (resumes === end) throw undecodable(`the mp3 file changes its sample rate or layer at byte ${end}`);
  if (resumes !== undefined) throw undecodable(`the mp3 file is damaged between bytes ${end} and ${resumes}`);

  // A VBRI header decodes as a silent frame, and counts itself.
  const vbri = hasText(opening, 36, 'VBRI') && opening.length >= 54;
  const declared = summary?.frames ?? (vbri ? opening.readUInt32BE(50) : 0);
  const junk = cut ? 0 : bytes.length - end;
  if (declared === 0 || frames !== declared) {
    // Some encoders count the header's own frame, so a file that has all its bytes may be one short.
    const hasAllBytes = junk <= 0 && !cut && file.length >= (summary?.bytes ?? 0);
    const short = frames < declared - (hasAllBytes ? 1 : 0);
    if (junk > 0 && (short || (junk >= first.bytes && !isPadding(end, bytes.length)))) {
      throw undecodable(`the mp3 file is damaged from byte ${end} on`);
    }
    if (short) throw truncated(`the mp3 file holds ${frames} of its ${declared} frames`);
    if (cut) throw truncated(`the mp3 file ends inside frame ${frames + 1}`);
  }

  const decoded = frames * first.samples;
  if (!summary || declared === 0) return { rate: first.rate, channels, length: decoded, runs, skip: 0 };
  const skip = summary.delay + DECODER_DELAY;
  // More frames than declared means that files were joined, and then the header's padding is not at the end.
  const stop = frames > declared + 1 ? decoded : declared * first.samples - summary.padding + DECODER_DELAY;
  return { rate: first.rate, channels, length: Math.min(stop, decoded) - skip, runs, skip };
}
