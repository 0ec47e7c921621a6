import type { Matrix, NumberArray } from '../../core/clip.js';
import type { ClipFormat, Collection } from '../../core/clip-format.js';
import { encodeNpy } from '../../formats/npy.js';
import { safeName } from '../../io/names.js';
import type { IndexTts2Options } from '../indextts2.js';
import { type Entry, Pairing, pathsOf, recordOf } from './indextts2-records.js';

const BLOCK = 2 ** 16;

async function* jsonLines(rows: AsyncIterable<object>): AsyncGenerator<string> {
  let block = '';
  for await (const row of rows) {
    block += `${JSON.stringify(row)}\n`;
    if (block.length < BLOCK) continue;
    yield block;
    block = '';
  }
  yield block;
}

async function publishSplit(
  { clips, write, note }: Collection<Entry>,
  name: 'train' | 'val',
  options: IndexTts2Options,
) {
  const pairing = new Pairing(options.pairs);
  const totals = { clips: 0, unknown: 0, withUnknown: 0 };
  async function* members() {
    for await (const clip of clips()) if ((clip.split === 'train') === (name === 'train')) yield clip;
  }
  async function* records() {
    for await (const clip of members()) {
      pairing.add(clip);
      totals.clips++;
      totals.unknown += clip.entry.unknown_tokens;
      totals.withUnknown += Math.sign(clip.entry.unknown_tokens);
      yield recordOf(clip);
    }
  }
  await write(`${name}_manifest.jsonl`, jsonLines(records()));
  await write(`gpt_pairs_${name}.jsonl`, jsonLines(pairing.pairs(members())));

  const { pairs, alone, tooLong } = pairing.counts;
  const remarks = [
    `${name}: ${totals.clips} clips, ${pairs} pairs`,
    alone > 0 && `${alone} clips are their speaker's only one there`,
    tooLong > 0 && `${tooLong} are too long to be targets`,
    pairs === 0 && 'the trainer needs some, so give it two clips of one speaker',
  ];
  note(remarks.filter(Boolean).join('; '));
  return { ...totals, pairs };
}

const listOf = (data: NumberArray) => encodeNpy({ data, shape: [data.length] });

export const indexTts2Format = (options: IndexTts2Options): ClipFormat<Entry> => ({
  name: 'indextts2',
  settings: {},
  stem: ({ id }) => safeName(id),

  write({ path, text, speaker, meta, columns }, stem) {
    const ids = Int32Array.from(columns.text_ids as NumberArray);
    const codes = Int32Array.from(columns.codes as NumberArray);
    const { data, width } = columns.condition as Matrix;
    const paths = pathsOf(stem);
    return {
      files: [
        { path: paths.text_ids_path, bytes: listOf(ids) },
        { path: paths.codes_path, bytes: listOf(codes) },
        { path: paths.condition_path, bytes: encodeNpy({ data, shape: [data.length / width, width] }) },
        { path: paths.emo_vec_path, bytes: listOf(columns.emo_vec as NumberArray) },
      ],
      entry: {
        audio_path: path ?? '',
        text: text ?? '',
        speaker: speaker ?? '',
        language: String(meta.language || columns.text_language || ''),
        text_len: ids.length,
        code_len: codes.length,
        condition_len: data.length / width,
        unknown_tokens: Number(columns.unknown_tokens ?? 0),
      },
    };
  },

  async publish(collection) {
    const train = await publishSplit(collection, 'train', options);
    const val = await publishSplit(collection, 'val', options);
    const stats = {
      ...options.stats,
      total: train.clips + val.clips,
      train: train.clips,
      val: val.clips,
      train_pairs: train.pairs,
      val_pairs: val.pairs,
      unknown_tokens: train.unknown + val.unknown,
      clips_with_unknown_tokens: train.withUnknown + val.withUnknown,
    };
    await collection.write('stats.json', `${JSON.stringify(stats, null, 2)}\n`);
    if (stats.unknown_tokens === 0) return;
    collection.note(
      `${stats.unknown_tokens} tokens in ${stats.clips_with_unknown_tokens} clips are unknown to the tokenizer; ` +
        'the manifests count them in `unknown_tokens`',
    );
  },
});
