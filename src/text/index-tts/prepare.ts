// What IndexTTS2 does to a transcript before SentencePiece sees it.
import { collapseSpaces, strip } from '../spaces.js';
import { spellChinese } from './chinese.js';
import { spellEnglish } from './english.js';

const SPEAKER = /^(?:speaker|spk)\s*\p{Nd}+\s*[:：]/iu;
const CONTRACTION = /(what|where|who|which|how|here|it|he|that|this)'s/gi;
const KANA = /[\u3040-\u30ff\u31f0-\u31ff\uff66-\uff9f〜〝〞〟々〆]/;
const HAN = /[\u4e00-\u9fff]/;
const EMAIL = /^[a-z\d]+@[a-z\d]+\.[a-z]+$/i;
const CJK = /([\u1100-\u11ff\u2e80-\ua4cf\ua840-\ud7af\uf900-\ufaff\ufe30-\ufe4f\uff65-\uffdc\u{20000}-\u{2ffff}])/u;
const FINALS =
  'a e i o u v ü ai ei ua ui uo ao ou ia iu ie ue üe ve uan van üan uang vang üang uai an en in un vn ' +
  'ang eng ing ong ian iao iang iong';
/** A syllable with its tone, such as `xuan4`, which overrides a character's pronunciation. */
const PINYIN = new RegExp(
  `(?<![a-z])((?:(?:[zcs]h|[b-df-hj-np-tw-z])?(?:${FINALS.replaceAll(' ', '|')})|ng|er)[1-5])`,
  'i',
);

/** No replacement makes a match for a later one, so this equals a single pass. */
const PUNCTUATION: [RegExp, string][] = [
  [/\.\.\.|,,,|……/g, '…'],
  [/[：；;，、:]/g, ','],
  [/。/g, '.'],
  [/！/g, '!'],
  [/？/g, '?'],
  [/\n/g, ' '],
  [/[·—～~]/g, '-'],
  [/[“”"‘’（）()《》【】[\]「」]/g, "'"],
];

const ALIASES: Record<string, string[]> = {
  en: ['eng', 'english'],
  zh: ['cn', 'zho', 'chi', 'cmn', 'chinese', 'mandarin'],
  ja: ['jp', 'jpn', 'japanese'],
};

/** Trims a transcript, and removes a leading "Speaker 1:". */
export const cleanText = (text: string): string =>
  strip(strip(text.replaceAll(/[\u3000\xa0]/g, ' ')).replace(SPEAKER, ''));

/** The language that a hint such as `EN`, `zh-CN` or `jp` names. Undefined for none, and for `auto`. */
export function languageOf(hint: unknown): string | undefined {
  const code = typeof hint === 'string' ? hint.trim().toLowerCase().split(/[-_]/)[0]! : '';
  if (code === '' || code === 'auto') return undefined;
  return Object.keys(ALIASES).find((language) => ALIASES[language]!.includes(code)) ?? code;
}

export function detectLanguage(text: string): string {
  if (KANA.test(text)) return 'ja';
  return HAN.test(text) || !/[a-z]/i.test(text) || EMAIL.test(text) || PINYIN.test(text) ? 'zh' : 'en';
}

function spellOut(text: string, language: string): string {
  if (language !== 'en' && language !== 'zh') {
    return collapseSpaces((language === 'ja' ? text.replace(SPEAKER, '') : text).normalize('NFKC'));
  }
  const expanded = text.replaceAll(CONTRACTION, '$1 is');
  if (language === 'en') return spellEnglish(expanded);
  return expanded
    .split(PINYIN)
    .map((part, i) => (i % 2 === 0 ? spellChinese(part) : part.replace(/^([jqx])[uü](?=(?:n|e|an)?\d)/i, '$1v')))
    .join('');
}

/** Takes a cleaned transcript. The result is in upper case, with each CJK character a word of its own. */
export function prepareText(text: string, language: string): string {
  if (/^.$/su.test(text)) return text;
  const mapped = PUNCTUATION.reduce((result, [from, to]) => result.replaceAll(from, to), spellOut(text, language));
  const words = (language === 'zh' ? mapped.replaceAll('$', '.') : mapped).split(CJK).map(strip);
  return words.filter(Boolean).join(' ').toUpperCase();
}
