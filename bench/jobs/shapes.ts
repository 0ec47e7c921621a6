// Mimi on inputs of unusual shape, through the command and the library.
import { join } from 'node:path';
import type { Job } from '../bench.js';
import { anHour, type Recording, record, rowsOf, writeInput } from '../front/inputs.js';
import { measure, whole } from '../front/measure.js';
import { table } from '../table.js';

/** Stands in for Llama 3's, which is gated. */
const CSM_TEXT = { tokenizer: 'HuggingFaceTB/SmolLM2-135M-Instruct', bos: '<|im_start|>', eos: '<|im_end|>' };

export default (async (bench) => {
  const { model = 'kyutai/mimi' } = bench.flags;
  const ready =
    (await bench.has(model, ['config.json', 'model.safetensors'])) &&
    (await bench.has(CSM_TEXT.tokenizer, ['tokenizer.json']));
  if (!ready) return `Not run: ${model} or ${CSM_TEXT.tokenizer} cannot be had`;

  const [short, long] = [await record('mp3', [1, 1, 1]), await record('mp3', [30, 30])];
  const shapes: Record<string, [recordings: Recording[], clips: number, shards?: number]> = {
    'One clip of 1 s': [short, 1],
    '1 s clips': [short, 600],
    'A tar for each 1 s clip': [short, 600, 600],
    '30 s clips': [long, 20],
    'An hour-long recording': [[anHour(long[0]!)], 1],
  };
  const lines: string[][] = [];
  async function time(name: string, pipeline: string, vars: Record<string, string>): Promise<string[]> {
    const { written, seconds, audioSeconds, peakBytes } = await bench.wavemill(pipeline, { ...vars, model });
    const speed = `${(audioSeconds / seconds).toFixed(1)}x`;
    return [name, whole(written), speed, `${seconds.toFixed(1)} s, ${whole(peakBytes / 1e6)} MB`];
  }
  for (const [name, [recordings, clips, shards]] of Object.entries(shapes)) {
    const { folder, source } = await writeInput('tar', rowsOf(recordings, clips), shards);
    const command = await time(name, 'emilia-mimi', { input: join(folder, '*.tar') });
    const stages = [{ mimi: { model } }];
    const env = { HF_HUB_OFFLINE: '1' };
    const { seconds } = await measure(
      { source: source(), stages, sink: (path) => ({ arrow: { path } }), env },
      'library',
    );
    lines.push([...command, `${seconds.toFixed(1)} s`]);
  }
  const input = (await bench.corpus()).url;
  lines.push([...(await time('`csm`, 32 codebooks, usual clips', 'csm', { ...CSM_TEXT, input })), '']);
  return `${model}. Memory is the peak of all processes.\n\n${table(['', 'Clips', 'Times real time', 'Command', 'Library'], lines)}`;
}) satisfies Job;
