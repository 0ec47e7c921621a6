// The symbol tables of Soju06/Tacotron2. An id is a position in its table.

export const LANGUAGES = ['english', 'korean'] as const;
export type Language = (typeof LANGUAGES)[number];
export type Marks = 'distinct' | 'original';

const PUNCTUATION = [..."!'(),-.:;?/"];
const VOWELS = 'AA AE AH AO AW AY EH ER EY IH IY OW OY UH UW'.split(' ');
const CONSONANTS = 'B CH D DH F G HH JH K L M N NG P R S SH T TH V W Y Z ZH'.split(' ');
export const PHONEMES = [
  ...VOWELS.flatMap((vowel) => [0, 1, 2].map((stress) => vowel + stress)),
  'UW',
  ...CONSONANTS,
].sort();

const range = (first: number, last: number) =>
  Array.from({ length: last - first + 1 }, (_, i) => String.fromCodePoint(first + i));

const SYMBOLS: Record<Language, string[]> = {
  english: [...PUNCTUATION, ...range(0x61, 0x7a), '<pad>', '<unk>', '<s>', '</s>', ...PHONEMES],
  // The model's embedding has two rows to spare behind the jamo.
  korean: [
    ...PUNCTUATION,
    ...range(0x1100, 0x1112),
    ...range(0x1161, 0x1175),
    ...range(0x11a8, 0x11c2),
    '<unk>',
    '</s>',
  ],
};

/** The returned function gives the ids and the end mark, or nothing if no symbol is a sound. */
export function symbolIds(language: Language, marks: Marks): (symbols: string[]) => Int32Array | undefined {
  const ids = new Map(SYMBOLS[language].map((symbol, id) => [symbol, id]));
  const [end, unknown] = marks === 'original' ? [0, 1] : [ids.get('</s>')!, ids.get('<unk>')!];
  return (symbols) => {
    const row = new Int32Array(symbols.length + 1).fill(end);
    for (const [i, symbol] of symbols.entries()) row[i] = ids.get(symbol) ?? unknown;
    return symbols.some((symbol) => (ids.get(symbol) ?? 0) >= PUNCTUATION.length) ? row : undefined;
  };
}
