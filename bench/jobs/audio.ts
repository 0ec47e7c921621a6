// The audio stages by themselves, on one core.
import { decodeAudio } from '../../src/audio/decode.js';
import { type ResampleMethod, resample } from '../../src/audio/resample.js';
import { logMel } from '../../src/audio/spectra/mel.js';
import type { Audio } from '../../src/core/clip.js';
import { free } from '../../src/core/free.js';
import type { Job } from '../bench.js';
import { record } from '../front/inputs.js';
import { whole } from '../front/measure.js';
import { table } from '../table.js';

const SECONDS = 10;
const RESAMPLINGS: [from: number, to: number, method: ResampleMethod][] = [
  [32_000, 24_000, 'hann'],
  [44_100, 24_000, 'hann'],
  [48_000, 16_000, 'hann'],
  [24_000, 16_000, 'kaiser_best'],
];
const MEL = { rate: 22_050, fftSize: 1024, window: 1024, hop: 256, bands: 80, fmin: 0, fmax: 8000 };

/** How often `work` can run per second of CPU time. */
async function runsPerSecond(work: () => unknown): Promise<number> {
  const before = process.cpuUsage();
  for (let runs = 1; ; runs++) {
    await work();
    const { user, system } = process.cpuUsage(before);
    if (user + system >= 5e5) return (runs * 1e6) / (user + system);
  }
}

export default (async () => {
  const lines: string[][] = [];
  async function time(name: string, work: () => unknown): Promise<void> {
    await runsPerSecond(work); // Lets the compiler finish.
    lines.push([name, `${whole(SECONDS * (await runsPerSecond(work)))}x`]);
  }

  let audio!: Audio;
  for (const ending of ['flac', 'mp3', 'ogg', 'opus', 'wav']) {
    const bytes = (await record(ending, [SECONDS]))[0]!.audio!;
    const name = `\`decode\` ${ending}, ${whole(bytes.length / 125 / SECONDS)} kbit/s`;
    await time(name, async () => free([(await decodeAudio(bytes)).samples]));
    audio = await decodeAudio(bytes);
  }
  for (const [from, to, method] of RESAMPLINGS) {
    const input = resample(audio, from);
    await time(`\`resample\` ${from / 1000} to ${to / 1000} kHz, ${method}`, () =>
      free([resample(input, to, method).samples]),
    );
  }
  const [{ samples }, spectrogram] = [resample(audio, MEL.rate), await logMel(MEL)];
  await time('`mel`, defaults at 22.05 kHz', () => spectrogram(samples));
  return `${SECONDS} s of speech. The files are 24 kHz mono.\n\n${table(['', 'Real time per core'], lines)}`;
}) satisfies Job;
