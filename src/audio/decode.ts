import type { Audio } from '../core/clip.js';
import { Rejection } from '../core/errors.js';
import { hasText, undecodable } from './codecs/bytes.js';
import { decodeFlac } from './codecs/flac.js';
import { findMp3, scanMp3 } from './codecs/mp3-frames.js';
import { decodeOgg } from './codecs/ogg.js';
import { skipId3v2 } from './codecs/tags.js';
import { decodeWav } from './codecs/wav.js';
import { isSegmentFile } from './segment.js';

const CONVERT = 'is not supported; convert it first, as with `ffmpeg -i FILE out.flac`';
const FAILED_DOWNLOAD = 'not audio; a download may have failed';

/** What else turns up in place of audio, by the file's first bytes read as Latin-1. */
const OTHER_CONTENT: [RegExp, string][] = [
  [/^\xff[\xf0\xf1\xf8\xf9]/, `AAC ${CONVERT}`],
  [/^\xff[\xe2\xe3\xf2\xf3\xfa\xfb][\0-\v]/, `free-format mp3 ${CONVERT}`],
  [/^FORM.{4}AIF/s, `AIFF ${CONVERT}`],
  [/^NIST_1A/, `NIST SPHERE ${CONVERT}`],
  [/^#!AMR/, `AMR ${CONVERT}`],
  [/^caff/, `CAF ${CONVERT}`],
  [/^\.snd/, `Sun AU ${CONVERT}`],
  [/^riff\.\x91/, `Wave64 ${CONVERT}`],
  [/^0&\xb2u/, `WMA ${CONVERT}`],
  [/^RIFF/, `a RIFF file other than WAV ${CONVERT}`],
  [/^version https:\/\/git-lfs/, 'a Git LFS pointer, not audio; fetch the file with `git lfs pull`'],
  [/^(\xef\xbb\xbf)?\s*<[!?a-z]/i, `HTML or XML, ${FAILED_DOWNLOAD}`],
  [/^\s*\{\s*"/, `JSON, ${FAILED_DOWNLOAD}`],
];

/**
 * Decodes a file, recognised by its content, to mono: the given channel, or else the mean of all. The samples fill a
 * buffer of their own. Throws a `Rejection` rather than return less than the whole of the audio.
 */
export async function decodeAudio(encoded: Uint8Array, channel?: number): Promise<Audio> {
  if (encoded.length === 0) throw new Rejection('empty_audio', 'the file is empty');
  const file = Buffer.from(encoded.buffer, encoded.byteOffset, encoded.length);
  // Taggers put ID3 in front of any format.
  const tagsEnd = skipId3v2(file, 0);
  const bytes = file.subarray(tagsEnd);
  if (bytes.length === 0) throw new Rejection('empty_audio', 'the file has a tag but no audio');

  if (channel !== undefined && isSegmentFile(bytes)) {
    throw new Rejection('missing_channel', 'a segment is mono once it is cut; give `channel` to the source instead');
  }
  const opening = bytes.toString('latin1', 0, 64);
  if (/^(RIFF|RIFX|RF64|BW64).{4}WAVE/s.test(opening)) return decodeWav(bytes, channel);
  if (hasText(bytes, 0, 'fLaC')) return decodeFlac(bytes, channel);
  if (hasText(bytes, 0, 'OggS')) return decodeOgg(bytes, channel);
  if (hasText(bytes, 4, 'ftyp')) return (await import('./codecs/ffmpeg.js')).decodeMp4(bytes, channel);
  if (hasText(bytes, 0, '\x1aE\xdf\xa3')) return (await import('./codecs/ffmpeg.js')).decodeWebm(bytes, channel);
  const other = OTHER_CONTENT.find(([pattern]) => pattern.test(opening));
  if (other) throw undecodable(other[1]);

  const start = findMp3(file, tagsEnd);
  if (start === undefined) {
    throw undecodable(`not mp3, FLAC, WAV or Ogg: it starts with the bytes ${bytes.toString('hex', 0, 8)}`);
  }
  const stream = scanMp3(file, tagsEnd, start);
  return (await import('./codecs/mp3.js')).decodeMp3(file, stream, channel);
}
