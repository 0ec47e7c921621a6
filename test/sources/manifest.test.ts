import assert from 'node:assert/strict';
import { join } from 'node:path';
import { describe, it } from 'node:test';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { RunError } from '../../src/core/errors.js';
import manifest from '../../src/sources/manifest.js';
import { labelled, readAll, tree } from './corpus-support.js';
import { brief, clipsOf, dropsOf } from './support.js';

const root = tree(labelled('a.wav', 'b.wav', 'é 語.wav', 'wavs/LJ1.wav', 'wavs/LJ2.flac', 'clips/c.mp3', 'v.mp4.wav'));
let made = 0;

function read(content: string | Uint8Array, options: object = {}, how = {}, ending = 'txt') {
  const name = `m${made++}.${ending}`;
  return readAll(manifest, { files: join(tree({ [name]: content }, root), name), ...options }, how);
}
const rows = async (...args: Parameters<typeof read>) => (await read(...args)).entries.map(brief);

describe('manifests of known corpora need no options', () => {
  it('LJSpeech, with quotations that span rows and columns', async () => {
    assert.deepEqual(await rows('LJ1|"It was 1|"It was one\nLJ2|so."|so."\nLJ1|"All"|"All"\nLJ2|"a|b"\nLJ3|x|x'), [
      ['LJ1', '"It was one', 'wavs/LJ1.wav'],
      ['LJ2', 'so."', 'wavs/LJ2.flac'],
      ['LJ1', '"All"', 'wavs/LJ1.wav'],
      ['LJ2', 'b"', 'wavs/LJ2.flac'],
      ['LJ3', 'missing_audio'],
    ]);
  });

  it('Common Voice, with bare and with escaped quotes', async () => {
    const sentences = ['"Open', 'shut"', '"Whole."', '"""Hi,"" he said"'];
    const tsv = `client_id\tpath\tsentence\tup_votes\tage\n${sentences.map((text) => `007\tc.mp3\t${text}\t2\t\n`).join('')}`;
    const clips = clipsOf((await read(tsv, {}, { meta: ['up_votes', 'age'] })).entries);
    assert.deepEqual(
      clips.map(({ text }) => text),
      ['"Open', 'shut"', '"Whole."', '"Hi," he said'],
    );
    const { id, speaker, meta, path } = clips[0]!;
    assert.deepEqual([id, speaker, meta, path], ['c', '007', { up_votes: '2', age: null }, join(root, 'clips/c.mp3')]);
  });

  it('NeMo and other JSON Lines, whose fields vary in type', async () => {
    const { entries } = await read(
      `{"audio_filepath": ${JSON.stringify(join(root, 'a.wav'))}, "text": 1.50, "duration": "2.5", "id": 12345678901234567890}
      {"Audio": {"path": "wavs\\\\LJ1.wav"}, "Text": "two", "duration": NaN, "speaker": 7}
      {"audio": "b.wav", "text": "cut
      {"audio": "b.wav"}
      {"text": "no audio"}`,
    );
    assert.deepEqual(entries.slice(0, 2).map(brief), [
      ['12345678901234567890', '1.50', 'a.wav'],
      ['wavs\\LJ1', 'two', 'wavs/LJ1.wav'],
    ]);
    assert.deepEqual(
      clipsOf(entries).map(({ duration, speaker }) => [duration, speaker]),
      [
        [2.5, null],
        [null, '7'],
      ],
    );
    const drops = dropsOf(entries).map(({ reason, detail }) => `${reason} ${/line \d+/.exec(detail)}`);
    assert.deepEqual(drops, ['bad_metadata line 3', 'missing_text line 4', 'missing_audio line 5']);
  });

  it('an index of names, without transcripts', async () => {
    const { entries } = await read('a,"a dog, running",3\n\n b.wav \nv.mp4,x,y,z\ngone,x,y', {
      fields: { text: null },
    });
    assert.deepEqual(entries.map(brief), [
      ['a', null, 'a.wav'],
      ['b', null, 'b.wav'],
      ['v', null, 'v.mp4.wav'],
      ['gone', 'missing_audio'],
    ]);
    assert.equal((entries[3] as { path?: string }).path, join(root, 'gone.wav'));
  });
});

