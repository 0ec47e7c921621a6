import { readFile } from 'node:fs/promises';
import anyAscii from 'any-ascii';
import { messageOf, OptionError } from '../../core/errors.js';
import { digest } from '../../core/hash.js';
import { PHONEMES } from './alphabet.js';

/** Reads pronunciations in any of CMUdict's forms. A word's first one counts. */
export async function readLexicon(path: string): Promise<{ words: Map<string, string[]>; checksum: string }> {
  const refuse = (why: string): never => {
    throw new OptionError(why, ['lexicon']);
  };
  const text = await readFile(path, 'utf8').catch((error) => refuse(`cannot be read: ${messageOf(error)}`));
  const known = new Set(PHONEMES);
  const words = new Map<string, string[]>();
  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    const [head, ...rest] = line
      .replace(/(^|\s)(;;;|#).*/, '')
      .trim()
      .split(/\s+/);
    if (!head) continue;
    // NLTK's copy numbers a word's pronunciations.
    const phonemes = rest.filter((piece) => !/^\d+$/.test(piece)).map((piece) => piece.toUpperCase());
    const wrong = phonemes.find((phoneme) => !known.has(phoneme));
    if (wrong || phonemes.length === 0) {
      const found = wrong ? `${JSON.stringify(wrong.slice(0, 20))} is no ARPAbet phoneme` : 'there are no phonemes';
      refuse(
        `${path}, line ${index + 1}: ${found}. Write UTF-8 lines such as \`WORD W ER1 D\`, each vowel with 0, 1 or 2`,
      );
    }
    const word = anyAscii(head).toLowerCase();
    if (!words.has(word)) words.set(word, phonemes);
  }
  return {
    words,
    checksum: digest(JSON.stringify([...words])),
  };
}
