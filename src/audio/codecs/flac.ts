import type { Audio } from '../../core/clip.js';
import { hasText, truncated, undecodable } from './bytes.js';
import { readFrame, startsFrame } from './flac-frame.js';
import { checkFinite, checkLimits, Mono } from './mono.js';
import { withoutEndTags } from './tags.js';

const LARGEST_BLOCK = 2 ** 16;
const STREAM_INFO_END = 42;

// Shared by all clips: every frame overwrites the part that it uses.
const channelBuffers = Array.from({ length: 8 }, () => new Float64Array(LARGEST_BLOCK));
const scaled = new Float32Array(LARGEST_BLOCK);

function readHeader(bytes: Buffer) {
  let start = 4;
  for (let last = false; !last; ) {
    if (start + 4 > bytes.length) throw truncated('the FLAC file ends inside its metadata');
    last = bytes[start]! >= 0x80;
    start += 4 + bytes.readUIntBE(start + 1, 3);
  }
  if (start > bytes.length) throw truncated('the FLAC file ends inside its metadata');
  if ((bytes[4]! & 0x7f) !== 0 || start < STREAM_INFO_END) throw undecodable('the FLAC file has no stream header');
  const fields = bytes.readUInt32BE(18);
  return {
    start,
    rate: fields >>> 12,
    channels: ((fields >> 9) & 7) + 1,
    depth: ((fields >> 4) & 31) + 1,
    length: bytes.readUIntBE(21, 5) % 2 ** 36,
  };
}

export function decodeFlac(file: Buffer, channel: number | undefined): Audio {
  const { start, depth, ...shape } = readHeader(file);
  const buffers = channelBuffers.slice(0, shape.channels);
  checkLimits(shape);

  // An encoder that wrote to a pipe leaves the length out, and only decoding tells it.
  if (shape.length === 0) {
    for (let at = start, stop = withoutEndTags(file).length; at < stop; ) {
      const { size, end } = readFrame(file, at, depth, buffers);
      shape.length += size;
      checkLimits(shape);
      at = end;
    }
  }

  const mono = new Mono(shape, channel);
  const scale = 2 ** (1 - depth);
  let at = start;
  for (let done = 0; done < shape.length; ) {
    if (at === file.length) throw truncated(`the FLAC file holds ${done} of its ${shape.length} samples`);
    const { planes, size, end } = readFrame(file, at, depth, buffers);
    mono.write(size, (index) => {
      const plane = planes[index]!;
      for (let i = 0; i < size; i++) scaled[i] = plane[i]! * scale;
      return scaled;
    });
    done += size;
    at = end;
  }
  if (startsFrame(file, at) || hasText(file, at, 'fLaC')) {
    throw undecodable(`the FLAC file goes on after the ${shape.length} samples that its header declares`);
  }
  const audio = mono.finish();
  checkFinite(audio);
  return audio;
}
