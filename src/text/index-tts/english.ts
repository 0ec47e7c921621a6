// Spells out English numbers, dates, times, money and measures, in WeTextProcessing's wording.
import { toOrdinal, toWords } from 'to-words/en-US';
import { anyKey, applyRules, ISO_DATE, MINUS, MOST_DIGITS, NUMBER, pattern, type Rule } from './rules.js';

const MONTHS = 'January February March April May June July August September October November December'.split(' ');
const MONTH = `${MONTHS.join('|')}|(?:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\\b\\.?`;
const DAY = String.raw`(0?[1-9]|[12]\d|3[01])(?:st|nd|rd|th)?\b`;
const YEAR = String.raw`(?<![\d$£€¥]|\d[.,])(?:1\d|20)\d\d(?![\d%]|[.,]\d)`;
const HALF_DAY = String.raw`([AaPp])(?:\.[Mm]\b\.?|[Mm]\b)`;

const WORDS: Record<string, string> = {
  'Mr.': 'mister',
  'Mrs.': 'misses',
  'Ms.': 'miss',
  'Dr.': 'doctor',
  'Drs.': 'doctors',
  'Rev.': 'reverend',
  'Hon.': 'honorable',
  'Maj.': 'major',
  'Gen.': 'general',
  'Jr.': 'junior',
  'Ltd.': 'limited',
};
const SCALES: Record<string, string> = {
  k: 'thousand',
  K: 'thousand',
  m: 'million',
  M: 'million',
  bn: 'billion',
  B: 'billion',
};
const CURRENCIES: Record<string, string> = { $: 'dollar|s', '£': 'pound|s', '€': 'euro|s', '¥': 'yen' };
/** `|s` marks where the plural's s goes. */
const UNITS: Record<string, string> = {
  '%': 'percent',
  '°': 'degree|s',
  '°C': 'degree|s Celsius',
  '°F': 'degree|s Fahrenheit',
  mm: 'millimeter|s',
  cm: 'centimeter|s',
  km: 'kilometer|s',
  'km/h': 'kilometer|s per hour',
  mph: 'mile|s per hour',
  ft: 'feet',
  mg: 'milligram|s',
  kg: 'kilogram|s',
  lb: 'pound|s',
  lbs: 'pound|s',
  oz: 'ounce|s',
  ml: 'milliliter|s',
  MB: 'megabyte|s',
  GB: 'gigabyte|s',
  TB: 'terabyte|s',
  Hz: 'hertz',
  kHz: 'kilohertz',
  MHz: 'megahertz',
  GHz: 'gigahertz',
  kW: 'kilowatt|s',
};

const plain = (number: number | string) => toWords(Number(number)).toLowerCase();
const ordinal = (number: string) => toOrdinal(Number(number.replaceAll(',', ''))).toLowerCase();
const digits = (run: string, zero = 'oh') => [...run].map((digit) => (digit === '0' ? zero : plain(digit))).join(' ');
const inflect = (noun: string, count: string) =>
  noun.replace('|s', count === '1' ? '' : 's').replace('feet', count === '1' ? 'foot' : 'feet');

function number(written: string): string {
  const [whole = '', fraction] = written.replaceAll(',', '').split('.');
  const said =
    whole.length > MOST_DIGITS || /^0\d/.test(whole)
      ? digits(whole)
      : plain(whole).replace(/(hundred|thousand) (?!.*(?:hundred|thousand|illion))/, '$1 and ');
  return fraction ? `${said} point ${digits(fraction)}` : said;
}

function year(written: string): string {
  const [century, rest] = [written.slice(0, 2), written.slice(2)];
  if (written[1] === '0' && rest[0] === '0') return plain(written);
  return `${plain(century)} ${rest === '00' ? 'hundred' : rest[0] === '0' ? digits(rest, 'zero') : plain(rest)}`;
}

const monthNamed = (name: string) => MONTHS.find((month) => month.startsWith(name.slice(0, 3)))!;
const dayOf = (day: string, month: string) => `the ${ordinal(day)} of ${month}`;
const date = (y: string, month: string, day: string) => `${dayOf(day, MONTHS[Number(month) - 1]!)} ${year(y)}`;

function time(hour: string, minute: string, second: string, half: string): string {
  const minutes =
    minute === '00' ? (half ? '' : "o'clock") : minute[0] === '0' ? `o ${plain(minute)}` : minute && plain(minute);
  const clock = second
    ? [plain(hour), 'hours', plain(minute), 'minutes and', plain(second), 'seconds']
    : [plain(hour), minutes];
  return [...clock, half && `${half.toUpperCase()}M`].filter(Boolean).join(' ');
}

