export interface Tokenizer {
  /** One more than the highest id. */
  vocabulary: number;
  /** The ids that the tokenizer's own library puts before and after a text. */
  before: number[];
  after: number[];
  /** The ids of the text alone. Where it spells a special token, that stays text. */
  encode(text: string): number[] | Promise<number[]>;
  /** Rewrites a piece of trusted text, so that `encode` takes the special tokens that it spells as such. */
  trust(text: string): string;
  idOf(token: string): number | undefined;
}

/** Opens a `tokenizer.json`, or under any other ending a SentencePiece model. */
export async function loadTokenizer(path: string): Promise<Tokenizer> {
  return /\.json$/i.test(path)
    ? (await import('./tokenizer-json.js')).loadTokenizerJson(path)
    : (await import('./sentencepiece.js')).loadSentencePiece(path);
}
