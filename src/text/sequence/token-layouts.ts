import { z } from 'zod';

const id = (what: string) =>
  z
    .int()
    .min(0)
    .max(2 ** 30)
    .describe(what);

export const tokenLayout = z.strictObject({
  startOfHuman: id('Opens the prompt'),
  endOfText: id("Follows the text. The only one that may be a token of the tokenizer's own"),
  endOfHuman: id('Closes the prompt'),
  startOfAi: id('Opens the answer'),
  startOfSpeech: id('Comes before the audio tokens'),
  endOfSpeech: id('Follows the audio tokens'),
  endOfAi: id('Closes the answer'),
  audioStart: id('The first audio token'),
});

export type TokenLayout = z.infer<typeof tokenLayout>;

/** VyvoTTS numbers its own tokens from the end of the tokenizer's vocabulary. */
const after = (vocabulary: number, endOfText: number, tokenizer: string) => ({
  tokenizer,
  vocabulary,
  ids: {
    endOfText,
    startOfSpeech: vocabulary + 1,
    endOfSpeech: vocabulary + 2,
    startOfHuman: vocabulary + 3,
    endOfHuman: vocabulary + 4,
    startOfAi: vocabulary + 5,
    endOfAi: vocabulary + 6,
    audioStart: vocabulary + 10,
  } satisfies TokenLayout,
});

const lfm2 = after(64_400, 7, 'LiquidAI/LFM2-350M');

export const TOKEN_LAYOUTS = {
  qwen3: after(151_669, 151_645, 'Qwen/Qwen3-0.6B'),
  lfm2,
  lfm2_5: lfm2,
  llama3: after(128_256, 128_009, 'meta-llama/Llama-3.2-1B'),
};

/** Says where a layout gives one id two meanings, if it does. `audioTokens` is how many ids the audio takes. */
export function findOverlap(layout: TokenLayout, audioTokens: number, vocabulary: number): string | undefined {
  const ranges = Object.entries(layout)
    .filter(([name, id]) => name !== 'endOfText' || id >= vocabulary)
    .map(([name, first]) =>
      name === 'audioStart'
        ? { name: 'the audio tokens', first, last: first + audioTokens - 1 }
        : { name: `\`${name}\``, first, last: first },
    );
  if (vocabulary > 0) ranges.unshift({ name: "the tokenizer's vocabulary", first: 0, last: vocabulary - 1 });
  ranges.sort((a, b) => a.first - b.first);
  const at = ranges.findIndex(({ first }, i) => i > 0 && first <= ranges[i - 1]!.last);
  if (at < 0) return undefined;
  const pair = ranges.slice(at - 1, at + 1);
  const named = pair.map(({ name, first, last }) => `${name} (${first === last ? first : `${first} to ${last}`})`);
  return `${named.join(' and ')} overlap`;
}
