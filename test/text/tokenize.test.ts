import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { OptionError, RunError } from '../../src/core/errors.js';
import { LIMITS } from '../../src/core/limits.js';
import tokenize from '../../src/stages/tokenize.js';
import { loadTokenizer } from '../../src/text/tokenizers/tokenizer.js';
import { tempFolder } from '../support/files.js';
import { writeFiles } from '../support/output.js';
import { fixture, idsOf, through } from './support.js';

const EXPECTED: { texts: string[]; tokenizers: Record<string, { vocabulary: number; ids: number[][] }> } = JSON.parse(
  readFileSync(fixture('expected.json'), 'utf8'),
);
const [BOS, EOS] = [400, 401];
const tokenizer = fixture();
const bare = { tokenizer, bos: false, strip: false };
const saved = (name: string, content: string | Uint8Array) => join(writeFiles(tempFolder(), [[name, content]]), name);
const definition = () => JSON.parse(readFileSync(fixture('tokenizer.json'), 'utf8'));

for (const [file, { vocabulary, ids }] of Object.entries(EXPECTED.tokenizers)) {
  test(`${file} gives Python's ids and vocabulary, by its path or its folder`, async () => {
    assert.deepEqual(await idsOf({ tokenizer: fixture(file) }, EXPECTED.texts), ids);
    assert.deepEqual((await through(tokenize, { tokenizer, file }, [])).prepared?.facts, { vocabulary });
  });
}

for (const [file, specials] of Object.entries({
  'tokenizer.json': ['<|begin_of_text|>', '<|end_of_text|>'],
  'unigram.json': ['<s>', '</s>'],
  'bytes.model': ['<s>', '</s>'],
})) {
  test(`no text gives a special token of ${file}`, async () => {
    const { encode, idOf } = await loadTokenizer(fixture(file));
    const forbidden = specials.map(idOf);
    assert.ok(!forbidden.includes(undefined));
    const text = fc.string({
      unit: fc.oneof(fc.constantFrom(...specials, ' ', '\ud800'), fc.string({ unit: 'binary' })),
    });
    await fc.assert(
      fc.asyncProperty(text, async (text) => !(await encode(text)).some((id) => forbidden.includes(id))),
      { seed: 1 },
    );
  });
}

test('a special token that the merges could build stays text too', async () => {
  const special = { single_word: false, lstrip: false, rstrip: false, normalized: false, special: true };
  const model = { type: 'BPE', vocab: { '<': 0, s: 1, '>': 2, 's>': 3, '<s>': 4 }, merges: ['s >', '< s>'] };
  const path = saved('t.json', JSON.stringify({ added_tokens: [{ id: 4, content: '<s>', ...special }], model }));
  assert.deepEqual(await idsOf({ tokenizer: path, bos: '<s>' }, ['<s>']), [[4, 0, 3]]);
});

test('the template may spell a special token, and a speaker or field may not', async () => {
  const spelt = '<|end_of_text|>';
  const [plain] = await idsOf(bare, [`${spelt}/${spelt}/${spelt}`]);
  const row = { text: spelt, speaker: spelt, meta: { mood: spelt } };
  assert.deepEqual(await idsOf({ ...bare, template: `{speaker}/{mood}/{text}${spelt}` }, [row]), [[...plain!, EOS]]);
});

test('the prefix goes only on rows with a speaker, and the text is stripped as Python strips', async () => {
  const rows = [
    { text: '\x85 Hi {speaker} $& \n', speaker: 'Ann' },
    { text: '\ufeffHi', speaker: '' },
    { text: 'Hi', speaker: null },
  ];
  assert.deepEqual(
    await idsOf({ tokenizer, speakerPrefix: '{speaker}: ', template: '[0]{text}' }, rows),
    await idsOf({ tokenizer, strip: false }, ['Ann: [0]Hi {speaker} $&', '[0]\ufeffHi', '[0]Hi']),
  );
});

test('`bos` and `eos` replace what the tokenizer adds', async () => {
  const [text] = await idsOf(bare, ['life']);
  const marked = async (options: object) => (await idsOf({ tokenizer, ...options }, ['life']))[0];
  assert.deepEqual(await marked({}), [BOS, ...text!]);
  assert.deepEqual(await marked({ eos: '<|end_of_text|>' }), [BOS, ...text!, EOS]);
  assert.deepEqual(await marked({ bos: 0, eos: 7 }), [0, ...text!, 7]);
  assert.deepEqual(await marked({ bos: 'false', eos: '7' }), [...text!, 7]);
  for (const eos of ['</s>', 403]) {
    await assert.rejects(marked({ eos }), (error) => error instanceof OptionError && /403 tokens/.test(error.message));
  }
});

test("a file's byte order mark, truncation, padding and dropout change nothing", async () => {
  const changed = {
    ...definition(),
    truncation: { direction: 'Right', max_length: 3, strategy: 'LongestFirst', stride: 0 },
    padding: { strategy: { Fixed: 99 }, direction: 'Right', pad_id: 0, pad_type_id: 0, pad_token: '!' },
    model: { ...definition().model, dropout: 0.9 },
  };
  const path = saved('T.JSON', `\ufeff${JSON.stringify(changed)}`);
  assert.deepEqual(await idsOf({ tokenizer: path }, EXPECTED.texts), EXPECTED.tokenizers['tokenizer.json']!.ids);
});

test('a row without its text or field, or with too much text, is rejected alone', async () => {
  const meta = { language: 'en' };
  const rows = [{ meta }, { text: 'a' }, { text: 'a'.repeat(LIMITS.textLength + 1), meta }, { text: 'a', meta }];
  const { clips, drops } = await through(tokenize, { tokenizer, template: '{language}{text}' }, rows);
  assert.equal(clips.length, 1);
  assert.deepEqual(
    drops.map(({ reason }) => reason),
    ['missing_text', 'bad_metadata', 'too_large'],
  );
});

test('a file that is no tokenizer is named in the error', async () => {
  const model = readFileSync(fixture('bpe.model'));
  for (const [path, message] of [
    [saved('config.json', '{"vocab_size":3}'), /config.json is not a tokenizer.json: it has no `model.vocab`/],
    [saved('t.json', JSON.stringify({ ...definition(), normalizer: 3 })), /t.json is not a tokenizer.json/],
    [saved('lfs.model', 'version https://git-lfs.github.com/spec/v1\n'), /lfs.model is not a SentencePiece model/],
    [saved('empty.model', ''), /empty.model is not a SentencePiece model/],
    [saved('cut.model', model.subarray(0, 1000)), /cut.model is not a SentencePiece model/],
    [saved('twice.model', Buffer.concat([model, model])), /twice.model is not a SentencePiece model/],
    [join(tempFolder(), 'absent.model'), /absent.model: no such file/],
    [tempFolder(), /has no tokenizer.json/],
  ] as const) {
    await assert.rejects(idsOf({ tokenizer: path }, []), (e) => e instanceof RunError && message.test(e.message), path);
  }
});
