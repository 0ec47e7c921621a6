// Healthy files as other tools write them. Each must give the audio of a fixture that reference.test.ts vouches for.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { assertRejected, decoded, edited, fixture, oggPages, resealed } from './support.js';

const join = (...parts: (Buffer | string)[]) =>
  Buffer.concat(parts.map((part) => (typeof part === 'string' ? Buffer.from(part, 'latin1') : part)));

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32LE(value);
  return bytes;
}

function itDecodesLike(name: string, variants: Record<string, Buffer>): void {
  for (const [title, bytes] of Object.entries(variants)) {
    it(`${name} ${title}`, async () => assert.deepEqual(await decoded(bytes), await decoded(fixture(name))));
  }
}

function id3v2(content: Buffer, footer = false): Buffer {
  const size = Buffer.from([21, 14, 7, 0].map((shift) => (content.length >> shift) & 127));
  return footer ? join('ID3\x04\0\x10', size, content, '3DI\x04\0\x10', size) : join('ID3\x03\0\0', size, content);
}

function ape(items: Buffer, header: boolean): Buffer {
  const frame = (flags: number) => join('APETAGEX', ...[2000, items.length + 32, 1, flags, 0, 0].map(uint32));
  return header ? join(frame(0xa0000000), items, frame(0x80000000)) : join(items, frame(0));
}

const ID3V1 = join('TAG', Buffer.alloc(125, 'x'));
/** The worst picture for a parser that looks for frames: real ones. */
const COVER = fixture('stereo.mp3');

describe('mp3', () => {
  for (const name of ['speech.mp3', 'headerless.mp3']) {
    const mp3 = fixture(name);
    itDecodesLike(name, {
      'behind cover art': join(id3v2(COVER), mp3),
      'behind two tags and padding': join(id3v2(COVER, true), id3v2(Buffer.alloc(9)), Buffer.alloc(3000), mp3),
      'behind the rest of a frame': join(mp3.subarray(300, 384), mp3),
      'before ID3v1': join(mp3, ID3V1),
      'before extended ID3v1': join(mp3, 'TAG+', Buffer.alloc(223, 'x'), ID3V1),
      'before APEv2 and ID3v1': join(mp3, ape(COVER, true), ID3V1),
      'before APE without a header': join(mp3, ape(COVER, false)),
      'before Lyrics3': join(mp3, 'LYRICSBEGIN', Buffer.alloc(2000, 'la'), '002011LYRICS200', ID3V1),
      'before ID3v2': join(mp3, id3v2(COVER, true)),
      'before padding': join(mp3, Buffer.alloc(5000)),
      'before a line break': join(mp3, '\r\n'),
    });
  }

  it('trusts the decoded length where the header counts one frame too many', async () => {
    const { samples } = await decoded(
      edited('speech.mp3', (mp3) => mp3.writeUInt32BE(44 + 1, mp3.indexOf('Info') + 8)),
    );
    assert.equal(samples.length, 44 * 576 - 576 - 529);
    assert.deepEqual(samples.subarray(0, 24000), (await decoded(fixture('speech.mp3'))).samples);
  });

  it('decodes all of a variable-bitrate file without a header, which libsndfile cuts', async () => {
    const mp3 = fixture('vbr.mp3');
    const { samples } = await decoded(mp3.subarray(192));
    assert.equal(samples.length, mp3.readUInt32BE(mp3.indexOf('Xing') + 8) * 576);
    assert.deepEqual(samples.subarray(1105, 1105 + 24000), (await decoded(mp3)).samples);
  });

  it('decodes all of two tagged files that were joined', async () => {
    const tagged = join(id3v2(COVER), fixture('speech.mp3'), ID3V1);
    const { samples } = await decoded(join(tagged, tagged));
    const single = (await decoded(tagged)).samples;
    const secondStart = 45 * 576;
    assert(single.every((sample, i) => Math.abs(sample - samples[secondStart + i]!) < 1e-4));
  });

  it('rejects joined files of different rates', () =>
    assertRejected(decoded(join(fixture('speech.mp3'), COVER)), 'undecodable_audio', /changes its sample rate/));
});

