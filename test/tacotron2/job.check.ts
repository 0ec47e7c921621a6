import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { encodeWav } from '../../src/audio/codecs/wav-write.js';
import { decodeAudio } from '../../src/audio/decode.js';
import { resample } from '../../src/audio/resample.js';
import { repoPath, tempFolder } from '../support/files.js';
import { filesIn, writeFiles } from '../support/output.js';
import { python } from '../support/python.js';
import { runHere } from '../support/run.js';
import { RECORDINGS, shipped, speakerModel } from './support.js';

/** The bundled sample as two more speakers, in WAV files at the rate of the job. */
async function recordings(rate: number): Promise<string> {
  const [unpacked, input] = [tempFolder(), tempFolder()];
  execFileSync('tar', ['-xf', repoPath('sample/speech.tar'), '-C', unpacked]);
  const files = filesIn(unpacked);
  for (const [i, [name, bytes]] of [...files].filter(([name]) => name.endsWith('.mp3')).entries()) {
    const { text } = JSON.parse(String(files.get(name.replace('.mp3', '.json'))));
    writeFiles(input, [
      [`s${i % 2}/${i}.wav`, encodeWav(resample(await decodeAudio(bytes), rate))],
      [`s${i % 2}/${i}.json`, JSON.stringify({ text, also: i % 3 === 0 ? [`Ça, ${text}`] : [] })],
    ]);
  }
  return input;
}

test('numpy opens the outputs, and they hold what librosa and torch give', async (t) => {
  const usual = await recordings(22050);
  cpSync(RECORDINGS, usual, { recursive: true });
  const wide = { sampling_rate: 44100, filter_length: 2048, win_length: 2048, mel_fmax: 11000, trim_top_db: 40 };
  const jobs = [
    { input: usual, frontEnd: 'deepspeaker', config: {}, vars: {} },
    {
      input: await recordings(44100),
      frontEnd: 'wespeaker',
      config: wide,
      vars: { rate: 44100, fftSize: 2048, fmax: 11000, topDb: 40 },
    },
  ] as const;
  const done = [];
  for (const { input, frontEnd, config, vars } of jobs) {
    const output = join(tempFolder(), 'out');
    const all = { ...vars, input, output, frontEnd, model: speakerModel(frontEnd) };
    const { message } = await runHere(
      shipped({ vars: all, alternatives: ['also'], sink: { compress: config === wide } }),
    );
    assert.equal(message, '');
    done.push([input, output, frontEnd, config]);
  }
  const results = JSON.parse(await python('test/tacotron2/compare.py', [JSON.stringify(done)]));
  t.diagnostic(JSON.stringify(results));
  for (const [i, { mel, embed, sound, clips, rows, tests }] of results.entries()) {
    assert.deepEqual([clips, rows, tests], i === 0 ? [15, 20, 7] : [12, 16, 4]);
    assert(mel < 1e-3 && embed < 1e-4 && sound <= 1);
  }
});
