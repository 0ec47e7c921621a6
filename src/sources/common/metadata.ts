import { messageOf, Rejection } from '../../core/errors.js';

const utf8 = new TextDecoder('utf-8', { fatal: true });
const utf16 = new TextDecoder('utf-16le', { fatal: true });

/** UTF-8, or the UTF-16 that Windows writes, without its byte order mark. `what` names the text in an error. */
export function decodeText(bytes: Uint8Array, what: string, remedy = 'Convert it, for example with iconv'): string {
  try {
    return (bytes[0] === 0xff && bytes[1] === 0xfe ? utf16 : utf8).decode(bytes);
  } catch {
    throw new Rejection('bad_metadata', `${what} is not UTF-8 text. ${remedy}`);
  }
}

// Both match strings first, so that what is inside one is left alone.
const STRING = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"?`;
const STRING_OR_NOT_FINITE = new RegExp(`${STRING}|NaN|-?Infinity`, 'gs');
const STRING_OR_NUMBER = new RegExp(String.raw`${STRING}|-?\d[\d.eE+-]*`, 'gs');

export interface ParsedJson {
  value: unknown;
  /** The same value with each number as a string of its own digits, which a double may not hold. */
  spelled(): unknown;
}

/** Parses JSON as Python writes it: NaN and Infinity become null. `what` names the text in an error. */
export function parseJson(text: string, what: string): ParsedJson {
  try {
    const strict = /NaN|Infinity/.test(text)
      ? text.replace(STRING_OR_NOT_FINITE, (token) => (token[0] === '"' ? token : 'null'))
      : text;
    return {
      value: JSON.parse(strict),
      spelled: () => JSON.parse(strict.replace(STRING_OR_NUMBER, (token) => (token[0] === '"' ? token : `"${token}"`))),
    };
  } catch (error) {
    throw new Rejection('bad_metadata', `${what} is not valid JSON: ${messageOf(error)}`);
  }
}
