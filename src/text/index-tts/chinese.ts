// Spells out Chinese numbers, dates, times, money and measures, in WeTextProcessing's wording.
import nzh from 'nzh/cn';
import { anyKey, applyRules, ISO_DATE, MINUS, MOST_DIGITS, NUMBER, pattern, type Rule } from './rules.js';

const CURRENCIES: Record<string, string> = { '¥': '元', '￥': '元', $: '美元', '€': '欧元', '£': '英镑' };
const SIGNS: Record<string, string> = { '+': '加', '×': '乘', '÷': '除以', '=': '等于', '>': '大于', '<': '小于' };
const UNITS: Record<string, string> = {
  '°C': '摄氏度',
  '℃': '摄氏度',
  '°': '度',
  mm: '毫米',
  cm: '厘米',
  m: '米',
  km: '公里',
  'cm²': '平方厘米',
  'm²': '平方米',
  'km²': '平方千米',
  'm³': '立方米',
  mg: '毫克',
  g: '克',
  kg: '千克',
  ml: '毫升',
  h: '小时',
  min: '分钟',
};
/** Before these, 2 is 两 and not 二. */
const COUNTED =
  '[个只本位名次件条张辆台家种天周岁元块角米斤克吨人倍份篇部场项支座套杯瓶双对首句颗架艘间片百千万亿]|' +
  '小时|分钟|秒|公[里斤顷]|[厘毫]米|平方|立方|[美欧日]元|英镑';

const digits = (run: string) => [...run].map((digit) => nzh.encodeS(digit)).join('');
const dialled = (run: string) => digits(run).replaceAll('一', '幺');
const small = (run: string) => nzh.encodeS(String(Number(run)));

function number(written: string): string {
  const [whole = '', fraction] = written.replaceAll(',', '').split('.');
  const said =
    whole.length > MOST_DIGITS || /^0\d/.test(whole)
      ? digits(whole)
      : nzh.encodeS(whole).replace(/^二(?=[百千万亿])/, '两');
  return fraction ? `${said}点${digits(fraction)}` : said;
}

function time(hour: string, minute: string, second: string, half: string): string {
  const part = (run: string, unit: string) => `${/^0[1-9]/.test(run) ? '零' : ''}${small(run)}${unit}`;
  const rest = second ? part(minute, '分') + part(second, '秒') : minute === '00' ? '' : part(minute, '分');
  return `${half && (/a/i.test(half) ? '上午' : '下午')}${Number(hour) === 2 ? '两' : small(hour)}点${rest}`;
}

const CLOCK = String.raw`(?<!\d)([01]?\d|2[0-4])[:：]([0-5]\d)(?:[:：]([0-5]\d))?(?!\d)`;

// The earlier rules leave digits for the later ones to read.
const RULES: Rule[] = [
  [pattern`([０-９％])`, (wide) => wide.normalize('NFKC')],
  [pattern`${ISO_DATE}`, (year, month, day) => `${digits(year)}年${small(month)}月${small(day)}日`],
  [pattern`(?<!\d)([12]\d{3})[-/](0[1-9]|1[0-2])(?!\d)`, (year, month) => `${digits(year)}年${small(month)}月`],
  [pattern`(?<![\d.])([12]\d{3})[-–—~～到]([12]\d{3})(?=年)`, (from, to) => `${digits(from)}到${digits(to)}`],
  [pattern`(?<![\d.])([12]\d{3})(?=(?:至\d{4})?年)`, digits],
  [pattern`(?<!\d)0([1-9])(?=[月日])`, small],
  [pattern`(?<=:\d\d)[-~～](?=\d\d?:)`, () => '到'],
  [pattern`${CLOCK}(?: ?([AaPp])\.?[Mm]\b)?`, time],
  [pattern`(?<=\d):(?=\d)`, () => '比'],
  [pattern`(?<![\d.])(1[3-9]\d{9})(?!\d)`, dialled],
  [pattern`(?<!\d)(0\d{2,3})-(\d{7,8})(?!\d)`, (area, line) => digits(area + line)],
  [pattern`(?<=(?:拨打|电话|热线|致电|尾号)[是为:：]?)(\d{3,})`, dialled],
  [pattern`(?<=[\d%℃])[-–~～](?=\d)`, () => '到'],
  [pattern`(?<=\d ?)(${anyKey(SIGNS)})(?= ?\d)`, (sign) => SIGNS[sign]!],
  [pattern`(${MINUS})?(${NUMBER}) ?%`, (minus, share) => `百分之${minus && '负'}${number(share)}`],
  [pattern`${MINUS}(?=\d)`, () => '负'],
  [pattern`\+(?=\d)`, () => '正'],
  [pattern`(?<![\d/])(\d+)/(\d+)(?![\d/])`, (above, below) => `${number(below)}分之${number(above)}`],
  [pattern`(${anyKey(CURRENCIES)}) ?(${NUMBER}[万亿]?)元?`, (sign, amount) => amount + CURRENCIES[sign]],
  [pattern`(${NUMBER}) ?km/h`, (speed) => `每小时${speed}公里`],
  [pattern`(?<=\d) ?(${anyKey(UNITS)})(?![A-Za-z])`, (unit) => UNITS[unit]!],
  [pattern`(?<![\d.第])2(?=(?:到\d+)?(?:${COUNTED}))`, () => '两'],
  [pattern`(?<!\d)(\d+(?:\.\d+){2,})`, (version) => version.split('.').map(digits).join('点')],
  [pattern`(${NUMBER})`, number],
];

export const spellChinese = (text: string): string => applyRules(text, RULES, '');
