import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { describe, it } from 'node:test';
import { allocate, type Memory, wasmCodec } from '../../src/audio/codecs/wasm.js';
import { SOURCE_LAYOUT } from '../../src/core/layout.js';
import decode from '../../src/stages/decode.js';
import { seeded } from '../support/random.js';
import { assertRejected, clipOf, decoded, edited, FIXTURES, fixture, oggPages, resealed, runStage } from './support.js';

const SPEECH = ['speech.wav', 'speech.flac', 'speech.mp3', 'speech.ogg', 'speech.opus'];
const COMPRESSED = [...SPEECH.slice(1), 'headerless.mp3', 'vbr.mp3', 'piped.flac'];

function randomBytes(length: number, seed: number): Buffer {
  const random = seeded(seed);
  return Buffer.from(Array.from({ length }, () => random() * 256));
}

describe('the decode stage', () => {
  it('replaces the bytes with audio and the claimed duration with the true one', async () => {
    const clip = await runStage(decode, {}, { encoded: fixture('speech.mp3'), duration: 7 });
    assert.equal(clip.duration, 1);
    assert(!('encoded' in clip));
  });

  it('reads bytes at an odd offset of a larger buffer, leaves them alone, and gives samples that transfer', async () => {
    for (const name of SPEECH) {
      const encoded = Uint8Array.from([1, ...fixture(name), 2]).subarray(1, -1);
      const audio = await decoded(encoded);
      const moved = structuredClone(audio, { transfer: [audio.samples.buffer as ArrayBuffer] });
      assert.equal(audio.samples.length, 0);
      assert.deepEqual(moved, await decoded(fixture(name)));
      assert(fixture(name).equals(encoded));
    }
  });

  it('may not come twice', () => {
    assert.throws(() => decode.plan({}, decode.plan({}, SOURCE_LAYOUT)), /decoded already/);
  });

  it('allows a short clip under half a minute, and four hours of mp3 over half an hour', () => {
    const timeout = (bytes: number) => decode.timeout!(clipOf({ encoded: new Uint8Array(bytes) }));
    assert(timeout(240_000) < 30);
    assert(timeout(4 * 3600 * 8000) > 1800);
  });
});

