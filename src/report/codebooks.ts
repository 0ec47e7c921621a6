const MOST_BOOKS = 64;
const MOST_CODES = 2 ** 17;
const PROFILE_POINTS = 64;

export interface BookUsage {
  /** How many different codes occur. */
  used: number;
  /** The exponential of the entropy: how many equally likely codes would carry as much. */
  perplexity: number;
  /** The share of the commonest code. */
  topShare: number;
  /** The shares of equal groups of codes, from the commonest to the rarest. */
  profile: number[];
}

export interface CodeUsage {
  /** An output does not state it, so this is the first power of two above the highest code. */
  size: number;
  books: BookUsage[];
}

/** Counts how often each code of each codebook occurs. */
export class Codebooks {
  private readonly books: Float64Array[] = [];

  add(book: number, codes: ArrayLike<number | bigint>, from: number, to: number): void {
    if (book >= MOST_BOOKS) return;
    this.books[book] ??= new Float64Array(MOST_CODES);
    const counts = this.books[book];
    // A typed array ignores a write outside it.
    for (let i = from; i < to; i++) counts[Number(codes[i])]!++;
  }

  usage(): CodeUsage | undefined {
    const highest = Math.max(...this.books.map((counts) => counts.findLastIndex((count) => count > 0)));
    if (highest < 0) return undefined;
    const size = 2 ** Math.ceil(Math.log2(highest + 1));
    const group = Math.max(1, size / PROFILE_POINTS);
    const books = this.books.map((counts) => {
      const total = counts.reduce((sum, count) => sum + count) || 1;
      const shares = Array.from(counts.subarray(0, size), (count) => count / total).sort((a, b) => b - a);
      const used = shares.filter((share) => share > 0);
      const profile = new Array<number>(size / group).fill(0);
      for (const [rank, share] of used.entries()) profile[Math.floor(rank / group)]! += share;
      const entropy = used.reduce((sum, share) => sum - share * Math.log(share), 0);
      return { used: used.length, perplexity: Math.exp(entropy), topShare: shares[0]!, profile };
    });
    return { size, books };
  }
}
