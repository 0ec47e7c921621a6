// English text as the words and punctuation that a reader would say.
import anyAscii from 'any-ascii';
import { toOrdinal, toWords } from 'to-words/en-US';

const ABBREVIATIONS: Record<string, string> = {
  capt: 'captain',
  co: 'company',
  col: 'colonel',
  dr: 'doctor',
  drs: 'doctors',
  'e.g': 'for example',
  esq: 'esquire',
  ft: 'fort',
  gen: 'general',
  hon: 'honorable',
  'i.e': 'that is',
  jr: 'junior',
  lt: 'lieutenant',
  ltd: 'limited',
  maj: 'major',
  mr: 'mister',
  mrs: 'mrs',
  rev: 'reverend',
  sgt: 'sergeant',
  st: 'saint',
};
const ABBREVIATION = new RegExp(`\\b(${Object.keys(ABBREVIATIONS).join('|').replaceAll('.', '\\.')})\\.`, 'g');
const CURRENCIES: Record<string, [string, string, string]> = {
  $: ['dollar', 'cent', 'cents'],
  '£': ['pound', 'penny', 'pence'],
  '€': ['euro', 'cent', 'cents'],
};
/** A double holds any number of this many digits. */
const MOST_DIGITS = 15;
const DIGITS = Array.from({ length: 10 }, (_, digit) => toWords(digit).toLowerCase());

const digitByDigit = (digits: string) => [...digits].map((digit) => DIGITS[Number(digit)]).join(' ');

/** With a pause after each thousand and million, unless a number below a hundred ends it. */
function paused(words: string): string {
  return words.toLowerCase().replace(/(thousand|illion) (?=.*(hundred|thousand|illion))/g, '$1, ');
}

/** From 1001 to 2999, as a year. */
function cardinal(digits: string): string {
  if (digits.length > MOST_DIGITS) return digitByDigit(digits);
  const number = Number(digits);
  if (number <= 1000 || number >= 3000 || (number >= 2000 && number < 2010)) return paused(toWords(number));
  const rest = number % 100;
  const ending = rest === 0 ? 'hundred' : `${rest < 10 ? 'oh ' : ''}${toWords(rest)}`;
  return `${toWords(Math.floor(number / 100))} ${ending}`.toLowerCase();
}

const ordinal = (digits: string) => (digits.length > MOST_DIGITS ? digits : paused(toOrdinal(Number(digits))));

function money(sign: string, whole: string, fraction = '', scale = ''): string {
  const [unit, cent, cents] = CURRENCIES[sign]!;
  if (scale || fraction.length > 2) return `${whole}${fraction && `.${fraction}`}${scale} ${unit}s`;
  const [large, small] = [Number(whole), Number(fraction.padEnd(2, '0'))];
  const units = large > 0 || small === 0 ? [`${whole} ${unit}${large === 1 ? '' : 's'}`] : [];
  return [...units, ...(small > 0 ? [`${small} ${small === 1 ? cent : cents}`] : [])].join(', ');
}

/** Lower-case words, which may hold apostrophes; the marks `!',.?`; and `...` for any run of full stops. */
export function englishWords(text: string): string[] {
  const spoken = text
    .replace(/[^\0-\x7f£€]+/g, anyAscii)
    .toLowerCase()
    .replace(/(?<=\d),(?=\d{3}(?!\d))/g, '')
    .replace(/([$£€])(?=\.?\d)(\d*)(?:\.(\d+))?( (?:thousand|[mb]illion|trillion)\b)?/g, (_, sign, ...parts) => {
      return ` ${money(sign, parts[0], parts[1], parts[2])} `;
    })
    .replace(/(?<=\d)\.(\d+)/g, (_, digits) => ` point ${digitByDigit(digits)} `)
    .replace(/(\d+)((?:st|nd|rd|th)\b)?/g, (_, digits, ending) => ` ${ending ? ordinal(digits) : digits}`)
    .replace(/(\d+)('?s\b)?/g, (_, digits, plural) => {
      const words = cardinal(digits);
      return plural ? `${words.replace(/y$/, 'ie').replace(/x$/, 'xe')}s` : `${words} `;
    })
    .replace(ABBREVIATION, (_, short) => `${ABBREVIATIONS[short]} `)
    .replaceAll('&', ' and ')
    .replaceAll('%', ' percent ')
    .replace(/[;:]/g, ',');
  return (spoken.match(/[a-z]+(?:'[a-z]+)*|\.(?: ?\.)+|[!',.?]/g) ?? []).map((word) =>
    word.length > 1 && word[0] === '.' ? '...' : word,
  );
}