function fraction(whole: string, above: string, below: string): string {
  const one = above === '1';
  const part =
    below === '2' ? (one ? 'half' : 'halves') : (below === '4' ? 'quarter' : ordinal(below)) + (one ? '' : 's');
  const count = whole && one ? (/^e/.test(part) ? 'an' : 'a') : number(above);
  return `${whole && `${number(whole)} and `}${count} ${part}`;
}

function money(sign: string, amount: string, scale: string): string {
  const short = amount.includes('.') ? amount.replace(/\.?0{1,9}$/, '') : amount;
  const count = scale ? `${number(short)} ${SCALES[scale] ?? scale}` : number(short);
  return `${count} ${inflect(CURRENCIES[sign]!, scale ? '' : short)}`;
}

const RULES: Rule[] = [
  [pattern`\b(${anyKey(WORDS)})`, (word) => WORDS[word]!],
  [pattern`\b([A-Z]\.(?: ?[A-Z]\.){1,9})`, (initials) => initials.replaceAll(/[. ]/g, '')],
  [pattern`&`, () => 'and'],
  [pattern`(?:\bNo\. ?|#)(?=\d)`, () => 'number'],
  [pattern`${ISO_DATE}`, date],
  [pattern`\b((?:${MONTH})(?: \d\d?(?:st|nd|rd|th)?)?,? \d{4}),(?!\d)`, (withoutComma) => withoutComma],
  [pattern`\b(0?[1-9]|1[0-2])/${DAY}/(${YEAR})`, (month, day, y) => date(y, month, day)],
  [pattern`\b${DAY}[/.](0?[1-9]|1[0-2])[/.]([12]\d{3})\b`, (day, month, y) => date(y, month, day)],
  [pattern`\b(?:[Tt]he )?${DAY} (${MONTH})(?!\p{L})`, (day, month) => dayOf(day, monthNamed(month))],
  [pattern`\b(${MONTH}) ${DAY}(?![.,:]\d)`, (month, day) => dayOf(day, monthNamed(month))],
  [pattern`\b(${MONTH})(?= ${YEAR})`, monthNamed],
  [pattern`\b([01]?\d|2[0-4]):([0-5]\d)(?::([0-5]\d))?(?!\d)(?: ?${HALF_DAY})?`, time],
  [pattern`(?<![\d.])(1[0-2]|[1-9]) ?${HALF_DAY}`, (hour, half) => time(hour, '', '', half)],
  [
    pattern`(?:\((\d{3})\) ?|\b(\d{3})-)(\d{3})-(\d{4})\b`,
    (...groups) => groups.flatMap((run) => (run ? digits(run, 'zero') : [])).join(', '),
  ],
  [
    pattern`(?:\b((?:1\d|20)\d0)|['’]?\b([2-9]0))['’]?s\b`,
    (long, short) => `${long ? year(long) : plain(short)}s`.replace(/ys$/, 'ies'),
  ],
  [pattern`(?<=\d)[-–](?=[$£€¥]?\d)`, () => 'to'],
  [pattern`(?<=\d ?)([+=×]|(?<= )x(?= ))(?= ?\d)`, (sign) => ({ '+': 'plus', '=': 'equals' })[sign] ?? 'times'],
  [pattern`${MINUS}(?=\d+\.\d)`, () => 'minus'],
  [pattern`${MINUS}(?=\d)`, () => 'negative'],
  [
    pattern`(${anyKey(CURRENCIES)}) ?(${NUMBER})(?:(?: (?=\w{7})|)(thousand|(?:m|b|tr)illion|${anyKey(SCALES)})\b)?`,
    money,
  ],
  [
    pattern`(${NUMBER}) ?(${anyKey(UNITS)})(?!\p{L})`,
    (count, unit) => `${number(count)} ${inflect(UNITS[unit]!, count)}`,
  ],
  [pattern`(?<![\d/])(?:(\d{1,3}) )?([1-9]\d?)/([2-9]|[1-9]\d)(?![\d/])`, fraction],
  [pattern`(?<![\d,])(\d{1,3}(?:,\d{3}){1,4}|\d{1,9})(?:st|nd|rd|th)\b`, ordinal],
  [pattern`(${YEAR})`, year],
  [pattern`(?<![\p{L}\d.])\.(\d+)`, (run) => `point ${digits(run)}`],
  [pattern`(?<!\d)(\d+(?:\.\d+){2,})`, (version) => version.split('.').map(number).join(' point ')],
  [pattern`(${NUMBER})`, number],
];

export const spellEnglish = (text: string): string => applyRules(text, RULES, ' ');
