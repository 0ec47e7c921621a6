import type { InferenceSession } from 'onnxruntime-node';
import { sizeOf } from '../../core/arrays.js';
import { RunError } from '../../core/errors.js';
import type { Tensors } from '../graph/session.js';
import type { Declaration } from './options.js';

const FILLERS = {
  float32: (length: number) => new Float32Array(length),
  int32: (length: number) => new Int32Array(length),
  int64: (length: number) => new BigInt64Array(length),
  bool: (length: number) => new Uint8Array(length),
};

export interface Feeder {
  /** Whether the model is told of padding, and takes any number of clips. */
  batches: boolean;
  /** The number of samples, if the model takes only one. */
  fixed?: number;
  /** Pads the clips to `width` samples. */
  feeds(clips: Float32Array[], width: number): Tensors;
}

/** Checks the declared inputs against the model's. */
export function feederFor(declared: Declaration['inputs'], found: readonly InferenceSession.ValueMetadata[]): Feeder {
  const names = found.map(({ name }) => name);
  if (Object.values(declared).sort().join() !== names.toSorted().join()) {
    throw new RunError(
      `\`inputs\` names ${Object.values(declared).join(', ')}, but the model takes ${names.join(', ')}`,
    );
  }

  function port(role: keyof typeof declared, types: (keyof typeof FILLERS)[], ranks: number[]) {
    const input = found.find(({ name }) => name === declared[role]);
    if (!input) return undefined;
    const { name, type, shape } = input.isTensor ? input : { ...input, type: 'no tensor', shape: [] };
    const known = types.find((one) => one === type);
    if (known && ranks.includes(shape.length)) return { name, type: known, shape };
    throw new RunError(
      `The input ${name} is ${type} with ${shape.length} axes, but \`${role}\` is for ${types.join(' or ')} with ${ranks.join(' or ')}`,
    );
  }
  const audio = port('audio', ['float32'], [1, 2, 3])!;
  const lengths = port('lengths', ['int64', 'int32'], [0, 1]);
  const mask = port('mask', ['int64', 'int32', 'float32', 'bool'], [1, 2, 3]);
  const last = audio.shape.at(-1);

  return {
    batches: Boolean(lengths ?? mask) && audio.shape.length > 1 && typeof audio.shape[0] === 'string',
    fixed: typeof last === 'number' ? last : undefined,
    feeds(clips, width) {
      const count = clips.length;
      const shapeOf = ({ shape }: typeof audio) => [[width], [count, width], [count, 1, width]][shape.length - 1]!;
      const samples = new Float32Array(count * width);
      for (const [i, clip] of clips.entries()) samples.set(clip, i * width);
      const feeds: Tensors = { [audio.name]: { type: 'float32', data: samples, shape: shapeOf(audio) } };

      function add(
        { name, type }: typeof audio,
        shape: number[],
        run: (clip: number) => [value: number, times: number],
      ) {
        const data = FILLERS[type](sizeOf(shape));
        for (let clip = 0, start = 0; clip < count; clip++, start += data.length / count) {
          const [value, times] = run(clip);
          if (data instanceof BigInt64Array) data.fill(BigInt(value), start, start + times);
          else data.fill(value, start, start + times);
        }
        feeds[name] = { type, data, shape };
      }
      if (lengths) add(lengths, lengths.shape.length > 0 ? [count] : [], (i) => [clips[i]!.length, 1]);
      if (mask) add(mask, shapeOf(mask), (i) => [1, clips[i]!.length]);
      return feeds;
    },
  };
}
