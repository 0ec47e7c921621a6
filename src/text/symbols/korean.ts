import { combineCharacter, disassemble, numberToHangul } from 'es-hangul';

const table = (keys: Iterable<string>, names: string) =>
  new Map([...keys].map((key, i) => [key, names.split(' ')[i]!]));

const LATIN = table(
  'abcdefghijklmnopqrstuvwxyz',
  '에이 비 씨 디 이 에프 지 에이치 아이 제이 케이 엘 엠 엔 오 피 큐 알 에스 티 유 브이 더블유 엑스 와이 지',
);
const CONSONANTS = table(
  'ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎㄲㄸㅃㅆㅉ',
  '기역 니은 디귿 리을 미음 비읍 시옷 이응 지읒 치읓 키읔 티읕 피읖 히읗 쌍기역 쌍디귿 쌍비읍 쌍시옷 쌍지읒',
);

const PREFIXED = {
  m: ['미터', { n: '나노', m: '밀리', c: '센치', k: '킬로' }],
  Hz: ['헤르츠', { k: '킬로', M: '메가', G: '기가' }],
  cal: ['칼로리', { k: '킬로' }],
  g: ['그램', { m: '밀리' }],
} as const;
/** 센치 and 그람 are as people say them. */
const UNITS = new Map([
  ...Object.entries(PREFIXED).flatMap(([unit, [name, prefixes]]) =>
    Object.entries({ '': '', ...prefixes }).map(([prefix, scale]): [string, string] => [prefix + unit, scale + name]),
  ),
  ...table('%$￦₩℉tLVAWFΩ', '퍼센트 달러 원 원 화씨 톤 리터 볼트 암페어 와트 패럿 옴'),
  ...table(['kg', 'ml', 'dB', 'Sv'], '킬로그람 밀리리터 데시벨 시버트'),
  ['%p', '퍼센트 포인트'],
  ['Ωm', '옴 미터'],
  ['℃', '도 씨'],
]);
const UNIT = [...UNITS.keys()].sort((a, b) => b.length - a.length).join('|');
/** A dash straight after a word or a number is no sign. */
const NUMBER = new RegExp(
  String.raw`((?<![\p{L}\d])-|\+)?(\d+(?:,\d{3}(?!\d))*)((?:\.\d+)*)(?:(${UNIT.replace('$', '\\$')})(?![a-zA-Z]))?`,
  'gu',
);
/** A double holds any number of this many digits. */
const MOST_DIGITS = 15;

const digitByDigit = (digits: string) => digits.replace(/\d/g, (digit) => numberToHangul(Number(digit)));

function readNumber(sign: string | undefined, whole: string, fraction: string, unit = ''): string {
  const digits = whole.replaceAll(',', '');
  const words =
    digits.length > MOST_DIGITS ? digitByDigit(digits) : numberToHangul(Number(digits)).replace(/[천만억조]/g, '$& ');
  const signWord = sign && (sign === '-' ? '마이너스 ' : '플러스 ');
  return (signWord ?? '') + words + digitByDigit(fraction).replaceAll('.', '쩜 ') + (UNITS.get(unit) ?? '');
}

/** The name of a letter that stands alone. */
function nameOf(letter: string): string {
  if (letter >= 'ㅏ') return combineCharacter('ㅇ', disassemble(letter));
  return CONSONANTS.get(letter) ?? [...disassemble(letter)].map((part) => CONSONANTS.get(part)).join('');
}

/** Jamo, punctuation and spaces, with numbers, units and single letters spelled out in Hangul. */
export default function koreanSymbols(text: string): string[] {
  const spoken = text
    .normalize()
    .replace(NUMBER, (_, sign, whole, fraction, unit) => readNumber(sign, whole, fraction, unit))
    .replace(/[a-z]/gi, (letter) => LATIN.get(letter.toLowerCase())!)
    .replace(/[ㄱ-ㅣ]/g, nameOf);
  return [...spoken.replace(/[가-힣]+/g, (syllables) => syllables.normalize('NFD'))];
}