describe('decode rejects', () => {
  it('a missing or empty file', async () => {
    await assertRejected(runStage(decode, {}, {}), 'missing_audio');
    await assertRejected(decoded(new Uint8Array()), 'empty_audio');
  });

  it('a header without samples', async () => {
    const wav = edited('speech.wav', (bytes) => bytes.fill(0, 40)).subarray(0, 44);
    const mp3 = edited('speech.mp3', (bytes) => bytes.writeUInt32BE(0, bytes.indexOf('Info') + 8)).subarray(0, 192);
    const flac = fixture('piped.flac');
    const [head, comments] = oggPages(fixture('speech.opus')) as [Buffer, Buffer];
    comments[5] = 4;
    const opus = resealed(Buffer.concat([head, comments]));
    for (const bytes of [wav, mp3, flac.subarray(0, flac.indexOf('fff8', 'hex')), opus]) {
      await assertRejected(decoded(bytes), 'empty_audio');
    }
  });

  for (const name of SPEECH) {
    it(`${name} cut anywhere`, async () => {
      const bytes = fixture(name);
      for (let end = 12; end < bytes.length; end += 37) {
        await assertRejected(decoded(bytes.subarray(0, end)), 'truncated_audio');
      }
      await assertRejected(decoded(bytes.subarray(0, -1)), 'truncated_audio');
    });

    it(`a channel that ${name} lacks`, () => assertRejected(decoded(fixture(name), 1), 'missing_channel', /has 1/));
  }

  it('a file cut between frames or pages', async () => {
    await assertRejected(decoded(fixture('speech.mp3').subarray(0, 21 * 192)), 'truncated_audio', /20 of its 44/);
    const flac = fixture('speech.flac');
    await assertRejected(decoded(flac.subarray(0, flac.lastIndexOf('fff877', undefined, 'hex'))), 'truncated_audio');
    for (const name of ['speech.ogg', 'speech.opus']) {
      await assertRejected(decoded(Buffer.concat(oggPages(fixture(name)).slice(0, -1))), 'truncated_audio');
    }
  });

  it('a file of unknown length cut inside a frame', async () => {
    await assertRejected(decoded(fixture('headerless.mp3').subarray(0, 4000)), 'truncated_audio');
    await assertRejected(decoded(fixture('piped.flac').subarray(0, 2000)), 'truncated_audio');
  });

  for (const name of COMPRESSED) {
    it(`${name} with 2 kB overwritten anywhere`, async () => {
      const { length } = fixture(name);
      for (let at = 0; at + 2048 < length; at += 101) {
        for (const filler of [randomBytes(2048, at), Buffer.alloc(2048)]) {
          const damaged = decoded(edited(name, (bytes) => bytes.set(filler, at)));
          await assert.rejects(damaged, { reason: /^(undecodable|truncated)_audio$/ }, `at byte ${at}`);
        }
      }
      const middle = (length >> 1) - 1024;
      const damaged = edited(name, (bytes) => bytes.set(randomBytes(2048, 1), middle));
      await assertRejected(decoded(damaged), 'undecodable_audio', /damaged/);
    });
  }

  it('an Ogg file that lost a page', async () => {
    const pages = oggPages(fixture('speech.opus')).toSpliced(3, 1);
    await assertRejected(decoded(Buffer.concat(pages)), 'undecodable_audio', /page is missing/);
  });

  it('a FLAC file with more audio than it declares', async () => {
    const understated = edited('speech.flac', (bytes) => bytes.writeUInt32BE(4096, 22));
    await assertRejected(decoded(understated), 'undecodable_audio', /goes on after the 4096/);
  });

  it('what is not audio, saying what it is', async () => {
    const texts = {
      '\n<!DOCTYPE html><title>404</title>': /HTML/,
      '{"error":"expired"}': /JSON/,
      'version https://git-lfs.github.com/spec/v1\n': /git lfs pull/,
      hello: /68656c6c6f/,
    };
    for (const [text, detail] of Object.entries(texts)) {
      await assertRejected(decoded(Buffer.from(text)), 'undecodable_audio', detail);
    }
    for (let seed = 0; seed < 20; seed++) await assertRejected(decoded(randomBytes(70_000, seed)), 'undecodable_audio');
  });

  it('formats that it knows but does not decode, by name', async () => {
    const names = { 'adpcm.wav': /IMA ADPCM/, 'flac.oga': /neither Vorbis/ };
    for (const [name, detail] of Object.entries(names)) {
      await assertRejected(decoded(fixture(`unsupported-${name}`)), 'undecodable_audio', detail);
    }
  });

  it('samples that are not finite', async () => {
    for (const value of [Number.NaN, Infinity, -Infinity]) {
      const bytes = edited('float.wav', (wav) => wav.writeFloatLE(value, wav.length - 4));
      await assertRejected(decoded(bytes), 'undecodable_audio', new RegExp(`sample 300 is ${value}`));
    }
    const beyondFloat32 = edited('double.wav', (wav) => wav.writeDoubleLE(1e300, wav.length - 8));
    await assertRejected(decoded(beyondFloat32), 'undecodable_audio', /Infinity/);
  });

  it('a header past the limits', async () => {
    const setLength = (ogg: Buffer) =>
      oggPages(ogg)
        .at(-1)!
        .writeBigInt64LE(2n ** 40n, 6);
    const cases: [Buffer, RegExp][] = [
      [edited('speech.wav', (wav) => wav.writeUInt16LE(22529, 22)), /22529 channels/],
      [edited('speech.wav', (wav) => wav.writeUInt32LE(1, 24)), /1 Hz/],
      [edited('speech.wav', (wav) => wav.writeUInt32LE(4e9, 24)), /4000000000 Hz/],
      [edited('speech.wav', (wav) => wav.writeUInt32LE(1e9, 40)), /14400 s/],
      [edited('rf64.wav', (wav) => wav.writeBigInt64LE(2n ** 50n, 28)), /14400 s/],
      [edited('speech.flac', (flac) => flac.writeUInt32BE(4e9, 22)), /14400 s/],
      [resealed(edited('speech.ogg', setLength)), /14400 s/],
      [resealed(edited('speech.opus', setLength)), /14400 s/],
      [resealed(edited('speech.ogg', (ogg) => ogg.writeUInt8(200, 39))), /200 channels/],
    ];
    for (const [bytes, detail] of cases) await assertRejected(decoded(bytes), 'too_large', detail);
  });

  it('an mp3 whose frames add up to more than the limit', async () => {
    const frame = Buffer.alloc(72).fill('ffe318c0', 0, 4, 'hex'); // 72 ms at 8 kHz
    await assertRejected(decoded(Buffer.alloc(72 * 200_001, frame)), 'too_large', /14401 s/);
  });
});

