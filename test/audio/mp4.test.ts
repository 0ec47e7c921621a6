import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { indexFirst } from '../../src/audio/codecs/mp4.js';
import { decodeAudio } from '../../src/audio/decode.js';
import { Rejection } from '../../src/core/errors.js';
import { tempFolder } from '../support/files.js';
import { assertRejected } from './support.js';

const words = (...values: number[]) => Buffer.from(Uint32Array.from(values).buffer).swap32();
const box = (type: string, ...content: Buffer[]) =>
  Buffer.concat([words(8 + Buffer.concat(content).length), Buffer.from(type), ...content]);
const track = (table: Buffer) => box('trak', box('mdia', box('minf', box('stbl', table))));
const index = (at: number) =>
  box('moov', track(box('stco', words(0, 1, at))), track(box('co64', words(0, 1, 0, at + 2))));
const audio = box('mdat', Buffer.from('abcd'));
const file = Buffer.concat([box('ftyp'), audio, index(16)]);

test("an MP4 file's index moves to the front and still points at the audio", () => {
  assert.deepEqual(Buffer.concat(indexFirst(file)), Buffer.concat([box('ftyp'), index(16 + index(0).length), audio]));
});

test('a damaged MP4 file keeps its length or is rejected', () => {
  const edits = fc.array(fc.tuple(fc.nat(file.length - 1), fc.oneof(fc.nat(2), fc.nat(255))), { maxLength: 6 });
  const property = fc.property(edits, (changes) => {
    const copy = Buffer.from(file);
    for (const [at, value] of changes) copy[at] = value;
    try {
      return Buffer.concat(indexFirst(copy)).length === file.length;
    } catch (error) {
      return error instanceof Rejection;
    }
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});

test('without ffmpeg, m4a and webm are rejected with the remedy', async () => {
  process.env.PATH = tempFolder();
  await assertRejected(decodeAudio(file), 'undecodable_audio', /m4a.*needs ffmpeg. Install it/);
  await assertRejected(decodeAudio(Buffer.from('1a45dfa3', 'hex')), 'undecodable_audio', /webm.*needs ffmpeg/);
});
