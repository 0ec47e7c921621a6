// Times the audio stages on one core: `node dist/bench/audio.js FILE...`. The first file also feeds resample and mel.
import { readFileSync } from 'node:fs';
import { decodeAudio } from '../src/audio/decode.js';
import { logMel } from '../src/audio/mel.js';
import { resample } from '../src/audio/resample.js';
import type { Audio } from '../src/core/clip.js';

const RATE_PAIRS = [
  [44100, 24000],
  [32000, 24000],
  [16000, 24000],
  [48000, 16000],
  [44101, 24000],
] as const;

/** How often `work` can run per second of CPU time. */
async function runsPerSecond(work: () => unknown): Promise<number> {
  const before = process.cpuUsage();
  for (let runs = 1; ; runs++) {
    await work();
    const { user, system } = process.cpuUsage(before);
    if (user + system >= 5e5) return (runs * 1e6) / (user + system);
  }
}

async function report(name: string, { samples, rate }: Audio, work: () => unknown): Promise<void> {
  await runsPerSecond(work); // Lets the compiler finish.
  console.log(`${name}: ${Math.round(((await runsPerSecond(work)) * samples.length) / rate)}x real time`);
}

const files = process.argv.slice(2);
if (!files[0]) throw new Error('name at least one audio file');
for (const file of files) {
  const bytes = readFileSync(file);
  await report(`decode ${file}`, await decodeAudio(bytes), () => decodeAudio(bytes));
}

const audio = await decodeAudio(readFileSync(files[0]));
for (const [from, to] of RATE_PAIRS) {
  const input = resample(audio, from);
  await report(`resample ${from} to ${to}`, input, () => resample(input, to));
}

const input = resample(audio, 22050);
const spectrogram = await logMel({
  rate: 22050,
  fftSize: 1024,
  window: 1024,
  hop: 256,
  bands: 80,
  fmin: 0,
  fmax: 8000,
});
await report('mel', input, () => spectrogram(input.samples));
