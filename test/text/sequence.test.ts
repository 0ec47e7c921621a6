import assert from 'node:assert/strict';
import { test } from 'node:test';
import { collateCsm, toRows } from '../../src/index.js';
import csm from '../../src/stages/csm.js';
import sequence from '../../src/stages/sequence.js';
import trim from '../../src/stages/trim.js';
import { TINY } from '../models/parity.js';
import { wavemill } from '../support/cli.js';
import { repoPath, tempFolder } from '../support/files.js';
import { filesIn, rowsOf } from '../support/output.js';
import { fixture, listOf, through } from './support.js';

const SNAC = { name: 'snac', codebookSize: 4096, rates: [1, 2, 4] };
const mimi = (codebooks: number) => ({ name: 'mimi', codebookSize: 2048, rates: new Array(codebooks).fill(1) });
const MARKERS = { startOfHuman: 21, endOfHuman: 22, startOfAi: 23, startOfSpeech: 24, endOfSpeech: 25, endOfAi: 26 };
const OWN = { ...MARKERS, endOfText: 2, audioStart: 100 };
const clipOf = (text: number[], codes: number[][]) => ({
  columns: { text_ids: Int32Array.from(text), codes: codes.map((row) => Int16Array.from(row)) },
});

async function rowOf(options: object, codec: typeof SNAC, codes: number[][], vocabulary = 20) {
  const { clips, prepared } = await through(sequence, options, [clipOf([8, 9], codes)], { codec, vocabulary });
  const { input_ids, labels, attention_mask } = clips[0]!.columns;
  return { ids: listOf(input_ids), labels: listOf(labels), mask: listOf(attention_mask), prepared };
}

test("a qwen3 row has VyvoTTS's markers and SNAC's order", async () => {
  const codes = [[1], [2, 3], [4, 5, 6, 4095]];
  const { ids, labels, mask, prepared } = await rowOf({ layout: 'qwen3' }, SNAC, codes, 151_669);
  const audio = [151_680, 155_777, 159_875, 163_972, 168_066, 172_165, 180_350];
  assert.deepEqual(ids, [151_672, 8, 9, 151_645, 151_673, 151_674, 151_670, ...audio, 151_671, 151_675]);
  assert.deepEqual(labels, ids);
  assert.deepEqual(mask, new Array(16).fill(1));
  assert.equal(prepared?.provenance?.vocab_size, '180351');
});

test('repeated frames stay unless asked, and the prompt can be masked', async () => {
  const codes = [
    [1, 1, 1, 2, 1],
    [5, 5, 6, 6, 6],
  ];
  const audio = async (dropRepeats?: string) =>
    (await rowOf({ layout: OWN, dropRepeats }, mimi(2), codes)).ids.slice(7, -2);
  assert.deepEqual(await audio(), [101, 2153, 101, 2153, 101, 2154, 102, 2154, 101, 2154]);
  assert.deepEqual(await audio('wholeFrame'), [101, 2153, 101, 2154, 102, 2154, 101, 2154]);
  assert.deepEqual(await audio('firstCode'), [101, 2153, 102, 2154, 101, 2154]);
  const { ids, labels } = await rowOf({ layout: OWN, maskPrompt: true }, mimi(1), [[0]]);
  assert.deepEqual(ids, [21, 8, 9, 2, 22, 23, 24, 100, 25, 26]);
  assert.deepEqual(labels, [-100, -100, -100, -100, -100, 23, 24, 100, 25, 26]);
});

test('an id with two meanings is refused', async () => {
  const open = (layout: unknown, vocabulary: number) => rowOf({ layout }, mimi(1), [[0]], vocabulary);
  for (const [layout, vocabulary, message] of [
    ['lfm2', 151_669, /vocabulary \(0 to 151668\) and `startOfSpeech` \(64401\) overlap; .*LiquidAI/],
    [OWN, 22, /vocabulary \(0 to 21\) and `startOfHuman` \(21\) overlap/],
    [{ ...OWN, audioStart: 19 }, 20, /vocabulary \(0 to 19\) and the audio tokens \(19 to 2066\)/],
    [{ ...OWN, endOfAi: 2147 }, 20, /audio tokens \(100 to 2147\) and `endOfAi`/],
    [{ ...OWN, endOfText: 26 }, 20, /`endOfText` \(26\) and `endOfAi` \(26\)/],
  ] as const) {
    await assert.rejects(open(layout, vocabulary), message);
  }
  assert.equal((await open({ ...OWN, endOfAi: 2148 }, 21)).prepared?.provenance?.vocab_size, '2149');
});

