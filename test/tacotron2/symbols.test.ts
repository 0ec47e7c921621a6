import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { dictionary } from 'cmu-pronouncing-dictionary';
import fc from 'fast-check';
import type { Clip } from '../../src/core/clip.js';
import stage from '../../src/stages/symbols.js';
import { PHONEMES } from '../../src/text/symbols/alphabet.js';
import { cmudict } from '../../src/text/symbols/cmudict.js';
import english from '../../src/text/symbols/english.js';
import { englishWords } from '../../src/text/symbols/english-words.js';
import korean from '../../src/text/symbols/korean.js';
import { readLexicon } from '../../src/text/symbols/lexicon.js';
import { assertRejected, runStage } from '../audio/support.js';
import { repoPath, tempFolder } from '../support/files.js';
import { writeFiles } from '../support/output.js';

async function idsOf(options: object, fields: Partial<Clip>) {
  const { symbols } = (await runStage(stage, options, fields)).columns;
  return (symbols as Int32Array[] | undefined)?.map((row) => [...row]);
}

test("gives the ids of the original's tokenizers", async () => {
  for (const line of readFileSync(repoPath('test/fixtures/tacotron2/symbols.jsonl'), 'utf8').trim().split('\n')) {
    const { language, text, ids } = JSON.parse(line);
    assert.deepEqual(await idsOf({ language, marks: 'original' }, { text }), [ids], text);
    assert.deepEqual(
      await idsOf({ language, marks: 'original' }, { text: `${text.normalize('NFD')}\r\n` }),
      [ids],
      text,
    );
  }
});

test('by default the end and unknown symbols have ids of their own', async () => {
  assert.deepEqual(await idsOf({}, { text: "B!'..." }), [[59, 79, 0, 1, 38, 40]]);
  assert.deepEqual(await idsOf({ language: 'korean' }, { text: "가! '" }), [[11, 30, 0, 78, 1, 79]]);
});

test('says what the original drops or garbles', () => {
  const spoken = {
    '£2.50 or €1': 'two pounds , fifty pence or one euro',
    '$1.5 million': 'one point five million dollars',
    '5% and/or AT&T': 'five percent and or at and t',
    '3.05 in the 1990s': 'three point zero five in the nineteen nineties',
    '1,2,3': 'one , two , three',
  };
  for (const [text, words] of Object.entries(spoken)) assert.equal(englishWords(text).join(' '), words);
  const hangul = { '0.5mg': '영쩜 오밀리그램', '100000000원': '일억 원', '3-4': '삼-사' };
  for (const [text, words] of Object.entries(hangul)) assert.equal(korean(text).join('').normalize(), words);
});

test('finds every word of the dictionary, and reads others by rule', () => {
  for (const [word, entry] of Object.entries(dictionary)) {
    if (cmudict(word)?.join(' ') !== entry.replace(/ #.*/, '')) assert.fail(word);
  }
  assert.equal(cmudict('blorfs'), undefined);
  assert.equal(english('blorfs').join(' '), 'B L AO1 R F S');
});

test('any text gives symbols of the table, and no digit goes unsaid', () => {
  const pieces = fc.constantFrom(..."0 19 7th , . $ £ % - ' mr. read constructor 가 ㄳ ㅙ kg".split(' '), ' ');
  const texts = fc.oneof(fc.string({ unit: pieces, maxLength: 40 }), fc.string({ unit: 'binary' }), fc.string());
  const known = new Set([...PHONEMES, ..."!',.?", '...']);
  const property = fc.property(texts, (text) => {
    assert.deepEqual(
      english(text).filter((symbol) => !known.has(symbol)),
      [],
    );
    if (/\d/.test(text)) assert.match(english(text).join(''), /[A-Z]/);
    assert.doesNotMatch(korean(text).join(''), /[\da-zA-Zㄱ-ㅣ가-힣]/);
  });
  fc.assert(property, { seed: 1, numRuns: 1500 });
});

test('takes alternatives from text and lists, each once', async () => {
  const meta = { one: 'two', list: ['2', null, ' ', 'b'] };
  const { columns } = await runStage(stage, { alternatives: ['one', 'list', 'absent'] }, { text: '2', meta });
  assert.equal(columns.transcripts, '["2","two","b"]');
  const [digit, word, letter] = columns.symbols as Int32Array[];
  assert.deepEqual([digit, letter], [word, Int32Array.of(59, 79, 40)]);
  await assertRejected(runStage(stage, { alternatives: ['x'] }, { text: 'a', meta: { x: {} } }), 'bad_metadata');
  await assertRejected(runStage(stage, {}, {}), 'missing_text');
  await assertRejected(runStage(stage, {}, { text: 'a'.repeat(100_001) }), 'too_large');
  assert.equal(await idsOf({}, { text: '?!' }), undefined);
});

test("a lexicon comes first, in any of CMUdict's forms, and a fault names its line", async () => {
  const lexicon = (text: string) => readLexicon(join(writeFiles(tempFolder(), [['words', text]]), 'words'));
  const { words } = await lexicon(
    '\uFEFF;;; Names\r\nTOMATO  T AH0 M AA1 T OW2\r\n\r\nZoë\t1 z ow1 # short\r\nzoe 2 Z\r\n',
  );
  assert.equal(english('Tomato, zoë', words).join(' '), 'T AH0 M AA1 T OW2 , Z OW1');
  await assert.rejects(lexicon('a AH0\nb B IY'), /line 2: "IY" is no ARPAbet phoneme/);
  await assert.rejects(readLexicon(join(tempFolder(), 'none')), /cannot be read/);
});
