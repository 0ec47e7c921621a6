import { z } from 'zod';
import { logMel, slaneyFilterbank } from '../audio/spectra/mel.js';
import { OptionError } from '../core/errors.js';
import { addColumns, needAudio } from '../core/layout.js';
import { defineStage } from '../core/stage.js';

export default defineStage({
  name: 'mel',
  description: 'Adds `mel`, the log-mel spectrogram as [frames][bands]. The defaults are those of Tacotron 2.',
  options: z.strictObject({
    fftSize: z.int().min(16).max(16384).multipleOf(2).default(1024).describe('Samples per transform, an even number.'),
    window: z.int().min(2).optional().describe('Length of the Hann window, in samples. By default `fftSize`.'),
    hop: z.int().min(1).default(256).describe('Samples from one frame to the next.'),
    bands: z.int().min(1).max(1024).default(80).describe('Number of mel bands.'),
    fmin: z.number().min(0).default(0).describe('Lower edge of the lowest band, in Hz.'),
    fmax: z.number().positive().default(8000).describe('Upper edge of the highest band, in Hz.'),
  }),
  module: import.meta.url,
  runs: 'cpu',
  audioOnly: true,
  plan(options, input) {
    needAudio(input);
    const { rate } = input;
    const { fftSize, window = fftSize, fmin, fmax } = options;
    if (rate === undefined) {
      throw new OptionError('needs all clips at one sample rate; put `- resample: { rate: 22050 }` before it');
    }
    if (window > fftSize) throw new OptionError(`must not be longer than fftSize, ${fftSize}`, ['window']);
    if (fmax > rate / 2) throw new OptionError(`is ${fmax} Hz, above half the sample rate, ${rate / 2} Hz`, ['fmax']);
    if (fmin >= fmax) throw new OptionError(`must be below fmax, ${fmax} Hz`, ['fmin']);
    if (slaneyFilterbank({ ...options, rate }).some(({ weights }) => weights.length === 0)) {
      throw new OptionError('leaves bands that no FFT bin falls in; lower it or raise fftSize', ['bands']);
    }
    const recipe = { ...input.recipe, mel: { ...options, window, rate } };
    return addColumns({ ...input, recipe }, { mel: { dtype: 'float32', rank: 2 } });
  },
  open(options) {
    let spectrogram: ReturnType<typeof logMel> | undefined;
    return {
      async each(clip) {
        const { samples, rate } = clip.audio!;
        // `plan` has made sure that every clip has the first one's rate.
        spectrogram ??= logMel({ ...options, window: options.window ?? options.fftSize, rate });
        clip.columns.mel = (await spectrogram)(samples);
      },
    };
  },
});
