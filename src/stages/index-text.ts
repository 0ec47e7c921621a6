import { z } from 'zod';
import { addColumns } from '../core/layout.js';
import { defineStage } from '../core/stage.js';
import { transcriptOf } from '../text/tokenizers/template.js';

const options = z.strictObject({
  tokenizer: z
    .string()
    .min(1)
    .default('IndexTeam/IndexTTS-2')
    .describe('The path of a SentencePiece model, or a Hub model or folder that has it as bpe.model'),
  language: z
    .string()
    .min(1)
    .default('auto')
    .describe('`en`, `zh`, `ja` or another code. `auto` chooses among those three for each row, by its characters'),
  languageField: z
    .union([z.string().min(1), z.literal(false)])
    .default(false)
    .describe('A metadata field with the language of each row. Where it is empty, `language` applies'),
});

export default defineStage<z.infer<typeof options>, { path: string }, z.input<typeof options>>({
  name: 'indexText',
  description:
    "IndexTTS2's text path: cleans `text`, spells out English and Chinese numbers, and adds `text_ids`, " +
    '`text_language` and the count `unknown_tokens`.',
  options,
  module: import.meta.url,
  runs: 'anywhere',
  fields: ({ languageField }) => (languageField ? [languageField] : []),
  plan: (_, input) =>
    addColumns(input, {
      text_ids: { dtype: 'int32', rank: 1 },
      text_language: { dtype: 'string', rank: 0 },
      unknown_tokens: { dtype: 'int32', rank: 0 },
    }),

  async prepare({ tokenizer, language, languageField }, context) {
    const { fetchModelFile } = await import('../io/models/fetch-file.js');
    const { loadSentencePiece } = await import('../text/tokenizers/sentencepiece.js');
    const { path, checksum, provenance } = await fetchModelFile(tokenizer, 'bpe.model', context);
    const { vocabulary } = await loadSentencePiece(path);
    return { assets: { path }, settings: { checksum, language, languageField }, provenance, facts: { vocabulary } };
  },

  async open({ language, languageField }, { path }) {
    const { loadSentencePiece } = await import('../text/tokenizers/sentencepiece.js');
    const { cleanText, detectLanguage, languageOf, prepareText } = await import('../text/index-tts/prepare.js');
    const { encode, unknown } = await loadSentencePiece(path);
    return {
      each(clip) {
        const text = cleanText(transcriptOf(clip));
        const used =
          languageOf(languageField && clip.meta[languageField]) ?? languageOf(language) ?? detectLanguage(text);
        const ids = encode(prepareText(text, used));
        if (ids.length === 0) return { reason: 'blank_text', detail: 'the transcript gives no tokens' };
        clip.text = text;
        clip.columns.text_ids = new Int32Array(ids);
        clip.columns.text_language = used;
        clip.columns.unknown_tokens = ids.filter((id) => id === unknown).length;
        return undefined;
      },
    };
  },
});
