import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import type { Clip, Matrix } from '../../src/core/clip.js';
import type { Device } from '../../src/core/context.js';
import type { Drop } from '../../src/core/reasons.js';
import type { StageSpec } from '../../src/core/stage.js';
import { withSafetensors } from '../../src/formats/checkpoints/safetensors.js';
import type { Encoder } from '../../src/models/codec.js';
import { type Compile, compileFor } from '../../src/models/graph/session.js';
import { readMimiConfig } from '../../src/models/mimi/config.js';
import { openMimi } from '../../src/models/mimi/encoder.js';
import type { MimiPlan } from '../../src/models/mimi/plans.js';
import mimi from '../../src/stages/mimi.js';
import { testContext } from '../support/context.js';
import { repoPath } from '../support/files.js';
import { seeded } from '../support/random.js';

/** What a codec's reference.py says of one clip. */
export interface Expected {
  length: number;
  codes: number[][];
  /** The other codes that were almost as near. */
  ties: [codebook: number, index: number, code: number][];
}

export const CPU: Device = { provider: 'cpu', index: 0 };
export const WEBGPU = { provider: 'webgpu', index: 0 } as const;
/** Spares PyTorch a third of its time, in page faults. */
export const KEEP_MEMORY = { MALLOC_MMAP_MAX_: '0', MALLOC_TRIM_THRESHOLD_: '8000000000' };
export const around = (...edges: number[]) => edges.flatMap((edge) => [edge - 1, edge, edge + 1]);
export const TINY = repoPath('test/fixtures/mimi/tiny');
export const EXPECTED: Record<'default' | 'none', Expected[]> = JSON.parse(
  gunzipSync(readFileSync(repoPath('test/fixtures/mimi/expected.json.gz'))).toString(),
);

/** The same samples as `clip` in test/fixtures/seeded.py. */
export function clipOf({ length }: { length: number }): Float32Array {
  const random = seeded(length);
  const samples = new Float32Array(length);
  for (let start = 0; start < length; start += 1200) {
    const [level, period, noise] = [random(), 60 + Math.floor(random() * 200), random()];
    for (let i = start; i < Math.min(start + 1200, length); i++) {
      samples[i] = level * (((i % period) / period - 0.5) * (1 - noise) + (random() - 0.5) * noise);
    }
  }
  return samples;
}

/**
 * Frame counts are equal, 99.9% of frames agree in their first eight codebooks, and others part at a near-tie. A frame
 * is one code of the first codebook, with those of the others that cover the same time.
 */
export function assertExact(actual: Int16Array[], expected: Expected[], codebooks: number): void {
  assert.equal(actual.length, expected.length);
  let total = 0;
  let differing = 0;
  for (const [i, { length, codes, ties }] of expected.entries()) {
    const rows = codes.slice(0, codebooks);
    assert.equal(actual[i]!.length, rows.flat().length, `frames of the clip of ${length} samples`);
    const frames = rows[0]!.length;
    const parted = new Map<number, number>();
    let next = 0;
    for (const [level, row] of rows.entries()) {
      for (const [at, code] of row.entries()) {
        const ours = actual[i]![next++];
        const frame = Math.floor((at * frames) / row.length);
        if (ours === code || parted.get(frame)! < level) continue;
        assert.ok(
          ties.some((tie) => tie.join() === [level, at, ours].join()),
          `clip of ${length} samples, codebook ${level}, code ${at}: ${ours}, not ${code}`,
        );
        parted.set(frame, level);
      }
    }
    total += frames;
    differing += [...parted.values()].filter((level) => level < 8).length;
  }
  assert.ok(differing <= total / 1000, `${differing} of ${total} frames differ`);
}

/** The encoder of a checkpoint folder, with any plan. */
export async function encoderOf(
  folder: string,
  plan: MimiPlan,
  {
    codebooks = 32,
    window = 250,
    compile = compileFor(CPU),
  }: { codebooks?: number; window?: number; compile?: Compile } = {},
): Promise<Encoder> {
  const config = await readMimiConfig(join(folder, 'config.json'));
  return withSafetensors(join(folder, 'model.safetensors'), (weights) =>
    openMimi({ config, weights, codebooks, window }, plan, compile),
  );
}

/** A stage, as the runtime opens and calls it. */
export async function opened<Options, Assets, Input>(
  stage: StageSpec<Options, Assets, Input>,
  given: object,
  device = CPU,
) {
  const options = stage.options.parse(given);
  const prepared = await stage.prepare!(options, testContext(), {});
  const processor = await stage.open(options, structuredClone(prepared.assets), device);
  assert.ok('batch' in processor);

  const batch = async (audio: Float32Array[]): Promise<(Clip['columns'] & { drop?: Drop })[]> => {
    const blank = { id: '', shard: '', text: null, speaker: null, duration: null, meta: {} };
    const clips = audio.map((samples): Clip => ({ ...blank, audio: { samples, rate: 24_000 }, columns: {} }));
    const verdicts = await processor.batch(clips);
    return clips.map((clip, i) => Object.assign(clip.columns, { drop: verdicts?.[i] }));
  };
  const encode: Encoder = async (audio) =>
    (await batch(audio)).map(({ codes }) =>
      Int16Array.from(Array.isArray(codes) ? codes.flatMap((row) => [...row]) : (codes as Matrix).data),
    );
  return { prepared, batch, encode };
}

export const stageOf = (given: object, device = CPU) => opened(mimi, given, device);

/** Sessions on the CPU that first show `watch` their number and the shapes of their inputs. */
export function watched(watch: (session: number, shapes: number[][]) => void): Compile {
  let count = 0;
  return async (model) => {
    const number = count++;
    const session = await compileFor(CPU)(model);
    return async (feeds) => {
      watch(
        number,
        Object.values(feeds).map(({ shape }) => shape),
      );
      return session(feeds);
    };
  };
}

/** Encodes the clips in one call and, with `alone`, each in a call of its own too. */
export async function assertParity(encode: Encoder, expected: Expected[], codebooks: number, alone = false) {
  const clips = expected.map(clipOf);
  assertExact(await encode(clips), expected, codebooks);
  if (!alone) return;
  const singles: Int16Array[] = [];
  for (const clip of clips) singles.push(...(await encode([clip])));
  assertExact(singles, expected, codebooks);
}