test('CSM batches have text, audio and padding in that order, in either form', async () => {
  const books = (...frames: number[]) => Array.from({ length: 32 }, (_, book) => frames.map((code) => code + book));
  const rows = [clipOf([7, 8], books(100)), clipOf([9], books(200, 300))];
  const frame = (audio: number, text: number) => [...new Array(32).fill(audio), text];
  const audio = (code: number, text: number) => [...books(code).flat(), text];
  const [t, a, none] = [frame(0, 1), frame(1, 0), frame(0, 0)];
  const batch = async (form: string, padding: number) => {
    const { shape, data, mask } = collateCsm((await through(csm, { form }, rows, { codec: mimi(32) })).clips, padding);
    return [shape, ...[data, mask].map((data) => toRows({ data, width: 33 }).map(listOf))];
  };
  assert.deepEqual(await batch('sesame', 0), [
    [2, 5, 33],
    [frame(0, 7), frame(0, 8), audio(100, 0), none, none, frame(0, 9), audio(200, 0), audio(300, 0), none, none],
    [t, t, a, a, none, t, a, a, a, none],
  ]);
  const padding = frame(-1, -1);
  assert.deepEqual(await batch('script', -1), [
    [2, 4, 33],
    [frame(0, 7), frame(0, 8), audio(100, -1), padding, frame(0, 9), audio(200, -1), audio(300, -1), padding],
    [t, t, a, none, t, a, a, none],
  ]);

  const { drops } = await through(csm, { maxFrames: 4 }, [...rows, clipOf([1, 2], books(1, 2))], { codec: mimi(32) });
  assert.deepEqual(drops, [{ stage: 'csm', reason: 'too_large', detail: 'it has 5 frames; `maxFrames` is 4' }]);
  await assert.rejects(through(csm, {}, [], { codec: mimi(8) }), /needs 32 codebooks of one rate, not 8 of mimi/);
});

test('trim keeps the start of a long clip, and all of a short one', async () => {
  const rows = [3, 8].map((length) => ({
    audio: { samples: Float32Array.from({ length }, (_, i) => i), rate: 1000 },
    duration: length / 1000,
  }));
  const cut = async (maxSeconds: number | false) =>
    (await through(trim, { maxSeconds }, rows)).clips.map(({ audio, duration }) => [listOf(audio!.samples), duration]);
  assert.deepEqual(await cut(0.004), [
    [[0, 1, 2], 0.003],
    [[0, 1, 2, 3], 0.004],
  ]);
  assert.equal((await cut(false))[1]![1], 0.008);
});

test('the shipped pipelines run by name, and refuse to go on with other settings', async () => {
  const run = (name: string, output: string, ...more: string[]) => {
    const sets = [`input=${repoPath('sample/speech.parquet')}`, `model=${TINY}`, `tokenizer=${fixture()}`, ...more];
    return wavemill(['run', name, ...[...sets, `output=${output}`].map((set) => `--set=${set}`)]);
  };
  const [sequences, frames] = [tempFolder(), tempFolder()];
  const [first] = await Promise.all([run('vyvotts', sequences, 'layout=lfm2'), run('csm', frames, 'maxSeconds=1')]);
  assert.match(first.stderr, /`lfm2` is meant for the 64400 tokens of LiquidAI\/LFM2-350M, and this tokenizer has 403/);
  const ends = rowsOf(filesIn(sequences)).map(({ input_ids: ids }) => [...ids.slice(0, 2), ...ids.slice(-2)]);
  assert.deepEqual(ends, new Array(12).fill([64_403, 400, 64_402, 64_406]));
  const audioFrames = rowsOf(filesIn(frames)).map((row) => row.tokens_mask.filter(([on]: boolean[]) => on).length);
  assert.deepEqual(audioFrames, new Array(12).fill(14));

  const other = await run('vyvotts', sequences, 'layout=lfm2', 'maskPrompt=true');
  assert.notEqual(other.code, 0);
  assert.match(other.stderr, /maskPrompt/);
});