describe('a table as people save it', () => {
  const clean = 'file_name,transcription,duration\na.wav,"Hi, ""you""",1.5\né 語.wav,"Ça\nva; 語",2\n';
  const semicolons = 'file_name;transcription;duration\na.wav;"Hi, ""you""";1,5\né 語.wav;"Ça\nva; 語";2\n';
  const forms: Record<string, Parameters<typeof read>> = {
    clean: [clean],
    'a BOM, CRLF and no last line break': [`\ufeff${clean.replaceAll('\n', '\r\n').trim()}`],
    'CR alone': [clean.replaceAll('\n', '\r')],
    'semicolons and decimal commas': [`sep=;\n${semicolons}`],
    tabs: ['file_name\ttranscription\tduration\na.wav\tHi, "you"\t1.5\né 語.wav\t"Ça\nva; 語"\t0:02\n'],
    'other header case': [clean.replace('file_name,transcription,duration', 'File Name,TRANSCRIPTION ,Duration')],
    'a title, blank rows and empty columns': [`My corpus, v2,,\n\n${clean.replace(/(n|5|2)\n/g, '$1,,\n,,,\n\n')}`],
    'spaces after commas': ['file_name, text, duration\na.wav, "Hi, ""you""", 1.5\né 語.wav, "Ça\nva; 語", 2\n'],
    'its header twice': [clean.replace('1.5\n', '1.5\nfile_name,transcription,duration\n')],
    'no header': [clean.replace(/.*\n/, 'A title\n'), { header: ['audio', 'text', 'duration'] }],
    'no header, and spaces': [
      'a.wav| Hi, "you"| １.５\né 語.wav| "Ça\nva; 語"| 2',
      { header: ['audio', 'text', 'duration'] },
    ],
    'numbered columns': [clean.replace(/.*\n/, ''), { fields: { text: '2', duration: '3' } }],
    'its own names': [
      clean.replace(/.*\n/, 'Datei,Satz,Dauer\n'),
      { fields: { audio: 'datei', text: 'Satz', duration: 'Dauer' } },
    ],
    'UTF-16': [Buffer.from(`\ufeff${clean}`, 'utf16le'), { encoding: 'utf-16le' }],
    gzip: [gzipSync(clean), {}, {}, 'csv.gz'],
  };
  for (const [title, [content, options, , ending]] of Object.entries(forms)) {
    it(title, async () => {
      const { entries } = await read(content, options, { resume: true }, ending);
      assert.deepEqual(entries.map(brief), [
        ['a', 'Hi, "you"', 'a.wav'],
        ['é 語', 'Ça\nva; 語', 'é 語.wav'],
      ]);
      assert.deepEqual(
        clipsOf(entries).map(({ duration }) => duration),
        [1.5, 2],
      );
    });
  }

  it('keeps unescaped quotes and commas in a transcript, and a transcript that looks like a header', async () => {
    const texts = [
      'text',
      '"Open, and',
      'shut"',
      'a 5" disk',
      '"Hi," I said',
      'one, two, three',
      '"No", I said',
      '"never shut',
    ];
    const found = await rows(texts.map((text) => `a.wav,${text}\n`).join(''), { header: ['audio', 'text'] });
    assert.deepEqual(
      found.map(([, text]) => text),
      texts,
    );
    assert.equal((await rows('a|1|x\nb|3|y', { fields: { speaker: '2', text: '3' } })).length, 2);
    assert.deepEqual(await rows('a|one\nb|file\n'), [
      ['a', 'one', 'a.wav'],
      ['b', 'file', 'b.wav'],
    ]);
  });

  it('tells a quotation over two rows from a line break in a cell, by their ids', async () => {
    assert.deepEqual(await rows('id,text\nLJ1,"It was\nLJ2,so."\nLJ1,"In\n1984, then"\n'), [
      ['LJ1', '"It was', 'wavs/LJ1.wav'],
      ['LJ2', 'so."', 'wavs/LJ2.flac'],
      ['LJ1', 'In\n1984, then', 'wavs/LJ1.wav'],
    ]);
  });

  it('rejects only the row that has too many cells, too few, or bad bytes', async () => {
    const csv = Buffer.from('audio,text,speaker\na.wav,one, two,s\na.wav\na.wav,caf\xe9,s\n,x,s\nb.wav,ok,s', 'latin1');
    assert.deepEqual(
      (await rows(csv)).map(([, second]) => second),
      ['bad_metadata', 'missing_text', 'bad_metadata', 'missing_audio', 'ok'],
    );
    assert.equal((await rows(csv, { encoding: 'windows-1252' }))[2]![1], 'café');
  });

  it('neither cuts a transcript at a bare comma nor adds an unnamed column to it', async () => {
    const texts = async (csv: string) => (await rows(csv)).map(([, second]) => second);
    const expected = ['one', 'bad_metadata', 'three'];
    assert.deepEqual(await texts('audio,text,note\na.wav,one,\na.wav,two, or so,\na.wav,three,x,,'), expected);
    assert.deepEqual(await texts('audio,text,\na.wav,one,\na.wav,two,noisy\na.wav,three,'), expected);
    assert.deepEqual(await texts('audio,text,note\na.wav,one, two,\na.wav,so, then,'), Array(2).fill('bad_metadata'));
    assert.deepEqual(await texts('a|one|\na|2|two\na|three|'), expected);
  });

  it('names the cause where it cannot tell', async () => {
    const faults: [string | Uint8Array, RegExp, object?][] = [
      ['a.wav|7|Hello\nb.wav|8|There', /3 columns and no header.*header: \[audio, speaker, text\]/],
      ['a|Elizabeth said so|Elizabeth\nb|Good day|Elizabeth\nb|And to you|Tom', /3 columns and no header/],
      ['audio,words\na.wav,x', /no column for the text. Its columns are: audio, words/],
      ['audio,text\na.wav,x', /no column named who/, { fields: { speaker: 'who' } }],
      ['audio,text,text\na.wav,x,y', /several columns named text/],
      ['a.wav\nb.wav', /text: null/],
      [Buffer.from('\ufeffaudio,text', 'utf16le'), /UTF-16/],
      ['PK\x03\x04\0\0', /spreadsheet/],
      ['[\n {"audio": "a.wav"}\n]', /one JSON document/],
      ['\n \n', /has no rows/],
      [`a|b\n${'x'.repeat(17 * 2 ** 20)}`, /line 2 is longer than/],
    ];
    for (const [content, message, options] of faults) await assert.rejects(read(content, options), message);
  });
});

