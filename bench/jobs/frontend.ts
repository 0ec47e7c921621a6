// Everything but the encoder: read 24 kHz mp3 over HTTP, decode, resample, and write Arrow without the audio.
import { readdirSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { serveFiles } from '../../test/support/file-server.js';
import { serveHub } from '../../test/support/hub-server.js';
import type { Job } from '../bench.js';
import { record, rowsOf, USUAL_LENGTHS, writeInput } from '../front/inputs.js';
import { type Case, CODES, type Measured, measure, whole } from '../front/measure.js';
import { table } from '../table.js';

const LATENCY_MS = 100;

export default (async (bench) => {
  const cores = availableParallelism();
  const { minutes = 360 * cores } = bench.flags;
  const rows = rowsOf(await record('mp3', USUAL_LENGTHS), 6 * Number(minutes));
  const shards = 2 * cores;
  const [tar, parquet] = [await writeInput('tar', rows, shards), await writeInput('parquet', rows, shards)];
  const [tars, parquets, hub] = await Promise.all([serveFiles(tar.folder), serveFiles(parquet.folder), serveHub()]);
  const names = readdirSync(tar.folder);
  hub.add('bench/input', Object.fromEntries(names.map((name) => [name, readFileSync(join(tar.folder, name))])));

  const plain = { source: tar.source(tars.url) };
  let outputs = 0;
  const cases: Record<string, Case> = {
    Tar: plain,
    Parquet: { source: parquet.source(parquets.url) },
    'Tar and codes, Hub stand-in to Hub stand-in': {
      source: tar.source('hf://datasets/bench/input'),
      stages: [CODES],
      sink: () => ({ hub: { repo: `bench/output${outputs++}` } }),
      env: hub.env,
    },
    "Tar, with codes of Mimi's size": { ...plain, stages: [CODES], sink: (path) => ({ arrow: { path } }) },
  };

  const speeds = (seconds: number, audio: number) => [`${seconds.toFixed(1)} s`, `${whole(audio / seconds / cores)}x`];
  const lines: string[][] = [];
  let ours: Measured | undefined;
  try {
    for (const [name, given] of Object.entries(cases)) {
      console.error(`Running ${name}`);
      const near = await measure(given);
      ours ??= near;
      for (const server of [tars, parquets, hub]) server.latencyMs = LATENCY_MS;
      const far = await measure(given);
      for (const server of [tars, parquets, hub]) server.latencyMs = 0;
      const { seconds, audioSeconds, mainThreadSeconds: main, peakMB } = near;
      lines.push([
        name,
        ...speeds(seconds, audioSeconds),
        main === null ? '' : `${((main * 20_000) / audioSeconds).toFixed(2)} s`,
        `${whole(peakMB)} MB`,
        `${whole((100 * seconds) / far.seconds)}% (${far.seconds.toFixed(1)} s)`,
      ]);
    }
    const urls = names.map((name) => `${tars.url}/${name}`).join();
    const peer = await bench.tunedPeer<number>('datasets', 'bench/front/streaming.py', [urls]);
    const { written, audioSeconds, seconds } = ours!;
    const theirs = Object.values(peer.rows).reduce((sum, duration) => sum + duration);
    if (Math.abs(theirs - audioSeconds) > 1e-3) throw new Error(`datasets decoded ${theirs} s, not ${audioSeconds}`);
    lines.push(['Tar by `datasets`, a process per core', ...speeds(peer.seconds, audioSeconds), '', '', '']);
    const head = ['', 'Whole command', 'Real time per core', 'Main thread per 20,000 s', 'Peak memory'];
    return (
      `${whole(written)} mp3 clips at 24 kHz, ${(audioSeconds / 3600).toFixed(1)} h in ${shards} shards on a loopback ` +
      `server that shares the cores, decoded and resampled.\n\n` +
      `${table([...head, `Rate with each answer ${LATENCY_MS} ms late`], lines)}\n\n` +
      `wavemill is ${(peer.seconds / seconds).toFixed(2)}x as fast as \`datasets\` streaming with soundfile and ` +
      `torchaudio, and ${(peer.loopSeconds / seconds).toFixed(2)}x as fast as its loop without Python's imports.`
    );
  } finally {
    await Promise.all([tars.close(), parquets.close(), hub.close()]);
  }
}) satisfies Job;
