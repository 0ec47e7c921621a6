import { createRequire } from 'node:module';
import { cmudict } from './cmudict.js';
import { englishWords } from './english-words.js';

interface Rules {
  predict(word: string): string | null;
  tagWord(word: string, context: { prev?: string; next?: string }): { pos: string; confidence: number };
}

/** Two readings in IPA: for a part of speech, nearly always `V` for a verb, and for all others. */
type Homograph = [{ pronunciation: string; pos: string }, { pronunciation: string }];

// phonemize's ES module imports JSON in a way that Node refuses. Its homographs are not exported, so it is pinned.
const phonemize = createRequire(createRequire(import.meta.url).resolve('phonemize/en-g2p'));
const rules: Rules = new (phonemize('./en-g2p.cjs').EnglishG2P)();
const homographs = new Map<string, Homograph>(Object.entries(phonemize('./en/homographs.json')));

const pairs = (list: string) => new Map(list.split(', ').map((pair) => pair.split(' ') as [string, string]));
const VOWELS = pairs(
  'aʊ AW, aɪ AY, eɪ EY, oʊ OW, ɔɪ OY, ɑ AA, a AA, æ AE, ə AH, ʌ AH, ɔ AO, ɛ EH, e EH, ɝ ER, ɚ ER, ɪ IH, i IY, o OW, ʊ UH, u UW',
);
const CONSONANTS = pairs(
  'tʃ CH, dʒ JH, b B, d D, ð DH, f F, ɡ G, g G, h HH, k K, l L, ɫ L, m M, n N, ŋ NG, p P, ɹ R, r R, s S, ʃ SH, t T, θ TH, v V, w W, j Y, z Z, ʒ ZH',
);
const SOUND = new RegExp(['ˈ', 'ˌ', ...VOWELS.keys(), ...CONSONANTS.keys()].join('|'), 'g');
/** The rules take time in the cube of a word's length, so a longer one is read in pieces. */
const PIECE = /.{1,32}/g;
const WORDS_KEPT = 100_000;
/** Below this, the tagger went by a word's ending and not by its neighbours. */
const SURE = 0.7;

/** A stress mark belongs to the next vowel. A word without one is stressed on its first. */
function toArpabet(ipa: string): string[] {
  let stress = /[ˈˌ]/.test(ipa) ? 0 : 1;
  return (ipa.match(SOUND) ?? []).flatMap((sound) => {
    if (CONSONANTS.has(sound)) return CONSONANTS.get(sound)!;
    const phonemes = VOWELS.has(sound) ? [`${VOWELS.get(sound)}${stress}`] : [];
    stress = sound === 'ˈ' ? 1 : sound === 'ˌ' ? 2 : 0;
    return phonemes;
  });
}

function read(word: string): string[] {
  if (!/[a-z]/.test(word)) return [word];
  return cmudict(word) ?? word.match(PIECE)!.flatMap((piece) => toArpabet(rules.predict(piece) ?? ''));
}

const readings = new Map<string, string[]>();

/** A homograph's reading, if the words around it tell whether it is a verb. */
function inContext(word: string, prev?: string, next?: string): string[] | undefined {
  const homograph = homographs.get(word);
  if (homograph?.[0].pos !== 'V') return undefined;
  const { pos, confidence } = rules.tagWord(word, { prev, next });
  return confidence < SURE ? undefined : toArpabet(homograph[pos.startsWith('V') ? 0 : 1].pronunciation);
}

function usual(word: string): string[] {
  if (readings.size > WORDS_KEPT) readings.clear();
  if (!readings.has(word)) readings.set(word, read(word));
  return readings.get(word)!;
}

/** ARPAbet phonemes and punctuation, without spaces. The user's `lexicon` comes before CMUdict, and that before rules. */
export default (text: string, lexicon?: Map<string, string[]>): string[] =>
  englishWords(text).flatMap(
    (word, at, words) => inContext(word, words[at - 1], words[at + 1]) ?? lexicon?.get(word) ?? usual(word),
  );
