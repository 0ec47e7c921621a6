import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'node:test';
import { decodeAudio } from '../../src/audio/decode.js';
import { Rejection } from '../../src/core/errors.js';
import { serveFiles } from '../support/file-server.js';
import { tempFolder } from '../support/files.js';
import { seeded } from '../support/random.js';
import { assertRejected } from './support.js';

const folder = tempFolder();
const ffmpeg = (words: string) =>
  execFileSync('ffmpeg', ['-v', 'error', ...words.split(' ')], { cwd: folder, maxBuffer: 2 ** 26 });
const NOISE = '-f lavfi -i anoisesrc=d=8:r=48000:seed=1[a];sine=d=8:r=48000[b];[a][b]amerge';
const PICTURE = '-f lavfi -i testsrc=d=8:s=64x64:r=5';

function make(name: string, options: string): Buffer {
  ffmpeg(`${options} -y ${name}`);
  return readFileSync(join(folder, name));
}

const FORMS = {
  'index-last.m4a': NOISE,
  'index-first.m4a': `${NOISE} -movflags faststart`,
  'fragments.m4a': `${NOISE} -movflags empty_moov -frag_duration 1000000`,
  'lossless.m4a': `${NOISE} -c:a alac`,
  'video.mp4': `${PICTURE} ${NOISE} -c:v mpeg4`,
  'opus.webm': `${NOISE} -compression_level 0`,
  'live.webm': `${NOISE} -c:a libvorbis -live 1`,
};

describe('through ffmpeg', () => {
  for (const [name, options] of Object.entries(FORMS)) {
    it(`${name} gives what ffmpeg reads from the file itself, and is rejected when cut`, async () => {
      const bytes = make(name, options);
      const both = new Float32Array(new Uint8Array(ffmpeg(`-i ${name} -f f32le -`)).buffer);
      const right = both.filter((_, i) => i % 2 === 1);
      assert.ok(Math.abs(right.length - 8 * 48_000) < 2048);
      assert.deepEqual(await decodeAudio(bytes, 1), { samples: right, rate: 48_000 });
      await assertRejected(decodeAudio(bytes.subarray(0, Math.floor(bytes.length * 0.6))), 'truncated_audio');
    });
  }

  it('a film without sound has no audio', () =>
    assertRejected(decodeAudio(make('silent.mp4', `${PICTURE} -c:v mpeg4`)), 'empty_audio'));

  it('a playlist behind the opening of either format fetches nothing', async (t) => {
    const server = await serveFiles({ 'a.m4a': readFileSync(join(folder, 'index-first.m4a')) });
    t.after(() => server.close());
    const playlist = `\n#EXTM3U\n#EXT-X-TARGETDURATION:8\n#EXTINF:8,\n${server.url}/a.m4a\n#EXT-X-ENDLIST\n`;
    for (const opening of ['\0\0\0\x08ftyp\0\0\0\x08moov\0\0\0\0mdat', '\x1aE\xdf\xa3']) {
      await assert.rejects(decodeAudio(Buffer.from(opening + playlist, 'latin1')), Rejection);
    }
    assert.equal(server.requests.length, 0);
  });

  it('a damaged index is rejected or decoded, and never ends the run', async () => {
    const bytes = make('short.m4a', '-f lavfi -i sine=d=0.2');
    const random = seeded(1);
    for (let run = 0; run < 25; run++) {
      const copy = Buffer.from(bytes);
      for (let i = 0; i < 6; i++) copy[copy.length - 1 - Math.floor(random() * 800)] = random() * 256;
      await decodeAudio(copy).catch((error) => assert.ok(error instanceof Rejection, String(error)));
    }
  });
});
