import { distance } from 'fastest-levenshtein';

/** The end of a message about an unknown name: the one that was probably meant, or else all of them. */
export function suggest(name: string, known: readonly string[]): string {
  const simplify = (word: string) => word.toLowerCase().replaceAll(/[-_ ]/g, '');
  const given = simplify(name);
  const [best] = known
    .map((word) => ({ word, cost: distance(given, simplify(word)) }))
    .filter(({ word, cost }) => cost <= Math.max(1, given.length / 2.5) || given.includes(simplify(word)))
    .sort((a, b) => a.cost - b.cost);
  if (best) return `did you mean \`${best.word}\`?`;
  return known.length > 0 ? `choose from ${known.map((word) => `\`${word}\``).join(', ')}` : 'there are none';
}
