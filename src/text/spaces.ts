// White space as Python knows it. JavaScript's has U+FEFF, and lacks U+001C to U+001F and U+0085.
const SPACE = '[\\p{White_Space}\\x1c-\\x1f]';
const ONE = new RegExp(SPACE, 'u');
const RUNS = new RegExp(`${SPACE}+`, 'gu');

/** Python's `str.strip`. */
export function strip(text: string): string {
  let [start, end] = [0, text.length];
  while (start < end && ONE.test(text[start]!)) start++;
  while (start < end && ONE.test(text[end - 1]!)) end--;
  return text.slice(start, end);
}

export const collapseSpaces = (text: string): string => strip(text.replaceAll(RUNS, ' '));
