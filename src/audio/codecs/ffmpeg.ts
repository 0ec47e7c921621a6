import { execFile } from 'node:child_process';
import type { Audio } from '../../core/clip.js';
import { Rejection } from '../../core/errors.js';
import { decodeSeconds, LIMITS } from '../../core/limits.js';
import { truncated, undecodable } from './bytes.js';
import { indexFirst } from './mp4.js';
import { decodeWav } from './wav.js';

function argumentsFor(container: string, seconds: number): string[] {
  return [
    // The limit on CPU time also ends an ffmpeg whose worker has been stopped.
    `-nostdin -v error -xerror -timelimit ${seconds}`,
    // With its format fixed and only pipes allowed, a file that refers to others cannot have them opened.
    `-protocol_whitelist pipe -f ${container} -threads 1 -i pipe:0`,
    '-map 0:a:0 -map_metadata -1 -c:a pcm_f32le -f wav pipe:1',
  ].flatMap((words) => words.split(' '));
}

/** Throws unless ffmpeg has no complaint, since it skips what is damaged and still succeeds. */
function toWav(name: string, container: string, pieces: Buffer[]): Promise<Buffer> {
  const seconds = Math.ceil(decodeSeconds(pieces.reduce((sum, { length }) => sum + length, 0)));
  const options = { encoding: 'buffer', maxBuffer: LIMITS.ffmpegBytes, killSignal: 'SIGKILL' } as const;
  return new Promise((resolve, reject) => {
    const child = execFile('ffmpeg', argumentsFor(container, seconds), options, (error, wav, stderr) => {
      const complaint = stderr
        .toString('utf8', 0, 1000)
        .split('\n')[0]!
        .replace(/^(\[.*?\] )+/, '');
      if (!error && !complaint) resolve(wav);
      else if (error?.code === 'ENOENT') reject(undecodable(`${name} needs ffmpeg. Install it and put it on PATH`));
      else if (error?.code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') {
        reject(new Rejection('too_large', `its samples take more than ${LIMITS.ffmpegBytes} bytes`));
      } else if (typeof error?.code === 'string') reject(new Error(`ffmpeg cannot be started: ${error.code}`));
      else if (/matches no streams/.test(complaint))
        reject(new Rejection('empty_audio', `the ${name} has no audio track`));
      else if (/prematurely|partial file/.test(complaint)) reject(truncated(`ffmpeg: ${complaint}`));
      else reject(undecodable(`ffmpeg: ${complaint || `it ended with ${error?.signal ?? error?.code}`}`));
    });
    // It may stop reading early, and then says why itself.
    child.stdin?.on('error', () => {});
    for (const piece of pieces) child.stdin?.write(piece);
    child.stdin?.end();
  });
}

export const decodeMp4 = async (bytes: Buffer, channel: number | undefined): Promise<Audio> =>
  decodeWav(await toWav('m4a (MP4)', 'mov', indexFirst(bytes)), channel);

export const decodeWebm = async (bytes: Buffer, channel: number | undefined): Promise<Audio> =>
  decodeWav(await toWav('webm (Matroska)', 'matroska', [bytes]), channel);
