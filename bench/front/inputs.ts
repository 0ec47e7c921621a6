// Inputs of any size and layout, made by repeating a few encoded clips.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempFolder } from '../../test/support/files.js';
import { python } from '../../test/support/python.js';
import { type Row, writeShard } from '../../test/support/shards.js';

export type Container = 'tar' | 'tar.gz' | 'parquet' | 'manifest' | 'folder';
export type Recording = Pick<Row, 'audio' | 'extension'> & { duration: number };

/** 3 to 30 s, and 10 s on average, like Emilia's. */
export const USUAL_LENGTHS = [3, 14, 6, 30, 4, 8, 11, 5, 19, 7, 3.5, 9.5];

export async function record(extension: string, lengths: number[]): Promise<Recording[]> {
  const folder = tempFolder();
  await python('bench/front/clips.py', [folder, extension, ...lengths.map(String)]);
  return lengths.map((duration, i) => ({
    audio: readFileSync(join(folder, `${i}.${extension}`)),
    extension,
    duration,
  }));
}

/** An mp3 file, joined to itself until it lasts an hour. */
export const anHour = (mp3: Recording): Recording => ({
  ...mp3,
  audio: Buffer.concat(new Array(3600 / mp3.duration).fill(mp3.audio)),
  duration: 3600,
});

export function rowsOf(recordings: Recording[], count: number): Row[] {
  return Array.from({ length: count }, (_, i) => {
    const recording = recordings[i % recordings.length]!;
    const speaker = `EN_B00000_S${String(Math.floor(i / 100)).padStart(5, '0')}`;
    const text = ' Some words of a length that suits the clip.'.repeat(Math.ceil(Math.min(30, recording.duration) / 3));
    return { ...recording, id: `${speaker}_W${i}`, text, speaker, language: 'en', dnsmos: 3.2 };
  });
}

export interface Input {
  folder: string;
  /** A pipeline's `source`, for the folder itself or for the place that serves it. */
  source(place?: string): Record<string, object>;
}

function writeFiles(folder: string, rows: Row[]): void {
  const lines = rows.map(({ audio, extension, ...row }) => {
    const stem = join(String(row.speaker), row.id);
    mkdirSync(join(folder, String(row.speaker)), { recursive: true });
    writeFileSync(join(folder, `${stem}.${extension}`), audio!);
    writeFileSync(join(folder, `${stem}.txt`), String(row.text));
    return JSON.stringify({ ...row, audio: `${stem}.${extension}` });
  });
  writeFileSync(join(folder, 'manifest.jsonl'), lines.join('\n'));
}

export async function writeInput(container: Container, rows: Row[], shards = 1): Promise<Input> {
  const folder = tempFolder();
  if (container === 'manifest' || container === 'folder') {
    writeFiles(folder, rows);
    const source = container === 'folder' ? { path: folder } : { files: join(folder, 'manifest.jsonl') };
    return { folder, source: () => ({ [container]: source }) };
  }
  const size = Math.ceil(rows.length / shards);
  for (let i = 0; i < shards; i++) {
    await writeShard(join(folder, `${i}.${container}`), rows.slice(i * size, (i + 1) * size));
  }
  const name = container === 'parquet' ? 'parquet' : 'webdataset';
  const files = shards > 1 ? `{0..${shards - 1}}.${container}` : `0.${container}`;
  return { folder, source: (place = folder) => ({ [name]: { files: `${place}/${files}` } }) };
}
