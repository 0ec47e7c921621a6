import type { Audio } from '../../core/clip.js';
import { Rejection } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';

/** What a file says of its audio before any of it is decoded. */
export interface Shape {
  rate: number;
  channels: number;
  /** Samples per channel. */
  length: number;
}

/** Throws unless audio of this shape is within the stated limits. */
export function checkLimits({ rate, channels, length }: Shape): void {
  const refuse = (detail: string) => new Rejection('too_large', detail);
  if (rate === 0 || channels === 0) {
    throw new Rejection('undecodable_audio', `the header gives ${channels} channels at ${rate} Hz`);
  }
  if (channels > LIMITS.channels) throw refuse(`${channels} channels; the limit is ${LIMITS.channels}`);
  if (rate < LIMITS.minSampleRate || rate > LIMITS.maxSampleRate) {
    throw refuse(`a sample rate of ${rate} Hz; the limits are ${LIMITS.minSampleRate} to ${LIMITS.maxSampleRate} Hz`);
  }
  const longest = Math.min(LIMITS.clipSeconds * rate, LIMITS.clipSamples);
  if (length > longest) {
    throw refuse(`${Math.ceil(length / rate)} s of audio; the limit at ${rate} Hz is ${Math.floor(longest / rate)} s`);
  }
}

const noSamples = () => new Rejection('empty_audio', 'the file has a header but no samples');

/** Collects a decoder's blocks straight into the mono result, so that no clip is ever held in all its channels. */
export class Mono {
  /** The channels that make up the result. */
  readonly #used: number[];
  readonly #audio: Audio;
  /** Where the next block goes. Negative while the codec's delay is being dropped. */
  #position: number;

  /** Drops the first `skip` samples, and whatever comes after `shape.length` more. */
  constructor(shape: Shape, channel: number | undefined, skip = 0) {
    checkLimits(shape);
    if (shape.length <= 0) throw noSamples();
    if (channel !== undefined && channel >= shape.channels) {
      throw new Rejection('missing_channel', `no channel ${channel}: the audio has ${shape.channels}, counted from 0`);
    }
    this.#used = channel === undefined ? Array.from({ length: shape.channels }, (_, index) => index) : [channel];
    this.#audio = { samples: new Float32Array(shape.length), rate: shape.rate };
    this.#position = -skip;
  }

  /** Adds `count` samples. `plane` is asked for one channel's at a time, and may reuse its buffer. */
  write(count: number, plane: (channel: number) => Float32Array): void {
    const { samples } = this.#audio;
    const position = this.#position;
    const from = Math.max(0, -position);
    const to = Math.min(count, samples.length - position);
    this.#position += count;
    if (from >= to) return;

    const used = this.#used;
    const target = samples.subarray(position + from, position + to);
    target.set(plane(used[0]!).subarray(from, to));
    for (let index = 1; index < used.length; index++) {
      const source = plane(used[index]!);
      const divisor = index === used.length - 1 ? used.length : 1;
      for (let i = 0; i < target.length; i++) target[i] = Math.fround(target[i]! + source[from + i]!) / divisor;
    }
  }

  /** The audio, for a decoder of one channel that can `fill` in all of it at once. */
  whole(fill: (samples: Float32Array) => void): Audio {
    fill(this.#audio.samples);
    return this.#audio;
  }

  /** The audio, provided that the decoder delivered all of it. */
  finish(): Audio {
    const { length } = this.#audio.samples;
    if (this.#position < length) {
      throw new Rejection('undecodable_audio', `only ${Math.max(0, this.#position)} of ${length} samples decode`);
    }
    return this.#audio;
  }

  /** The audio that the decoder delivered, for a stream that is known to be whole even if it promised more. */
  delivered(): Audio {
    const { samples, rate } = this.#audio;
    if (this.#position <= 0) throw noSamples();
    return this.#position < samples.length ? { samples: samples.slice(0, this.#position), rate } : this.#audio;
  }
}

/** Throws if a sample is NaN or infinite, which would poison everything computed from the clip. */
export function checkFinite({ samples }: Audio): void {
  for (let i = 0; i < samples.length; i++) {
    if (!Number.isFinite(samples[i])) throw new Rejection('undecodable_audio', `sample ${i} is ${samples[i]}`);
  }
}