describe('the decoders', () => {
  const brokenPackets = (name: string, page: number) =>
    resealed(edited(name, (ogg) => oggPages(ogg)[page]!.fill(0xff, 100)));

  it('give a clip the same samples whatever came before it', async () => {
    const others = ['stereo.mp3', 'stereo.ogg', 'six-channels.opus', '24-bit.flac'].map(fixture);
    const failing = [brokenPackets('speech.ogg', 1), brokenPackets('speech.ogg', 3), brokenPackets('speech.opus', 3)];
    for (const name of SPEECH) {
      const expected = await decoded(fixture(name));
      for (const bytes of others) await decoded(bytes);
      assert.deepEqual(await decoded(fixture(name)), expected);
      for (const bytes of failing) await assertRejected(decoded(bytes), 'undecodable_audio', /damaged/);
      assert.deepEqual(await decoded(fixture(name)), expected);
    }
  });

  it('serve clips that arrive at once', async () => {
    const names = ['speech.mp3', 'stereo.mp3', 'speech.ogg', 'stereo.ogg', 'speech.opus', 'stereo.opus'];
    const together = await Promise.all(names.map((name) => decoded(fixture(name))));
    for (const [index, name] of names.entries()) assert.deepEqual(together[index], await decoded(fixture(name)));
  });

  it('keep one instance with a clean heap, and replace it after a trap', async () => {
    const { MPEGDecoder } = await import('mpg123-decoder');
    type Exports = Memory & { mpeg_decoder_feed(decoder: number): number };
    const lend = wasmCodec<Exports>('test', () => new MPEGDecoder());
    const soil = (wasm: Exports) => {
      const block = new Uint8Array(wasm.HEAP, allocate(wasm, 4e6), 4e6);
      const clean = block.subarray(64, 1e5).every((byte) => byte !== 0xa5) && block.at(-1) === 0;
      block.fill(0xa5);
      return { heap: wasm.HEAP, state: [block.byteOffset, clean] };
    };
    const first = await lend(soil);
    const second = await lend(soil);
    assert.equal(second.heap, first.heap);
    assert.deepEqual(second.state, [first.state[0], true]);

    const trap = lend((wasm) => wasm.mpeg_decoder_feed(2 ** 30));
    await assertRejected(trap, 'undecodable_audio', /test decoder failed: memory access out of bounds/);
    assert.notEqual((await lend(soil)).heap, first.heap);
  });

  it('keep their notes to themselves', async (t) => {
    const print = t.mock.method(console, 'error', () => {});
    // Layer II joint stereo that shares bands from 16 on, of the 12 that it has.
    const frame = Buffer.alloc(288).fill('fffd4870', 0, 4, 'hex');
    assert.equal((await decoded(Buffer.alloc(5 * 288, frame))).samples.length, 5 * 1152);
    assert.equal(print.mock.callCount(), 0);
    assert.equal(console.error, print);
  });

  it('are loaded only when their format is met', () => {
    const script = `
      import { readFileSync } from 'node:fs';
      import { decodeAudio } from '${new URL('../../src/audio/decode.js', import.meta.url)}';
      const { compile } = WebAssembly;
      let compiled = 0;
      WebAssembly.compile = (bytes) => (compiled += bytes.length > 20000, compile(bytes));
      for (const name of ${JSON.stringify([...SPEECH, ...SPEECH])}) {
        await decodeAudio(readFileSync(name));
        process.stdout.write(String(compiled));
      }`;
    const run = spawnSync(process.execPath, ['--input-type=module', '-e', script], { cwd: FIXTURES, encoding: 'utf8' });
    assert.deepEqual([run.stdout, run.stderr], ['0012333333', '']);
  });
});