describe('WAV', () => {
  const wav = fixture('speech.wav');
  const [riff, format, data] = [wav.subarray(0, 12), wav.subarray(12, 36), wav.subarray(36)];
  const sized = (riffSize: number, dataSize: number) =>
    join('RIFF', uint32(riffSize), 'WAVE', format, 'data', uint32(dataSize), data.subarray(8));
  itDecodesLike('speech.wav', {
    'with an odd chunk': join(riff, format, 'LIST', uint32(5), 'INFOx\0', data),
    'with an odd chunk left unpadded': join(riff, format, 'LIST', uint32(5), 'INFOx', data),
    'with a chunk behind the samples': join(wav, 'LIST', uint32(4), 'INFO'),
    'with its format last': join(riff, data, format),
    'behind ID3v2': join(id3v2(COVER), wav),
    'with sizes of zero': sized(0, 0),
    'with the sizes of an empty file': sized(36, 0),
    'as sox pipes it': sized(0x7ffff024, 0x7ffff000),
    'as arecord pipes it': sized(0x80000024, 0x80000000),
    'with a wrong block size': edited('speech.wav', (bytes) => bytes.writeUInt16LE(0, 32)),
  });

  const extensible = fixture('extensible-24.wav');
  const dataAt = extensible.indexOf('data');
  itDecodesLike('extensible-24.wav', {
    'with an odd chunk': join(extensible.subarray(0, dataAt), 'LIST', uint32(1), 'x\0', extensible.subarray(dataAt)),
  });
});

describe('FLAC', () => {
  itDecodesLike('speech.flac', { 'between ID3 tags': join(id3v2(COVER), fixture('speech.flac'), ID3V1) });
  itDecodesLike('piped.flac', { 'before ID3v1': join(fixture('piped.flac'), ID3V1) });
});

describe('Ogg', () => {
  const shifted = (name: string, pages: (all: Buffer[]) => Buffer[], by: bigint) =>
    resealed(
      edited(name, (ogg) => {
        for (const page of pages(oggPages(ogg))) page.writeBigInt64LE(page.readBigInt64LE(6) + by, 6);
      }),
    );

  for (const name of ['speech.ogg', 'speech.opus']) {
    itDecodesLike(name, {
      'before ID3v1': join(fixture(name), ID3V1),
      'recorded from a broadcast a day old': shifted(name, (pages) => pages.slice(2), 48000n * 86400n),
    });

    it(`${name} gives what it holds when its last position runs ahead`, async () => {
      const { samples } = await decoded(shifted(name, (pages) => pages.slice(-1), 9600n));
      assert(samples.length < 24000 + 1024);
      assert.deepEqual(samples.subarray(0, 24000), (await decoded(fixture(name))).samples);
    });
  }

  it('drops the samples before position zero', async () => {
    const { samples } = await decoded(shifted('speech.ogg', (pages) => pages.slice(2), -100n));
    assert.deepEqual(samples, (await decoded(fixture('speech.ogg'))).samples.slice(100));
  });

  it('joins chained streams', async () => {
    const files = [fixture('speech.ogg'), fixture('speech.opus')];
    const parts = await Promise.all(files.map(async (file) => [...(await decoded(file)).samples]));
    assert.deepEqual((await decoded(join(...files))).samples, Float32Array.from(parts.flat()));
    await assertRejected(decoded(join(files[0]!, fixture('stereo.ogg'))), 'undecodable_audio', /changes its rate/);
  });

  const [first, ...rest] = oggPages(fixture('speech.opus'));
  const other = oggPages(fixture('stereo.ogg'));
  itDecodesLike('speech.opus', { 'beside a second stream': join(first!, ...other, ...rest) });

  it("applies the gain in Opus's header", async () => {
    const quiet = await decoded(resealed(edited('speech.opus', (ogg) => ogg.writeInt16LE(-20 * 256, 28 + 16))));
    const { samples } = await decoded(fixture('speech.opus'));
    assert(samples.every((sample, i) => Math.abs(sample / 10 - quiet.samples[i]!) < 1e-7));
  });
});
