import { z } from 'zod';
import { only, readConfig, size } from '../config.js';

export const MIMI_RATE = 24_000;
/** Transformer steps per frame of codes. */
export const STEPS_PER_FRAME = 2;

const usual = <T extends string | number | boolean>(value: T) => only(value).default(value);

/** The settings of `transformers.MimiConfig` that bear on encoding, with its defaults. */
const fields = z.object({
  model_type: z.literal('mimi', 'must be "mimi"'),
  sampling_rate: usual(MIMI_RATE),
  audio_channels: usual(1),
  use_causal_conv: usual(true),
  use_conv_shortcut: usual(false),
  pad_mode: usual('constant'),
  hidden_act: usual('gelu'),
  attention_bias: usual(false),
  frame_rate: z.number().nullish(),

  num_filters: size.default(64),
  upsampling_ratios: z
    .array(z.int().min(1).max(16))
    .min(1)
    .max(5)
    .nullish()
    .transform((ratios) => ratios ?? [8, 6, 5, 4]),
  num_residual_layers: z.int().min(1).max(4).default(1),
  dilation_growth_rate: z.int().min(1).max(4).default(2),
  compress: size.default(2),
  kernel_size: size.default(7),
  residual_kernel_size: size.default(3),
  last_kernel_size: size.default(3),

  hidden_size: size.default(512),
  intermediate_size: size.default(2048),
  num_hidden_layers: size.default(8),
  num_attention_heads: size.default(8),
  num_key_value_heads: size.default(8),
  head_dim: size.nullish(),
  norm_eps: z.number().positive().default(1e-5),
  sliding_window: size.default(250),
  max_position_embeddings: size.default(8000),
  rope_theta: z.number().positive().default(10_000),
  rope_parameters: z.object({ rope_type: usual('default'), rope_theta: z.number().positive().optional() }).nullish(),
  rope_scaling: z.null('is not supported').optional(),

  // Codes are stored as int16.
  codebook_size: size.max(32_768).default(2048),
  vector_quantization_hidden_dimension: size.default(256),
  num_quantizers: size.default(32),
  num_semantic_quantizers: size.default(1),
});

/** Samples per transformer step. */
export const hopOf = (config: { upsampling_ratios: number[] }): number =>
  config.upsampling_ratios.reduce((product, ratio) => product * ratio);

const schema = fields
  .transform((config) => ({
    ...config,
    head_dim: config.head_dim ?? Math.floor(config.hidden_size / config.num_attention_heads),
    rope_theta: config.rope_parameters?.rope_theta ?? config.rope_theta,
  }))
  .refine((config) => config.num_key_value_heads === config.num_attention_heads, {
    path: ['num_key_value_heads'],
    error: 'must equal num_attention_heads',
  })
  .refine((config) => config.head_dim % 2 === 0, { path: ['head_dim'], error: 'must be even' })
  .refine(
    (config) =>
      !config.frame_rate || Math.floor(Math.ceil(MIMI_RATE / hopOf(config)) / config.frame_rate) === STEPS_PER_FRAME,
    { path: ['frame_rate'], error: "only half the transformer's rate is supported" },
  );

export type MimiConfig = z.infer<typeof schema>;

export const readMimiConfig = (path: string): Promise<MimiConfig> =>
  readConfig(path, schema, "Use a checkpoint in the format of transformers' MimiModel, such as kyutai/mimi.");
