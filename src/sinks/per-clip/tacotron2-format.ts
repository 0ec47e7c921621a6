import { existsSync, readdirSync } from 'node:fs';
import { join, posix } from 'node:path';
import { encodeWav } from '../../audio/codecs/wav-write.js';
import { type Clip, type Matrix, PLACE_FIELDS } from '../../core/clip.js';
import type { ClipFormat, Collection } from '../../core/clip-format.js';
import type { Layout } from '../../core/layout.js';
import { heatmapPng } from '../../formats/heatmap.js';
import {
  CONFIG_FILE,
  EMBEDS_FILE,
  encodeConfig,
  encodeEmbeds,
  encodeSample,
  type Tacotron2Config,
} from '../../formats/tacotron2.js';
import { safeName } from '../../io/names.js';
import type { Tacotron2Options } from '../tacotron2.js';
import { listValidation } from './validation.js';

/** A clip's embedding in base64, or null. */
type Entry = string | null;

/** The width that the model's config assumes. */
const ZEROS = 512;
const SPEAKERS_LISTED = 50;

function configOf({ recipe }: Layout): Tacotron2Config {
  const { rate, fftSize, window, hop, fmin, fmax } = recipe!.mel!;
  return {
    sampling_rate: rate,
    trim_top_db: recipe!.trimDb ?? null,
    filter_length: fftSize,
    hop_length: hop,
    silence_audio_size: (recipe!.padding ?? 0) / hop,
    win_length: window,
    mel_fmin: fmin,
    mel_fmax: fmax,
  };
}

/** Test clips are spread evenly over a speaker's. Undefined where the source does not count those. */
function atTestPlace({ meta }: Clip, tests: number): boolean | undefined {
  const [index, total] = PLACE_FIELDS.map((name) => meta[name]);
  if (typeof index !== 'number' || typeof total !== 'number') return undefined;
  const step = Math.max(1, Math.floor(total / tests));
  return index < tests * step && index % step === Math.floor(step / 2);
}

/** Takes a speaker's first clips, until its folder has enough. */
function firstClips({ path, tests }: Tacotron2Options): (stem: string) => boolean {
  const picked = new Map<string, Set<string>>();
  return (stem) => {
    const { dir: speaker, base } = posix.parse(stem);
    if (!picked.has(speaker)) {
      const folder = join(path, speaker, 'tests');
      picked.set(
        speaker,
        new Set(existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith('.wav')) : []),
      );
    }
    const sounds = picked.get(speaker)!;
    if (sounds.size < tests) sounds.add(`${base}.wav`);
    return sounds.has(`${base}.wav`);
  };
}

async function publish(collection: Collection<Entry>, config: Tacotron2Config): Promise<void> {
  const speakers = new Map<string, { count: number; seconds: number; sum: Float64Array }>();
  for await (const { stem, duration, entry } of collection.clips()) {
    const embed = new Float32Array(new Uint8Array(Buffer.from(entry ?? '', 'base64')).buffer);
    const name = posix.dirname(stem);
    const speaker = speakers.get(name) ?? { count: 0, seconds: 0, sum: new Float64Array(embed.length || ZEROS) };
    speakers.set(name, speaker);
    speaker.count++;
    speaker.seconds += duration;
    for (let i = 0; i < embed.length; i++) speaker.sum[i]! += embed[i]!;
  }
  for (const [i, [name, { count, seconds, sum }]] of [...speakers].entries()) {
    await collection.write(
      `${name}/${EMBEDS_FILE}`,
      encodeEmbeds({ embed: Float32Array.from(sum, (x) => x / count), count }),
    );
    await collection.write(`${name}/${CONFIG_FILE}`, encodeConfig(config));
    if (i < SPEAKERS_LISTED)
      collection.note(`Speaker ${name}: ${count} clip${count === 1 ? '' : 's'}, ${(seconds / 3600).toFixed(4)} hours`);
  }
  if (speakers.size > SPEAKERS_LISTED) collection.note(`speakers.json has all ${speakers.size} speakers`);
  await listValidation(collection, '.npz');
  const rows = [...speakers].map(([speaker, { count, seconds }]) => ({
    speaker,
    clips: count,
    hours: Number((seconds / 3600).toFixed(7)),
  }));
  await collection.write('speakers.json', `${JSON.stringify(rows, null, 1)}\n`);
}

export function tacotron2Format(options: Tacotron2Options, layout: Layout): ClipFormat<Entry> {
  const { speaker, tests, compress, embeds } = options;
  const config = configOf(layout);
  const isFirst = firstClips(options);
  return {
    name: 'tacotron2',
    settings: { speaker, embeds },
    stem(clip) {
      const folder = safeName(clip.speaker?.trim() || speaker).replace(
        /^(readme\.md|speakers\.json|validation\.txt)$/i,
        '_$&',
      );
      return `${folder}/${safeName(posix.basename(clip.id)).replace(/^embeds$/i, '$&_')}`;
    },
    wantsAudio: (clip) => atTestPlace(clip, tests) !== false,
    write(clip, stem) {
      const { symbols, transcripts, speaker_embedding } = clip.columns;
      const mel = clip.columns.mel as Matrix;
      const given: string[] = typeof transcripts === 'string' ? JSON.parse(transcripts) : [clip.text];
      const texts = given.map((text) => text.replaceAll('\r\n', '\n'));
      const files = [
        { path: `${stem}.npz`, bytes: encodeSample({ mel, tokens: symbols as Int32Array[], texts }, compress) },
      ];
      if (tests > 0 && clip.audio && (atTestPlace(clip, tests) ?? isFirst(stem))) {
        const test = stem.replace('/', '/tests/');
        files.push(
          { path: `${test}.png`, bytes: heatmapPng(mel) },
          { path: `${test}.wav`, bytes: encodeWav(clip.audio) },
        );
      }
      if (embeds === 'zeros') return { files, entry: null };
      return {
        files,
        entry: Buffer.from(new Float32Array(speaker_embedding as Float32Array).buffer).toString('base64'),
      };
    },
    publish: (collection) => publish(collection, config),
  };
}
