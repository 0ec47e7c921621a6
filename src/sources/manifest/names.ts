import { givenNames, type Selection, type UsualNames } from '../common/fields.js';

/** Those of NeMo, Common Voice, Hugging Face's audio folders, DeepSpeech and SpeechBrain, among others. */
export const USUAL: UsualNames = {
  id: ['id', '_id', 'utt_id', 'utterance_id'],
  audio: (
    'audio audio_filepath audio_path audio_file audio_url file_name path wav wav_path wav_file wav_filename file ' +
    'file_path url'
  ).split(' '),
  text: ['text', 'txt', 'sentence', 'transcription', 'transcript', 'normalized_text', 'wrd'],
  speaker: ['speaker', 'speaker_id', 'speaker_name', 'client_id', 'spk', 'spk_id'],
  duration: ['duration'],
};

const simplify = (name: string) =>
  name
    .normalize()
    .toLowerCase()
    .replace(/(?<!^)[-_]|\s/g, '');

/** Gives the name that the pipeline has for a column, whatever its case and spacing, or undefined if it has none. */
export type Namer = (column: string) => string | undefined;

export function namerOf(selection: Selection): Namer {
  const names = new Set([...Object.values(USUAL).flat(), 'offset', ...givenNames(selection)]);
  const bySimple = new Map([...names].map((name) => [simplify(name), name]));
  return (column) => (names.has(column) ? column : bySimple.get(simplify(column)));
}

/** Whether the options name columns by their numbers, as for a file without a header. */
export const isNumbered = (fields: Selection['fields']): boolean =>
  Object.values(fields).some((name) => /^\d+$/.test(name ?? ''));