it('any file gives rows or a message, never a crash', () => {
  const pieces = [
    ...',;|\t"\n\r{}[]:\0\ufeff ',
    'audio',
    'text',
    'offset',
    '__proto__',
    'a.wav',
    'file://',
    '1,5',
    '{"audio":',
  ];
  const content = fc.string({ unit: fc.constantFrom(...pieces), maxLength: 30 });
  const options = fc.constantFrom({}, { header: true }, { header: ['audio', 'text'] }, { fields: { text: null } });
  return fc.assert(
    fc.asyncProperty(content, options, async (text, given) => {
      await read(text, given).catch((error) => assert.ok(error instanceof RunError, error.stack));
    }),
    { seed: 7, numRuns: 200 * Number(process.env.FUZZ_RUNS ?? 1) },
  );
});

describe('shards', () => {
  const text = fc.string({ unit: fc.constantFrom(...'a ,;|\t"\n語'), maxLength: 8 });

  it('hold each row of any well-formed CSV once, wherever they are cut and resumed', () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(fc.tuple(text, text), { minLength: 1, maxLength: 8 }),
        fc.constantFrom(',', ';'),
        fc.constantFrom('\n', '\r\n'),
        fc.integer({ min: 3, max: 80 }),
        async (table, delimiter, ending, bytes) => {
          const quote = (cell: string) =>
            /["\n]/.test(cell) || cell.includes(delimiter) ? `"${cell.replaceAll('"', '""')}"` : cell;
          const lines = [['text', 'audio', 'note'], ...table.map(([first, last]) => [first, 'a.wav', last])];
          const csv = lines.map((cells) => cells.map(quote).join(delimiter) + ending).join('');
          const { entries, shards } = await read(csv, { shardKilobytes: bytes / 1024 }, { resume: true });
          assert.deepEqual(
            entries.map(brief),
            table.map(([first]) => ['a', first, 'a.wav']),
          );
          assert.equal(
            shards.reduce((sum, { size }) => sum + size!, 0),
            Buffer.byteLength(csv),
          );
        },
      ),
      { seed: 5, numRuns: 100 * Number(process.env.FUZZ_RUNS ?? 1) },
    ));

  it('do not change what is made of any damaged file', () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(text, { maxLength: 10 }),
        fc.constantFrom(',', '|'),
        fc.integer({ min: 3, max: 40 }),
        async (pieces, delimiter, bytes) => {
          const content = `audio${delimiter}text\n${pieces.join(`\na.wav${delimiter}`)}`;
          const seconds = async (options: object) =>
            (await rows(content, options, { resume: true })).map(([, second]) => second);
          assert.deepEqual(await seconds({ shardKilobytes: bytes / 1024 }), await seconds({}));
        },
      ),
      { seed: 6, numRuns: 40 * Number(process.env.FUZZ_RUNS ?? 1) },
    ));
});
