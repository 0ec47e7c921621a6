// What a user declares about an ONNX encoder.
import { z } from 'zod';
import { sampleRate } from '../../core/options.js';

export const ARRAYS = { int8: Int8Array, int16: Int16Array, int32: Int32Array, float32: Float32Array };

const name = z.string().min(1);

const output = z.strictObject({
  from: name.optional().describe("The model's output. By default the one that is named like the column"),
  axes: z
    .array(name)
    .refine((axes) => new Set(axes).size === axes.length, 'must not name an axis twice')
    .refine((axes) => axes.filter((axis) => axis !== 'batch').length <= 2, 'may have only two axes besides `batch`')
    .describe('A name for each axis, as in `[batch, codebook, time]`. Only `batch` and `time` have a meaning'),
  dtype: z.enum(['int8', 'int16', 'int32', 'float32']).default('float32').describe('How the values are stored'),
  frameRate: z.number().positive().optional().describe('Steps of `time` per second. Needed to cut off padding'),
  window: z
    .int()
    .min(0)
    .optional()
    .describe(
      'For a model that does not pad: the samples that one frame takes, such as 400 for wav2vec 2.0, or 0 for a centred spectrogram. By default a partial last frame counts',
    ),
});

export const declaration = z.strictObject({
  rate: sampleRate.describe('The sample rate that the model takes'),
  inputs: z
    .strictObject({
      audio: name.describe('The input for the samples: [samples], [batch, samples] or [batch, 1, samples]'),
      lengths: name.optional().describe("The input for each clip's number of samples"),
      mask: name.optional().describe('The input that is 1 at each sample and 0 at padding'),
    })
    .describe("The model's inputs. Clips are batched only if it takes `lengths` or `mask`"),
  outputs: z
    .record(z.string().regex(/^[A-Za-z]\w*$/), output)
    .refine((outputs) => Object.keys(outputs).length > 0, 'must name a column')
    .describe('The columns to add, by name'),
  batchSeconds: z.number().positive().default(60).describe('The most audio in one call of the model, with its padding'),
});

export type Declaration = z.infer<typeof declaration>;
export type Output = z.infer<typeof output>;

/** The frames of so many samples, if the output has a rate. */
export function framesOf({ frameRate, window }: Output, samples: number, rate: number): number | undefined {
  if (frameRate === undefined) return undefined;
  // A rate such as 86.1328 stands for a whole number of samples per frame.
  const whole = Math.round(rate / frameRate);
  const hop = Math.abs((whole * frameRate) / rate - 1) < 1e-4 ? whole : rate / frameRate;
  return window === undefined ? Math.ceil(samples / hop) : Math.floor((samples - window) / hop) + 1;
}
