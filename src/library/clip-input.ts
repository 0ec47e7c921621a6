// Lets a chain start from clips that the caller's own code supplies.
import { z } from 'zod';
import type { Clip, NumberArray, Value } from '../core/clip.js';
import { UsageError } from '../core/errors.js';
import { isMap } from '../core/json.js';
import type { ColumnType, DataType, Layout } from '../core/layout.js';
import type { SourceSpec } from '../core/source.js';
import type { Facts } from '../core/stage.js';

export interface History {
  layout: Layout;
  facts?: Facts;
}

/** What an earlier chain knew of the clips that it yielded. Keyed by `clip.columns`, which a copy of a clip shares. */
export const histories = new WeakMap<Clip['columns'], History>();

function dtypeOf(array: NumberArray | undefined): DataType {
  if (array instanceof Float32Array) return 'float32';
  if (array instanceof Int32Array) return 'int32';
  return array === undefined || array instanceof Float64Array ? 'float64' : 'int16';
}

function typeOf(name: string, value: Value): ColumnType {
  if (value === null) throw new UsageError(`The type of \`${name}\` cannot be told, as it is null in the first clip`);
  if (typeof value !== 'object') {
    const dtypes: Record<string, DataType> = { string: 'string', boolean: 'bool', bigint: 'int64', number: 'float64' };
    return { dtype: dtypes[typeof value]!, rank: 0 };
  }
  if (ArrayBuffer.isView(value)) return { dtype: dtypeOf(value), rank: 1 };
  const sample = Array.isArray(value) ? value[0] : value.data;
  if (!ArrayBuffer.isView(sample)) throw new UsageError(`\`${name}\` must hold typed arrays, such as Int32Array`);
  return { dtype: dtypeOf(sample), rank: 2 };
}

function historyOf(first: Clip): History {
  const known = histories.get(first.columns);
  const columns = Object.entries(first.columns).map(([name, value]) => [
    name,
    known?.layout.columns[name] ?? typeOf(name, value),
  ]);
  const rate = known?.layout.rate === first.audio?.rate ? first.audio?.rate : undefined;
  return {
    facts: known?.facts,
    layout: { audio: first.audio ? 'decoded' : 'encoded', rate, columns: Object.fromEntries(columns) },
  };
}

function checked(value: unknown): Clip {
  if (!isMap(value) || typeof value.id !== 'string')
    throw new UsageError('A wavemill stream takes clips: objects with an `id`');
  return { shard: 'stream', text: null, speaker: null, duration: null, meta: {}, columns: {}, ...value } as Clip;
}

/** A source of one shard, and what its clips hold, going by the first. Undefined if there is none. */
export async function clipInput(clips: AsyncIterable<unknown>): Promise<(History & { spec: SourceSpec }) | undefined> {
  const iterator = clips[Symbol.asyncIterator]();
  const first = await iterator.next();
  if (first.done) return undefined;
  const history = historyOf(checked(first.value));
  const { layout } = history;

  async function* read() {
    for (let next: IteratorResult<unknown> = first; !next.done; next = await iterator.next()) {
      const clip = checked(next.value);
      // Stages write to these, and copies made with `{ ...clip }` share them.
      Object.assign(clip, { meta: { ...clip.meta }, columns: { ...clip.columns } });
      const { audio } = clip;
      if (Boolean(audio) !== (layout.audio === 'decoded') || (layout.rate && audio?.rate !== layout.rate)) {
        throw new UsageError(`The audio of ${clip.id} is not in the form and rate of the stream's first clip`);
      }
      // Samples are moved to the workers, and the caller may still need its own.
      if (audio)
        Object.assign(clip, {
          audio: { ...audio, samples: audio.samples.slice() },
          duration: audio.samples.length / audio.rate,
        });
      yield { clip, cursor: null, offset: 0 };
    }
  }

  // Nothing tells whether a later stream has the same clips, so its version never matches and it is never resumed.
  const shard = { name: 'stream', size: null, version: `that of ${new Date().toISOString()}` };
  const spec: SourceSpec = {
    name: 'stream',
    description: 'Clips from code',
    options: z.strictObject({}),
    settings: () => ({}),
    open: async () => ({ shards: [shard], read, close: async () => {} }),
  };
  return { ...history, spec };
}
