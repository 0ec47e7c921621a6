import { truncated } from './bytes.js';

/** Reads FLAC's bit fields, most significant bit first. */
export class BitReader {
  readonly #view: DataView;
  /** The next byte, and how many of its bits have been read. */
  #at: number;
  #used = 0;

  constructor(
    private readonly bytes: Buffer,
    start: number,
  ) {
    this.#view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.#at = start;
  }

  /** Skips to the next byte boundary and returns its offset. */
  align(): number {
    if (this.#used > 0) this.#at++;
    this.#used = 0;
    return this.#at;
  }

  /** Up to 53 bits. */
  unsigned(count: number): number {
    let value = 0;
    for (let left = count; left > 0; ) {
      const byte = this.bytes[this.#at];
      if (byte === undefined) throw truncated('the FLAC file ends inside a frame');
      const taken = Math.min(left, 8 - this.#used);
      value = value * (1 << taken) + (((byte << this.#used) & 255) >> (8 - taken));
      left -= taken;
      this.#at += (this.#used + taken) >> 3;
      this.#used = (this.#used + taken) & 7;
    }
    return value;
  }

  signed(count: number): number {
    return count === 0 ? 0 : -this.unsigned(1) * 2 ** (count - 1) + this.unsigned(count - 1);
  }

  /** The number of zeros before the next one. */
  unary(): number {
    let zeros = 0;
    while (this.unsigned(1) === 0) zeros++;
    return zeros;
  }

  /** Fills a range of `out` with Rice codes. Nearly all of a file is these, so most take a single 32-bit read. */
  rice(parameter: number, out: Float64Array, from: number, to: number): void {
    const view = this.#view;
    const lastWord = view.byteLength - 4;
    const mask = (1 << parameter) - 1;
    let at = this.#at;
    let used = this.#used;
    for (let i = from; i < to; i++) {
      const word = at <= lastWord ? view.getInt32(at) << used : 0;
      const zeros = Math.clz32(word);
      const size = zeros + 1 + parameter;
      let folded: number;
      if (used + size <= 32) {
        folded = (zeros << parameter) | ((word >>> (32 - size)) & mask);
        at += (used + size) >> 3;
        used = (used + size) & 7;
      } else {
        this.#at = at;
        this.#used = used;
        folded = (this.unary() << parameter) | this.unsigned(parameter);
        at = this.#at;
        used = this.#used;
      }
      out[i] = (folded >>> 1) ^ -(folded & 1);
    }
    this.#at = at;
    this.#used = used;
  }
}
