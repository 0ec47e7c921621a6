import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inspect } from 'node:util';
import { UsageError } from '../../src/core/errors.js';
import { loadPipeline, parsePipeline } from '../../src/pipeline/load.js';
import { pipelineFile } from '../support/cli.js';

const GOOD = `vars:
  input: a.tar
  rate: 24000
source:
  webdataset: { files: "\${input}" }
stages:
  - decode: {}
  - resample: { rate: "\${rate}" }
  - mimi: { codebooks: 8 }
sink:
  arrow: { path: out }
`;

async function errorOf(text: string, sets: string[] = []): Promise<string> {
  const error = await parsePipeline(text, 'p.yaml', sets).then(
    () => assert.fail('it was accepted'),
    (error) => error,
  );
  assert.ok(error instanceof UsageError, error.stack);
  return error.message;
}

const MISTAKES: [from: string, to: string, message: RegExp][] = [
  ['codebooks:', 'codebook:', /^p.yaml:9:13: stages\[2\].mimi.codebook: unknown option; did you mean `codebooks`\?$/],
  ['codebooks: 8', 'codebooks: 33', /^p.yaml:9:13: stages\[2\].mimi.codebooks: must be at most 32, not 33$/],
  ['codebooks: 8', 'codebooks: many', /^p.yaml:9:13: .*must be a number, not "many"$/],
  ['- mimi', '- Mimi', /^p.yaml:9:5: .*unknown stage; did you mean `mimi`\?$/],
  ['webdataset', 'web-dataset', /^p.yaml:5:3: .*unknown source; did you mean `webdataset`\?$/],
  ['stages', 'Stages', /^p.yaml:6:1: Stages: unknown option; did you mean `stages`\?$/],
  ['vars', 'Vars', /^p.yaml:1:1: Vars: unknown option; did you mean `vars`\?/],
  ['{ path: out }', '{}', /^p.yaml:11:3: sink.arrow.path: is required, as text$/],
  ['sink:\n  arrow: { path: out }', '', /^p.yaml:1:1: sink: needs the name of a sink.*`arrow`/],
  ['${input}', '${imput}', /^p.yaml:5:17: source.webdataset.files: no var `imput`.*did you mean `input`\?$/],
  ['"${input}"', '${input}', /^p.yaml:5:\d+: .*needs quotes/],
  ['input: a.tar', 'input:', /give it with --set input=VALUE/],
  ['  - decode: {}\n', '', /^p.yaml:7:5: stages\[0\].resample: needs decoded audio; put `- decode: \{\}` before it$/],
  ['rate: 24000', 'rate: 16000', /^p.yaml:9:5: stages\[2\].mimi: needs audio at 24000 Hz, not 16000 Hz/],
  ['mimi: { codebooks: 8 }', 'mimi:\n    codebooks: 8', /^p.yaml:10:5: .*indent it further.*option of `mimi`$/],
  ['decode: {}', 'filter: { duration: { mni: 1 } }', /^p.yaml:7:27: .*duration.mni: unknown option; .*`min`/],
  ['decode: {}', 'filter: { where: { a: { mim: 1 } } }', /where.a.mim: unknown option; did you mean `min`\?$/],
  [
    'decode: {}',
    './absent.js: {}',
    /^p.yaml:7:5: stages\[0\]\[.\/absent.js\]: cannot be loaded: there is no \/.*folder/,
  ],
  ['decode: {}', 'dist/mine.js: {}', /unknown stage; .*stage of your own starts with \.\/$/],
  ['rate: 24000', 'rate: fast', /^p.yaml:8:17: .*must be a number, not "fast" \(from the var `rate`\)$/],
  ['path: out', 'path: out, columns: [id, id]', /^p.yaml:11:23: sink.arrow.columns: names `id` twice$/],
  ['input: a', 'input:\u00a0a', /^p.yaml:2:9: this is a no-break space/],
  ['  - mimi', '\u00a0 - mimi', /^p.yaml:9:1: this is a no-break space/],
  ['vars:', '```yaml\nvars:', /^p.yaml:1:1: remove the lines of Markdown's/],
  ['sink:', 'source: {}\nsink:', /^p.yaml:10:1: Map keys must be unique/],
];

for (const [from, to, message] of MISTAKES) {
  test(`names the place and cause of ${JSON.stringify(to || `no ${from}`)}`, async () => {
    assert.match(await errorOf(GOOD.replace(from, () => to)), message);
  });
}

test('lists every mistake, in the order of the file', async () => {
  const lines = (await errorOf(GOOD.replace('path', 'paht').replace('decode', 'decod'))).split('\n');
  assert.deepEqual(
    lines.map((line) => line.split(':')[1]),
    ['7', '11', '11'],
  );
});

test('--set keeps text as typed, converts numbers and takes lists', async () => {
  const files = async (set: string) =>
    ((await parsePipeline(GOOD, 'p', [set])).source.options as { files: unknown }).files;
  for (const text of [
    '007',
    'a: b # c',
    '${rate}',
    'x=y',
    '[ab].tar',
    'true',
    '{0..9}.tar',
    '{a,b}',
    '{speaker}: {text}',
    '[0]: x',
  ]) {
    assert.equal(await files(`input=${text}`), text);
  }
  assert.deepEqual(await files('input=[a.tar, b.tar]'), ['a.tar', 'b.tar']);
  assert.match(await errorOf(GOOD, ['rate=8000']), /not 8000 Hz/);
  assert.match(await errorOf(GOOD, ['inptu=x']), /^--set inptu: .*did you mean `input`\?$/);
  assert.match(await errorOf(GOOD, ['input']), /name=value/);
});

test('a var may use those above it, and $${ is literal', async () => {
  const text = GOOD.replace('  input: a.tar', () => '  root: /data\n  input: ${root}/$${x}.tar');
  assert.equal(
    ((await parsePipeline(text, 'p', ['root=/mnt'])).source.options as { files: string }).files,
    '/mnt/${x}.tar',
  );
});

test('a BOM, other line ends, blank lines and a document marker change nothing', async () => {
  for (const end of ['\r\n', '\r']) {
    const saved = `\ufeff# A title\n---\n${GOOD}\n\n`.replaceAll('\n', end);
    assert.deepEqual((await loadPipeline(pipelineFile(saved))).definition, (await parsePipeline(GOOD, 'p')).definition);
  }
});

test("the vyvotts pipeline takes each codec's own model unless another is named", async () => {
  const modelOf = async (...sets: string[]) => (await loadPipeline('vyvotts', sets)).stages.at(-2)!.options;
  assert.deepEqual(await modelOf(), { model: 'kyutai/mimi', codebooks: 8 });
  assert.deepEqual(await modelOf('codec=snac'), { model: 'hubertsiuzdak/snac_24khz' });
  assert.deepEqual(await modelOf('codec=snac', 'model=me/snac'), { model: 'me/snac' });
});

test('--set takes a map in place of a name', async () => {
  const marks = { startOfHuman: 10, endOfHuman: 11, startOfAi: 12, endOfAi: 13, startOfSpeech: 14, endOfSpeech: 15 };
  const layout = { endOfText: 2, ...marks, audioStart: 20 };
  for (const text of [JSON.stringify(layout), inspect(layout)]) {
    const { options } = (await loadPipeline('vyvotts', [`layout=${text}`])).stages.at(-1)!;
    assert.deepEqual((options as { layout: unknown }).layout, layout);
  }
});

test('refuses files that are, or expand to, too much', async () => {
  const doubling = Array.from({ length: 60 }, (_, i) => `  v${i + 1}: "\${v${i}}\${v${i}}"`).join('\n');
  assert.match(await errorOf(GOOD.replace('vars:', () => `vars:\n  v0: x\n${doubling}`)), /expands to more than 4 MiB/);
  const aliases = Array.from({ length: 30 }, (_, i) => `  v${i + 1}: &v${i + 1} [*v${i}, *v${i}]`).join('\n');
  assert.match(await errorOf(GOOD.replace('vars:', `vars:\n  v0: &v0 x\n${aliases}`)), /alias count/);
  assert.match(
    await errorOf(GOOD.replace('vars:', 'vars:\n  loop: &loop [*loop]')),
    /expands to more than|alias count/,
  );
  await assert.rejects(loadPipeline(pipelineFile(`#${'x'.repeat(2 ** 22)}`)), /at most 4 MiB/);
});

test('a shipped pipeline loads by name', async () => {
  assert.deepEqual(
    (await loadPipeline('emilia-mimi')).columns.map(({ name }) => name),
    ['id', 'shard', 'text', 'speaker', 'duration', 'codes'],
  );
  await assert.rejects(loadPipeline('emilia_mimi'), /did you mean `emilia-mimi`/);
});

test('text and metadata are judged before decoding, and the true duration after it', async () => {
  const order = async (text: string) => (await parsePipeline(text, 'p')).stages.map(({ label }) => label).join(' ');
  const filter = '  - filter: { dropBlankText: true, duration: { max: 9 } }\n';
  assert.equal(await order(GOOD.replace('  - decode', `${filter}  - decode`)), 'filter decode filter_2 resample mimi');
  assert.equal(await order(GOOD.replace('  - mimi', `${filter}  - mimi`)), 'filter decode resample filter_2 mimi');
});
