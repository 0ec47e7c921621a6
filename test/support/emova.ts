import { slaneyFilterbank } from '../../src/audio/spectra/mel.js';
import { hannWindow } from '../../src/audio/spectra/stft.js';
import type { Expected } from '../models/parity.js';
import { repoPath, tempFolder } from './files.js';
import { writeFiles } from './output.js';
import { type Recipe, readGzippedJson, safetensorsOf, seededTensors, type Tensor } from './weights.js';

/** What test/fixtures/emova/reference.py writes. */
export interface EmovaReference {
  recipe: Recipe;
  clips: Expected[];
  at22050: Expected;
  long: Expected;
}

export const EMOVA = readGzippedJson<EmovaReference>(repoPath('test/fixtures/emova/expected.json.gz'));

function featurizer(): Tensor[] {
  const fb = new Float32Array(128 * 257);
  const bands = slaneyFilterbank({ rate: 16_000, fftSize: 512, bands: 128, fmin: 0, fmax: 8000 });
  for (const [band, { start, weights }] of bands.entries()) fb.set(weights, band * 257 + start);
  return [
    ['encoder.encoder.wav2spec.featurizer.window', [320], Float32Array.of(...hannWindow(319), 0)],
    ['encoder.encoder.wav2spec.featurizer.fb', [1, 128, 257], fb],
  ];
}

/** A new folder with a narrow EMOVA checkpoint of seeded weights. */
export function seededEmova(change = (tensors: Tensor[]) => tensors, misalignment = 0): string {
  const tensors = change([...seededTensors(EMOVA.recipe), ...featurizer()]);
  return writeFiles(tempFolder(), [['model.safetensors', safetensorsOf(tensors, misalignment)]]);
}
