// The rows of IndexTTS2's manifests and pair lists, under the names that its tools read.
import { posix } from 'node:path';
import type { StoredClip } from '../../core/clip-format.js';
import { seeded } from '../../core/random.js';
import { safeName } from '../../io/names.js';
import type { IndexTts2Options } from '../indextts2.js';

export interface Entry {
  audio_path: string;
  text: string;
  speaker: string;
  language: string;
  text_len: number;
  code_len: number;
  condition_len: number;
  unknown_tokens: number;
}

export const pathsOf = (stem: string) => ({
  text_ids_path: `text_ids/${stem}.npy`,
  codes_path: `codes/${stem}.npy`,
  condition_path: `condition/${stem}.npy`,
  emo_vec_path: `emo_vec/${stem}.npy`,
});

type Stored = StoredClip<Entry>;

/** A clip whose id another has too goes by the name of its files. */
const idOf = ({ id, stem }: Stored) => (stem === safeName(id) ? id : stem);

export const recordOf = (clip: Stored) => ({
  id: idOf(clip),
  ...clip.entry,
  duration: clip.duration,
  ...pathsOf(clip.stem),
});

/** Gives each clip of one split some other clips of its speaker as prompts. */
export class Pairing {
  readonly counts = { pairs: 0, alone: 0, tooLong: 0 };
  private readonly speakers = new Map<string, Stored[]>();

  constructor(private readonly options: IndexTts2Options['pairs']) {}

  /** For every clip, before `pairs`. */
  add(clip: Stored): void {
    const speaker = this.speakerOf(clip);
    const { id, stem, split, duration, entry } = clip;
    const prompt = { id, stem, split, duration, entry: { ...entry, text: '' } };
    if (!this.speakers.get(speaker)?.push(prompt)) this.speakers.set(speaker, [prompt]);
  }

  async *pairs(clips: AsyncIterable<Stored>): AsyncGenerator<object> {
    const { perTarget, seed, maxTextIds, maxCodes } = this.options;
    const random = seeded(seed);
    for await (const clip of clips) {
      const speaker = this.speakerOf(clip);
      const peers = this.speakers.get(speaker)!;
      if (clip.entry.text_len > maxTextIds || clip.entry.code_len > maxCodes) {
        this.counts.tooLong++;
        continue;
      }
      if (peers.length === 1) this.counts.alone++;
      const prompts = new Set<Stored>();
      while (prompts.size < Math.min(perTarget, peers.length - 1)) {
        const peer = peers[Math.floor(random() * peers.length)]!;
        if (peer.stem !== clip.stem) prompts.add(peer);
      }
      this.counts.pairs += prompts.size;
      for (const prompt of prompts) yield pairOf(speaker, recordOf(prompt), recordOf(clip));
    }
  }

  private speakerOf({ id, entry }: Stored): string {
    const { name } = posix.parse(entry.audio_path || `${id}.wav`);
    return entry.speaker.trim() || this.options.speaker || name.replace(/^JA_/, '').split('_')[0]!;
  }
}

type Listed = ReturnType<typeof recordOf>;

const pairOf = (speaker: string, prompt: Listed, target: Listed) => ({
  id: `${target.id}__${prompt.id}`,
  speaker,
  prompt_id: prompt.id,
  prompt_audio_path: prompt.audio_path,
  prompt_condition_path: prompt.condition_path,
  prompt_condition_len: prompt.condition_len,
  prompt_emo_vec_path: prompt.emo_vec_path,
  prompt_duration: prompt.duration,
  prompt_language: prompt.language,
  target_id: target.id,
  target_audio_path: target.audio_path,
  target_text: target.text,
  target_text_ids_path: target.text_ids_path,
  target_text_len: target.text_len,
  target_codes_path: target.codes_path,
  target_code_len: target.code_len,
  target_emo_vec_path: target.emo_vec_path,
  target_language: target.language,
});
