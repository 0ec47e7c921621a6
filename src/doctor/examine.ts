import type { Context } from '../core/context.js';
import { codeOf, messageOf } from '../core/errors.js';
import { probe, resolveDevices } from '../models/devices/devices.js';
import { resources } from '../runtime/workers/resources.js';
import { checkCuda } from './cuda.js';
import { type Finding, fails, outputOf, works } from './finding.js';
import { checkHub } from './hub.js';
import { checkWebGpu } from './webgpu.js';

async function checkCpu(): Promise<Finding> {
  const { failure } = await probe('cpu', [0]);
  if (failure === undefined) return works('cpu', `ONNX Runtime runs, on ${resources().cpus} cores`);
  const remedy = 'Install wavemill again on this machine. On Linux it needs glibc, so Alpine will not do.';
  return fails('cpu', `ONNX Runtime does not run: ${failure}`, remedy);
}

async function checkFfmpeg(): Promise<Finding> {
  try {
    const [banner = ''] = (await outputOf('ffmpeg', '-version')).split(/ Copyright|\n/);
    return works('ffmpeg', banner);
  } catch (error) {
    const absent = codeOf(error) === 'ENOENT';
    return fails(
      'ffmpeg',
      absent ? 'not on PATH' : `does not start: ${messageOf(error).trim().split('\n').at(-1)}`,
      'WAV, FLAC, MP3, Vorbis and Opus need none. For m4a, webm and other containers:',
      { darwin: '  brew install ffmpeg', win32: '  winget install ffmpeg' }[process.platform as string] ??
        '  apt install ffmpeg',
    );
  }
}

/** Tries everything that a run may need of the machine. `auto` is the provider that a run takes by default. */
export async function examine(context: Context): Promise<{ findings: Finding[]; auto: string }> {
  const findings = await Promise.all([checkCpu(), checkCuda(), checkWebGpu(), checkFfmpeg(), checkHub(context)]);
  const [device] = await resolveDevices('auto');
  return { findings, auto: device!.provider };
}
