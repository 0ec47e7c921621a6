import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { type Clip, collateCsm, runPipeline } from '../../src/index.js';
import { fetchModelFile } from '../../src/io/models/fetch-file.js';
import { clipOf, TINY } from '../models/parity.js';
import { testContext } from '../support/context.js';
import { wavOf } from '../support/corpus.js';
import { tempFolder } from '../support/files.js';
import { filesIn, type OutputRow, rowsOf } from '../support/output.js';
import { python } from '../support/python.js';
import { writeShard } from '../support/shards.js';
import { seededSnac } from '../support/snac.js';
import { fixture } from './support.js';

type Sets = Record<string, string | number | boolean>;

/** Two different channels, then silence, in which frames repeat. */
function stereo(length: number, silence: number): Buffer {
  const channels = [clipOf({ length }), clipOf({ length: length + 1 })];
  const samples = new Int16Array(2 * (length + silence));
  for (let i = 0; i < 2 * length; i++) samples[i] = 32_767 * channels[i % 2]![i >> 1]!;
  return wavOf(samples, 24_000, 2);
}

const clips = [
  { id: 'a', text: ' Emilia’s texts begin with a space.', speaker: 'EN_B00000_S00000', audio: stereo(7000, 0) },
  { id: 'b', text: '没有说话人。\n', speaker: '', audio: stereo(3000, 0) },
  { id: 'c', text: ' \t', speaker: 'EN_B00000_S00001', audio: stereo(3000, 0) },
  { id: 'd', text: 'Quiet.', speaker: 'EN_B00000_S00001', audio: stereo(4000, 21_000) },
];
const folder = tempFolder();
const tar = await writeShard(join(folder, 'a.tar'), clips);
const parquet = await writeShard(join(folder, 'a.parquet'), clips);

// Like Qwen3's, the first adds no BOS. Like LFM2's and Llama 3's, the second does.
const { path: plain } = await fetchModelFile('HuggingFaceTB/SmolLM2-135M-Instruct', 'tokenizer.json', testContext());
const tokenizer = fixture('tokenizer.json');
const mimi = { codec: 'mimi', model: TINY };
const snac = { codec: 'snac', model: seededSnac() };

const sequences: Sets[] = [
  { codec: 'mimi', model: 'kyutai/mimi', layout: 'qwen3', tokenizer: plain, channel: 0, dropRepeats: 'firstCode' },
  { ...snac, layout: 'qwen3', tokenizer: plain, input: parquet },
  { ...mimi, layout: 'lfm2', tokenizer, input: parquet },
  { ...snac, layout: 'lfm2', tokenizer, maskPrompt: true },
  { ...mimi, layout: 'lfm2_5', tokenizer, maskPrompt: true, dropRepeats: 'wholeFrame' },
  { ...snac, layout: 'lfm2_5', tokenizer, dropRepeats: 'wholeFrame' },
  { ...mimi, layout: 'llama3', tokenizer },
  { ...snac, layout: 'llama3', tokenizer, channel: 0, dropRepeats: 'firstCode' },
];
const frames: Sets[] = [
  { model: TINY, tokenizer, form: 'sesame' },
  { model: TINY, tokenizer, form: 'script', maxSeconds: 0.5 },
];

async function run(pipeline: string, sets: Sets): Promise<Sets & { output: string }> {
  const output = join(tempFolder(), 'out');
  const set = Object.entries({ input: tar, output, ...sets }).map(([name, value]) => `${name}=${value}`);
  await runPipeline(pipeline, { set, log: () => {} });
  return { ...sets, output };
}

const jobs: (Sets & { output: string })[] = [];
for (const sets of sequences) jobs.push(await run('vyvotts', sets));
for (const sets of frames) jobs.push(await run('csm', sets));

/** The model gets the size of vocabulary that the dataset's card states. */
function withTraining(job: (typeof jobs)[number]) {
  const size = /vocab_size: "(\d+)"/.exec(readFileSync(join(job.output, 'README.md'), 'utf8'))?.[1];
  return job.layout === 'lfm2' ? { ...job, train: [job.output, Number(size)] } : job;
}
const expected = JSON.parse(await python('test/text/speech_lm.py', [tar, JSON.stringify(jobs.map(withTraining))]));

for (const [i, { output, layout, codec, form }] of jobs.entries()) {
  const rows = rowsOf(filesIn(output));
  if (layout)
    test(`${layout} with ${codec} gives the reference's rows`, () => assert.deepEqual(rows, expected[i].rows));
  if (layout === 'lfm2') {
    test(`a small language model trains on the ${codec} rows`, () => {
      const losses: number[] = expected[i].losses;
      assert.ok(losses.at(-1)! < losses[0]! - 0.5, `losses: ${losses}`);
    });
  }
  if (form) {
    test(`CSM's batch in the ${form} form equals the reference's`, () => {
      const clipOfRow = ({ tokens, tokens_mask }: OutputRow) =>
        ({
          columns: {
            tokens: tokens.map((frame: number[]) => Int32Array.from(frame)),
            tokens_mask: tokens_mask.map((frame: number[]) => Uint8Array.from(frame)),
          },
        }) as unknown as Clip;
      const { shape, data, mask } = collateCsm(rows.map(clipOfRow), form === 'script' ? -1 : 0);
      assert.deepEqual({ shape, tokens: [...data], mask: [...mask] }, expected[i]);
    });
  }
}

test('the clips have repeated frames to drop', () => {
  const lengths = (job: number) => expected[job].rows.at(-1).input_ids.length;
  assert.ok(lengths(5) < lengths(3) && lengths(7) < lengths(3));
});
