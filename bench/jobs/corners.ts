// Each shape of input, source, audio format and sink without an encoder, through the command and the library.
import { spawnSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { serveHub } from '../../test/support/hub-server.js';
import type { Job } from '../bench.js';
import { anHour, type Container, type Recording, record, rowsOf, USUAL_LENGTHS, writeInput } from '../front/inputs.js';
import { type Case, CODES, type Measured, measure, whole } from '../front/measure.js';
import { table } from '../table.js';

const USUAL = 600;

interface Corner extends Omit<Case, 'source'> {
  recordings?: Recording[];
  clips?: number;
  container?: Container;
  shards?: number;
}

async function cornersOf(env: NodeJS.ProcessEnv): Promise<Record<string, Corner>> {
  const [short, long] = [await record('mp3', [1, 1, 1]), await record('mp3', [30, 30])];
  const formats: Record<string, Corner> = {};
  const byFfmpeg = spawnSync('ffmpeg', ['-version']).status === 0 ? ['m4a', 'webm'] : [];
  for (const ending of ['wav', 'flac', 'ogg', 'opus', ...byFfmpeg]) {
    const clips = byFfmpeg.includes(ending) ? 48 : USUAL / 2;
    formats[`Format ${ending}`] = { recordings: await record(ending, USUAL_LENGTHS), clips };
  }
  let repos = 0;
  return {
    Usual: {},
    'Ten times the rows': { clips: 10 * USUAL },
    'One clip': { clips: 1 },
    '1 s clips': { recordings: short, clips: 10 * USUAL },
    '30 s clips': { recordings: long, clips: USUAL / 3 },
    'An hour-long recording': { recordings: [anHour(long[0]!)], clips: 1 },
    'A tar for each 1 s clip': { recordings: short, clips: 2000, shards: 2000 },
    'A parquet file for each 1 s clip': { recordings: short, clips: 2000, shards: 2000, container: 'parquet' },
    'Source tar.gz': { container: 'tar.gz' },
    'Source parquet': { container: 'parquet' },
    'Source manifest': { container: 'manifest' },
    'Source folder': { container: 'folder' },
    ...formats,
    'Sink arrow, with audio': { sink: (path) => ({ arrow: { path } }) },
    'Sink parquet, with codes': { stages: [CODES], sink: (path) => ({ parquet: { path } }) },
    'Sink hub (stand-in), with codes': { stages: [CODES], sink: () => ({ hub: { repo: `bench/${repos++}` } }), env },
    'Sink tacotron2, a file of mels per clip': {
      container: 'folder',
      clips: USUAL / 2,
      stages: [{ symbols: {} }, { mel: {} }],
      sink: (path) => ({ tacotron2: { path, embeds: 'zeros' } }),
    },
  };
}

export default (async () => {
  const hub = await serveHub();
  const usual = await record('mp3', USUAL_LENGTHS);
  const runs = new Map<string, [command: Measured, library: Measured]>();
  try {
    for (const [name, corner] of Object.entries(await cornersOf(hub.env))) {
      if (!name.match(process.env.CORNERS ?? '')) continue;
      console.error(`Running ${name}`);
      const { recordings = usual, clips = USUAL, container = 'tar', shards, ...rest } = corner;
      const input = await writeInput(container, rowsOf(recordings, clips), shards);
      const given = { ...rest, source: input.source() };
      runs.set(name, [await measure(given), await measure(given, 'library')]);
      rmSync(input.folder, { recursive: true });
    }
  } finally {
    await hub.close();
  }

  const cost = ({ seconds, peakMB }: Measured) => `${seconds.toFixed(2)} s, ${whole(peakMB)} MB`;
  const lines = [...runs].map(([name, [command, library]]) => [
    name,
    whole(command.written),
    `${whole(command.audioSeconds / command.seconds)}x`,
    cost(command),
    cost(library),
  ]);
  return (
    'The usual case reads mp3 clips of 3 to 30 s from a tar on disk, decodes and resamples them, and writes Arrow ' +
    'without the audio. Each other line changes what it names. Times are of the whole process, so one clip shows ' +
    `the start-up. Memory is the peak.\n\n${table(['', 'Clips', 'Times real time', 'Command', 'Library'], lines)}`
  );
}) satisfies Job;
