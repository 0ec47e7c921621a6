import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import fc from 'fast-check';
import indexText from '../../src/stages/index-text.js';
import { spellChinese } from '../../src/text/index-tts/chinese.js';
import { spellEnglish } from '../../src/text/index-tts/english.js';
import { prepareText } from '../../src/text/index-tts/prepare.js';
import { fixture, idsOf, listOf, through } from './support.js';

const SPOKEN: Record<'en' | 'zh', [written: string, spoken: string][]> = JSON.parse(
  gunzipSync(readFileSync(fixture('spoken.json.gz'))).toString(),
);
const SPELL = { en: spellEnglish, zh: spellChinese };
const tokenizer = fixture();

test("sentences are spelled out as by wetext, except that it misses May's dates", () => {
  const differing = (language: 'en' | 'zh') =>
    SPOKEN[language]
      .filter(([written, spoken]) => SPELL[language](written).toUpperCase() !== spoken.toUpperCase())
      .map(([written]) => written);
  assert.deepEqual([SPOKEN.en.length, SPOKEN.zh.length], [150, 150]);
  assert.deepEqual(differing('en'), ['The letter is dated 26 May 1922.', 'We met on May 3, 1856, in Leeds.']);
  assert.deepEqual(differing('zh'), []);
});

test('what wetext misreads is read as a speaker would', () => {
  for (const [language, written, spoken] of [
    ['en', 'the 1980s', 'the nineteen eighties'],
    ['en', '£1,200 or $10k', 'one thousand two hundred pounds or ten thousand dollars'],
    ['en', '1990-1995', 'nineteen ninety to nineteen ninety five'],
    ['en', '"No. 5", 1 ft', '"number five", one foot'],
    ['zh', '第2名，5月2日', '第二名，五月二日'],
    ['zh', '1,234元，£3，100元', '一千二百三十四元，三英镑，一百元'],
    ['zh', '12.9英寸', '十二点九英寸'],
  ] as const) {
    assert.equal(SPELL[language](written), spoken);
  }
});

test('no digit is left, however numbers and signs are mixed', () => {
  const pieces = [
    ...'0129 .,:/-+%$¥年月第',
    '00',
    '12',
    '1984',
    '999999999',
    'th',
    's',
    'May ',
    ' pm',
    'km',
    ' million',
  ];
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(...pieces), maxLength: 14 }), (text) => {
      for (const spell of Object.values(SPELL)) assert.doesNotMatch(spell(text), /\d|undefined|\|/);
    }),
    { seed: 1, numRuns: 3000 },
  );
});

test('each language gets its own normalisation, then the punctuation map and the CJK split', () => {
  for (const [language, text, prepared] of [
    ['en', "What's “that”...; Tom's (2)", "WHAT IS 'THAT'…, TOM'S 'TWO'"],
    ['zh', '晕xuan4是ju3和lü4，有3个$！', '晕 XVAN4 是 JV3 和 LÜ4, 有 三 个 .!'],
    ['zh', '好，，，约瑟夫·高登……ok', '好 ,,, 约 瑟 夫 - 高 登 …OK'],
    ['ja', 'spk2：「ｶﾅ」は３つ。', "' カ ナ ' は 3 つ ."],
    ['fr', "ﬁn  de\n1984: it's", "FIN DE 1984, IT'S"],
    ['zh', '7', '7'],
    ['en', 'a', 'a'],
  ]) {
    assert.equal(prepareText(text!, language!), prepared);
  }
});

test('the stage cleans the text, adds no markers, and counts unknown tokens', async () => {
  const texts = [' Speaker 12：\u3000Hello\xa0world, 2 of you. ', '你好 ひ Ж', 'spk1: ', '\u3000'];
  const { clips, drops } = await through(indexText, { tokenizer }, [...texts.map((text) => ({ text })), {}]);
  assert.deepEqual(
    clips.map(({ columns }) => listOf(columns.text_ids)),
    await idsOf({ tokenizer, file: 'bpe.model' }, ['HELLO WORLD, TWO OF YOU.', '你 好 ひ Ж']),
  );
  assert.deepEqual(
    clips.map(({ text, columns }) => [text, columns.unknown_tokens]),
    [
      ['Hello world, 2 of you.', 0],
      ['你好 ひ Ж', 2],
    ],
  );
  assert.deepEqual(
    drops.map(({ reason }) => reason),
    ['blank_text', 'blank_text', 'missing_text'],
  );
});

test("a row's own language comes first, then the option, then its characters", async () => {
  const languages = async (options: object, rows: object[]) =>
    (await through(indexText, { tokenizer, ...options }, rows)).clips.map(({ columns }) => columns.text_language);
  const hinted = [' EN ', 'zh-CN', 'cn', 'JP', 'de', '', null].map((lang) => ({ text: '好 1', meta: { lang } }));
  assert.deepEqual(
    await languages({ languageField: 'lang', language: 'ko' }, hinted),
    'en zh zh ja de ko ko'.split(' '),
  );
  const texts = ['人々', '好 ok', '12, 3', 'a1@b.org', 'ni3 hao3', 'beta1 voice2'].map((text) => ({ text }));
  assert.deepEqual(await languages({}, texts), 'ja zh zh zh zh en'.split(' '));
});
