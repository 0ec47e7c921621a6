// The codes of a per-clip output, which are in each clip's own files and not in the index.
import { unzipSync } from 'fflate';
import { jsonLines } from '../core/json.js';
import { seeded } from '../core/random.js';
import { TENSOR_VALUES } from '../formats/checkpoints/torch-write.js';
import { arrayOf, decodeNpy, type NpyData } from '../formats/npy.js';
import type { ClipLine } from '../runtime/output/clip-index.js';
import type { Profile } from './profile.js';

/** What a clip's file counts as in the sample: opening it takes far longer than its few bytes suggest. */
export const CLIP_FILE_BYTES = 100_000;

type ClipFile = ClipLine['files'][number];

function decodeTensor(bytes: Uint8Array, path: string): NpyData {
  const values = unzipSync(bytes)[TENSOR_VALUES]!;
  return arrayOf('<i8', [values.length / 8], values, path).data;
}

const FORMATS = new Map<string, { paths: RegExp; decode(bytes: Uint8Array, path: string): NpyData }>([
  ['emova', { paths: /\.pt$/, decode: decodeTensor }],
  ['indextts2', { paths: /^codes\//, decode: (bytes, path) => decodeNpy(bytes, path).data }],
]);

/** Returns what adds the codes of a `share` of an index file's clips to the profile, if the format has codes. */
export function clipCodeScanner(
  profile: Profile,
  format: string,
  share: number,
  read: (file: ClipFile) => Promise<Uint8Array | undefined>,
): ((index: Uint8Array) => Promise<void>) | undefined {
  const kind = FORMATS.get(format);
  if (!kind) return undefined;
  const random = seeded(1);
  return async (index) => {
    for (const { files } of jsonLines<ClipLine>(index)) {
      const file = files.find(({ path }) => kind.paths.test(path));
      const bytes = file && random() < share && (await read(file));
      if (!bytes) continue;
      const codes = kind.decode(bytes, file.path);
      profile.codebooks.add(0, codes, 0, codes.length);
      profile.lengthsOf('codes').add(codes.length);
    }
  };
}
