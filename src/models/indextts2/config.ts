import { z } from 'zod';
import { only, readConfig, size } from '../config.js';

/** Two frames of 80 bands. */
export const FEATURES = 160;

/** The settings of `transformers.Wav2Vec2BertConfig` that its tensors do not show, with its defaults. */
const schema = z
  .object({
    model_type: z.literal('wav2vec2-bert', 'must be "wav2vec2-bert"'),
    feature_projection_input_dim: only(FEATURES).optional(),
    position_embeddings_type: only('relative_key').optional(),
    hidden_act: z.enum(['swish', 'silu'], 'only "swish" is supported').optional(),
    hidden_size: size.default(1024),
    num_hidden_layers: size.default(24),
    num_attention_heads: size.default(16),
    left_max_position_embeddings: size.default(64),
    right_max_position_embeddings: size.default(8),
    layer_norm_eps: z.number().positive().default(1e-5),
  })
  .refine((config) => config.hidden_size % config.num_attention_heads === 0, {
    path: ['num_attention_heads'],
    error: 'must divide hidden_size',
  });

export type W2vBertConfig = z.infer<typeof schema>;

export const readW2vBertConfig = (path: string): Promise<W2vBertConfig> =>
  readConfig(path, schema, "Use a checkpoint of transformers' Wav2Vec2BertModel, such as facebook/w2v-bert-2.0.");
