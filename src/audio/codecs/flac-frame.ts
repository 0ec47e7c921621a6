// One frame of FLAC (RFC 9639). Samples are doubles: they hold a 33-bit side channel and any prediction sum exactly.
import { checksum, undecodable } from './bytes.js';
import { BitReader } from './flac-bits.js';

const FIXED_PREDICTORS = [[], [1], [2, -1], [3, -3, 1], [4, -6, 4, -1]];
const DEPTHS = [undefined, 8, 12, 0, 16, 20, 24, 32];
const LEFT_SIDE = 8;
const SIDE_RIGHT = 9;
const MID_SIDE = 10;

const crc16 = checksum(16, 0x8005);

/** Whether a frame's sync code is at `at`. */
export const startsFrame = (bytes: Buffer, at: number): boolean => bytes[at] === 0xff && bytes[at + 1]! >> 1 === 0x7c;

/** These readers return false where the bits break the format's rules. */
function readResidual(bits: BitReader, out: Float64Array, order: number): boolean {
  const method = bits.unsigned(2);
  const size = out.length / (1 << bits.unsigned(4));
  if (method > 1 || !Number.isInteger(size) || size < order) return false;
  for (let from = order, to = size; to <= out.length; from = to, to += size) {
    const parameter = bits.unsigned(4 + method);
    if (parameter < (16 << method) - 1) bits.rice(parameter, out, from, to);
    else for (let i = from, width = bits.unsigned(5); i < to; i++) out[i] = bits.signed(width);
  }
  return true;
}

/** Turns residuals into samples, in place. Two samples a step share the loads and overlap their additions. */
function predict(out: Float64Array, weights: Float64Array, shift: number): void {
  const order = weights.length;
  if (order === 0) return;
  const scale = 1 / (1 << shift);
  const nearest = weights[0]!;
  for (let i = order; i < out.length; i += 2) {
    let sum = 0;
    let next = 0;
    let older = out[i - order]!;
    for (let j = order - 1; j > 0; j--) {
      const weight = weights[j]!;
      sum += weight * older;
      older = out[i - j]!;
      next += weight * older;
    }
    const sample = out[i]! + Math.floor((sum + nearest * older) * scale);
    out[i] = sample;
    if (i + 1 < out.length) out[i + 1]! += Math.floor((next + nearest * sample) * scale);
  }
}

const weights = new Float64Array(32);

function readSubframe(bits: BitReader, out: Float64Array, fullDepth: number): boolean {
  const type = bits.unsigned(7);
  const wasted = bits.unsigned(1) ? bits.unary() + 1 : 0;
  const depth = fullDepth - wasted;
  if (depth <= 0) return false;

  if (type === 0) out.fill(bits.signed(depth));
  else if (type === 1) for (let i = 0; i < out.length; i++) out[i] = bits.signed(depth);
  else {
    const fixed = FIXED_PREDICTORS[type - 8];
    const order = fixed?.length ?? type - 31;
    if (order < (fixed ? 0 : 1) || order > Math.min(32, out.length)) return false;
    for (let i = 0; i < order; i++) out[i] = bits.signed(depth);
    const precision = fixed ? 0 : bits.unsigned(4) + 1;
    const shift = fixed ? 0 : bits.signed(5);
    for (let i = 0; i < order; i++) weights[i] = fixed ? fixed[i]! : bits.signed(precision);
    if (precision === 16 || shift < 0 || !readResidual(bits, out, order)) return false;
    predict(out, weights.subarray(0, order), shift);
  }
  if (wasted > 0) for (let i = 0, scale = 2 ** wasted; i < out.length; i++) out[i]! *= scale;
  return true;
}

function restoreStereo(assignment: number, first: Float64Array, second: Float64Array): void {
  for (let i = 0; i < first.length; i++) {
    const side = assignment === SIDE_RIGHT ? first[i]! : second[i]!;
    if (assignment === SIDE_RIGHT) first[i]! += second[i]!;
    if (assignment === MID_SIDE) first[i]! += Math.ceil(side / 2);
    second[i] = first[i]! - side;
  }
}

function readBlockSize(bits: BitReader, code: number): number {
  if (code === 6 || code === 7) return bits.unsigned(8 * (code - 5)) + 1;
  return code === 1 ? 192 : code < 6 ? 144 << code : 1 << code;
}

/** Decodes the frame at `start` into `buffers`, one per channel. Returns the filled parts and the frame's end. */
export function readFrame(bytes: Buffer, start: number, depth: number, buffers: Float64Array[]) {
  const damaged = () => undecodable(`the FLAC frame at byte ${start} is damaged`);
  const bits = new BitReader(bytes, start);
  bits.unsigned(16);
  const sizeCode = bits.unsigned(4);
  const rateCode = bits.unsigned(4);
  const assignment = bits.unsigned(4);
  const frameDepth = DEPTHS[bits.unsigned(4) >> 1] ?? depth;
  // The frame's number is coded like UTF-8: the first byte's leading ones count its bytes.
  const numberBytes = Math.clz32(~(bits.unsigned(8) << 24));
  for (let i = 1; i < numberBytes; i++) bits.unsigned(8);
  const size = readBlockSize(bits, sizeCode);
  // Neither the rate nor the header's own checksum is needed, as the frame's checksum covers the header too.
  bits.unsigned((rateCode < 12 ? 0 : rateCode === 12 ? 8 : 16) + 8);

  const channels = assignment < LEFT_SIDE ? assignment + 1 : 2;
  if (!startsFrame(bytes, start) || sizeCode === 0 || assignment > MID_SIDE) throw damaged();
  if (channels !== buffers.length || frameDepth !== depth) throw damaged();

  const planes = buffers.map((buffer) => buffer.subarray(0, size));
  const side = assignment < LEFT_SIDE ? -1 : assignment === SIDE_RIGHT ? 0 : 1;
  if (!planes.every((plane, index) => readSubframe(bits, plane, depth + (index === side ? 1 : 0)))) throw damaged();
  const end = bits.align();
  if (bits.unsigned(16) !== crc16(bytes, start, end)) throw damaged();
  if (side >= 0) restoreStereo(assignment, planes[0]!, planes[1]!);
  return { planes, size, end: end + 2 };
}
