import { z } from 'zod';
import type { Clip } from '../core/clip.js';
import { OptionError, Rejection } from '../core/errors.js';
import { addColumns } from '../core/layout.js';
import { LIMITS } from '../core/limits.js';
import { defineStage } from '../core/stage.js';
import { LANGUAGES, symbolIds } from '../text/symbols/alphabet.js';

const READERS = {
  english: () => import('../text/symbols/english.js'),
  korean: () => import('../text/symbols/korean.js'),
};

/** The clip's transcript and then its alternatives, each once. */
function transcriptsOf({ text, meta }: Clip, fields: string[]): string[] {
  const others = fields.flatMap((field) =>
    [meta[field]].flat().map((value) => {
      if (typeof value !== 'object' || value === null) return value == null ? null : String(value);
      throw new Rejection('bad_metadata', `\`${field}\` is neither text nor a list of texts`);
    }),
  );
  const texts = [...new Set([text, ...others])].filter((each) => each !== null);
  if (texts.length === 0) throw new Rejection('missing_text', 'the row has no transcript');
  const length = texts.reduce((sum, each) => sum + each.length, 0);
  if (length > LIMITS.symbolText) {
    throw new Rejection('too_large', `${length} characters of text; the limit is ${LIMITS.symbolText}`);
  }
  return texts;
}

export default defineStage({
  name: 'symbols',
  description: 'Adds `symbols`, the ids of English phonemes or Korean jamo, indexed [transcript][position].',
  options: z.strictObject({
    language: z.enum(LANGUAGES).default('english').describe('The language of the transcripts.'),
    alternatives: z
      .array(z.string().min(1))
      .default([])
      .describe(
        'Metadata fields that hold other transcripts of the clip, as text or a list. ' +
          'Adds `transcripts`, a JSON list with the text of each row of `symbols`.',
      ),
    lexicon: z
      .string()
      .min(1)
      .optional()
      .describe("A file of English pronunciations in CMUdict's form, `WORD  W ER1 D`, that come before CMUdict's own."),
    marks: z
      .enum(['distinct', 'original'])
      .default('distinct')
      .describe(
        'The ids of the end mark and of unknown symbols: `distinct` gives each its own; ' +
          "`original` shares them with `!` and `'`, as the tokenizer of Soju06/Tacotron2 does.",
      ),
  }),
  module: import.meta.url,
  runs: 'anywhere',
  fields: ({ alternatives }) => alternatives,
  plan({ language, alternatives, lexicon }, input) {
    if (lexicon && language !== 'english') throw new OptionError('is only for English', ['lexicon']);
    return addColumns(input, {
      symbols: { dtype: 'int32', rank: 2 },
      ...(alternatives.length > 0 && { transcripts: { dtype: 'string', rank: 0 } }),
    });
  },
  async prepare({ lexicon, ...settings }) {
    if (!lexicon) return { assets: undefined, settings };
    const { words, checksum } = await (await import('../text/symbols/lexicon.js')).readLexicon(lexicon);
    return { assets: words, settings: { ...settings, lexicon: checksum } };
  },
  async open({ language, alternatives, marks }, lexicon: Map<string, string[]> | undefined) {
    const { default: symbolsOf } = await READERS[language]();
    const idsOf = symbolIds(language, marks);
    return {
      each(clip) {
        const rows = transcriptsOf(clip, alternatives).flatMap((text) => {
          const ids = idsOf(symbolsOf(text.trim().replaceAll('\r\n', '\n'), lexicon));
          return ids ? [{ text, ids }] : [];
        });
        if (rows.length === 0)
          return { reason: 'blank_text', detail: `the transcript has nothing to say in ${language}` };
        clip.columns.symbols = rows.map(({ ids }) => ids);
        if (alternatives.length > 0) clip.columns.transcripts = JSON.stringify(rows.map(({ text }) => text));
        return undefined;
      },
    };
  },
});
