/** Digits, perhaps in groups of three, perhaps with a fraction. */
export const NUMBER = String.raw`(?<!\d)(?:\d{1,3}(?:,\d{3}){1,6}(?!\d)|\d+)(?:\.\d+)?`;
/** A minus sign, as opposed to a hyphen or dash. */
export const MINUS = String.raw`(?<![\dA-Za-z)\-])[-−]`;
export const ISO_DATE = String.raw`(?<!\d)([12]\d{3})[-/.](0?[1-9]|1[0-2])[-/.](0?[1-9]|[12]\d|3[01])(?!\d)`;
/** Longer numbers are read digit by digit. */
export const MOST_DIGITS = 15;

/** A pattern, and what to put in its place given its groups. A group that took no part is empty. */
export type Rule = [pattern: RegExp, say: (...groups: string[]) => string];

export const pattern = (template: TemplateStringsArray, ...parts: string[]): RegExp =>
  new RegExp(String.raw(template, ...parts), 'gu');

/** A pattern for any key of a table, the longest first. */
export const anyKey = (table: object): string =>
  Object.keys(table)
    .sort((a, b) => b.length - a.length)
    .map((key) => key.replaceAll(/[$.+]/g, '\\$&'))
    .join('|');

/** Applies the rules in turn. `gap` goes between what a rule says and a letter or digit that touches it. */
export function applyRules(text: string, rules: Rule[], gap: string): string {
  const gapAt = (whole: string, index: number) => (/[\p{L}\d]/u.test(whole[index] ?? '') ? gap : '');
  return rules.reduce(
    (whole, [pattern, say]) =>
      whole.replaceAll(pattern, (match: string, ...rest) => {
        const start: number = rest.at(-2);
        const said = say(...rest.slice(0, -2).map((group) => group ?? ''));
        return gapAt(whole, start - 1) + said + gapAt(whole, start + match.length);
      }),
    text,
  );
}
