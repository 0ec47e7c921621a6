import { z } from 'zod';
import type { Clip } from '../core/clip.js';
import { OptionError, Rejection } from '../core/errors.js';
import { addColumns } from '../core/layout.js';
import { modelFile } from '../core/options.js';
import type { Drop } from '../core/reasons.js';
import { defineStage } from '../core/stage.js';
import { strip } from '../text/spaces.js';
import { compileTemplate, namesIn, transcriptOf, withinLimit } from '../text/tokenizers/template.js';
import { loadTokenizer, type Tokenizer } from '../text/tokenizers/tokenizer.js';

const marker = (place: string) =>
  z
    .union([z.literal(false), z.int().min(0), z.string().min(1)])
    .optional()
    .describe(`The token ${place} the text, by id or spelling, or false for none. By default what the tokenizer adds`);

const options = z.strictObject({
  tokenizer: z
    .string()
    .min(1)
    .describe('A Hub model, a folder, or the path of a tokenizer.json or SentencePiece model'),
  file: modelFile
    .default('tokenizer.json')
    .describe("The tokenizer's file in that model or folder. One that does not end in .json is a SentencePiece model"),
  template: z
    .string()
    .refine((template) => namesIn(template).includes('text'), 'must hold {text}')
    .default('{text}')
    .describe('What is tokenized. It may name `{text}`, `{speaker}` and metadata fields, and spell special tokens'),
  speakerPrefix: z
    .string()
    .default('')
    .describe('Goes before the template in the rows that have a speaker, as in `"{speaker}: "`'),
  strip: z.boolean().default(true).describe('Remove white space from both ends of the transcript'),
  bos: marker('before'),
  eos: marker('after'),
});
type Options = z.infer<typeof options>;

export interface Assets {
  path: string;
  before: number[];
  after: number[];
}

/** Spares the main thread a second load. */
const loaded = new WeakMap<Assets, Tokenizer>();

function markerIds(tokenizer: Tokenizer, chosen: Options, name: 'bos' | 'eos'): number[] {
  const given = chosen[name];
  if (given === undefined) return name === 'bos' ? tokenizer.before : tokenizer.after;
  // A var whose default is a spelling hands on `false` and ids as text.
  const text = String(given);
  if (text === 'false') return [];
  const id = /^\d+$/.test(text) ? Number(text) : tokenizer.idOf(text);
  if (id !== undefined && id < tokenizer.vocabulary) return [id];
  throw new OptionError(`\`${given}\` is not among the ${tokenizer.vocabulary} tokens of ${chosen.tokenizer}`, [name]);
}

export default defineStage<Options, Assets, z.input<typeof options>>({
  name: 'tokenize',
  description: 'Turns the transcript into `text_ids`. A transcript that spells a special token stays text.',
  options,
  module: import.meta.url,
  runs: 'anywhere',
  fields: ({ template, speakerPrefix }) =>
    [template, speakerPrefix].flatMap(namesIn).filter((name) => name !== 'text' && name !== 'speaker'),
  plan: (_, input) => addColumns(input, { text_ids: { dtype: 'int32', rank: 1 } }),

  async prepare(chosen, context) {
    const { fetchModelFile } = await import('../io/models/fetch-file.js');
    const { path, checksum, provenance } = await fetchModelFile(chosen.tokenizer, chosen.file, context);
    const tokenizer = await loadTokenizer(path);
    const [before, after] = [markerIds(tokenizer, chosen, 'bos'), markerIds(tokenizer, chosen, 'eos')];
    const assets = { path, before, after };
    loaded.set(assets, tokenizer);
    const { template, speakerPrefix, strip } = chosen;
    return {
      assets,
      settings: { checksum, template, speakerPrefix, strip, before, after },
      provenance,
      facts: { vocabulary: tokenizer.vocabulary },
    };
  },

  async open(chosen, assets) {
    const tokenizer = loaded.get(assets) ?? (await loadTokenizer(assets.path));
    const template = compileTemplate(chosen.template, tokenizer.trust);
    const prefix = compileTemplate(chosen.speakerPrefix, tokenizer.trust);

    async function tokenize(clip: Clip): Promise<undefined> {
      const text = transcriptOf(clip);
      const values = { ...clip.meta, text: chosen.strip ? strip(text) : text, speaker: clip.speaker };
      const ids = await tokenizer.encode(withinLimit((clip.speaker ? prefix(values) : '') + template(values)));
      clip.columns.text_ids = new Int32Array(assets.before.concat(ids, assets.after));
    }

    function verdict(error: unknown): Drop {
      if (error instanceof Rejection) return error.drop;
      throw error;
    }

    // A tokenizer.json encodes on Node's thread pool, so a batch's clips go there together.
    return { batch: (clips) => Promise.all(clips.map((clip) => tokenize(clip).catch(verdict))) };
  },
});
