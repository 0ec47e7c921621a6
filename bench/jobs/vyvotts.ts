// What `tokenize` and `sequence` add to Mimi's time. That is less than runs differ by, so each side runs in turn a few
// times, and the time that the stages themselves report stands beside the whole command's.
import { isJournalPath, type Journal } from '../../src/runtime/output/records.js';
import { filesIn } from '../../test/support/output.js';
import type { Job, Run } from '../bench.js';
import { sizeOf, table } from '../table.js';

const ROUNDS = 3;
/** The pipeline's own, and one of the same kind to fall back on. */
const TOKENIZERS = ['Qwen/Qwen3-0.6B', 'HuggingFaceTB/SmolLM2-135M-Instruct'];

const percent = (share: number) => `${(100 * share).toFixed(2)}%`;
const fastest = (runs: Run[]) => runs.toSorted((a, b) => a.seconds - b.seconds)[0]!;

function textShare({ output }: Run): number {
  const busy = [...filesIn(output)]
    .filter(([path]) => isJournalPath(path))
    .flatMap(([, bytes]) => Object.entries((JSON.parse(Buffer.from(bytes).toString()) as Journal).stageSeconds ?? {}));
  const sum = (stages: typeof busy) => stages.reduce((total, [, seconds]) => total + seconds, 0);
  return sum(busy.filter(([stage]) => stage === 'tokenize' || stage === 'sequence')) / sum(busy);
}

export default (async (bench) => {
  const { model = 'kyutai/mimi' } = bench.flags;
  const tokenizer = TOKENIZERS[(await bench.has(TOKENIZERS[0]!, ['tokenizer.json'])) ? 0 : 1]!;
  const ready =
    (await bench.has(tokenizer, ['tokenizer.json'])) && (await bench.has(model, ['config.json', 'model.safetensors']));
  if (!ready) return `Not run: ${model} or ${tokenizer} cannot be had`;

  const input = (await bench.corpus()).url;
  const runs: Record<'plain' | 'full', Run[]> = { plain: [], full: [] };
  for (let round = 0; round < ROUNDS; round++) {
    runs.plain.push(await bench.wavemill('emilia-mimi', { input, model }));
    runs.full.push(await bench.wavemill('vyvotts', { input, model, tokenizer }));
  }
  const [plain, full] = [fastest(runs.plain), fastest(runs.full)];
  const times = (all: Run[]) => `${all.map(({ seconds }) => seconds.toFixed(1)).join(', ')} s`;
  return `${model} and ${tokenizer}, ${sizeOf(full)}\n\n${table(
    ['', 'Whole command', 'Added, best against best', "Share of the stages' busy time"],
    [
      ['Codes only', times(runs.plain), '', ''],
      [
        'With tokenize and sequence',
        times(runs.full),
        percent(full.seconds / plain.seconds - 1),
        percent(textShare(full)),
      ],
    ],
  )}`;
}) satisfies Job;
