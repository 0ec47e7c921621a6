import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { CPU, type Device } from '../../core/context.js';
import { RunError, UsageError } from '../../core/errors.js';
import { setRuntimeEnvironment } from './environment.js';
import { gpuFiles, NVIDIA_FILE } from './gpu-files.js';

export interface DeviceRequest {
  provider: Device['provider'] | 'auto';
  /** Absent for all of the provider's devices. */
  indices?: number[];
}

/** The devices that worked, and why the first of the others did not. */
export interface Probe {
  indices: number[];
  failure?: string;
  /** Whether a driver had a GPU open afterwards. */
  hardware?: boolean;
}

const WEBGPU: Device = { provider: 'webgpu', index: 0 };
const PROBE_SECONDS = 120;

const REMEDIES = {
  cuda:
    "It needs Linux on x64, an NVIDIA driver, the CUDA and cuDNN libraries on LD_LIBRARY_PATH, and ONNX Runtime's CUDA " +
    'provider. `wavemill doctor` says which is missing and how to add it, and `nvidia-smi -L` lists the GPUs. ' +
    '`--device webgpu` needs no CUDA libraries.',
  webgpu:
    "On Linux it needs the Vulkan loader (libvulkan1) and the GPU's Vulkan driver; `vulkaninfo --summary` should list " +
    'the GPU. `--device cpu` needs neither.',
};

/** Checks the syntax of `--device`, and touches no device. */
export function parseDeviceRequest(request: string): DeviceRequest {
  if (request === 'auto' || request === 'cpu' || request === 'cuda' || request === 'webgpu')
    return { provider: request };
  const indices = /^cuda:(\d{1,3}(?:,\d{1,3})*)$/.exec(request)?.[1]?.split(',').map(Number);
  if (!indices) {
    throw new UsageError(
      `--device takes auto, cpu, cuda, webgpu or a list such as cuda:0,1, not ${JSON.stringify(request)}`,
    );
  }
  if (new Set(indices).size < indices.length) throw new UsageError(`--device ${request} names a GPU twice`);
  return { provider: 'cuda', indices };
}

/** Runs a small graph on the devices. In a process of its own, because a broken driver may abort or hang. */
export function probe(provider: Device['provider'], indices: number[] = []): Promise<Probe> {
  const args = [fileURLToPath(new URL('probe.js', import.meta.url)), provider, ...indices.map(String)];
  return new Promise((resolve) => {
    execFile(
      process.execPath,
      args,
      { timeout: PROBE_SECONDS * 1000, killSignal: 'SIGKILL' },
      (error, stdout, stderr) => {
        if (error) {
          const crash = `the driver crashed (${error.signal ?? error.code}) ${stderr.trim().slice(-300)}`;
          return resolve({ indices: [], failure: error.killed ? `no answer in ${PROBE_SECONDS} s` : crash });
        }
        const found: Probe = JSON.parse(stdout.trim().split('\n').at(-1)!);
        // Which library is missing is only in ONNX Runtime's log.
        const missing = /([^\s/]+): cannot open shared object file/.exec(stderr)?.[1];
        resolve(found.failure && missing ? { ...found, failure: `${missing} is missing` } : found);
      },
    );
  });
}

/** How many GPUs CUDA_VISIBLE_DEVICES lists, if it is set. CUDA reads it up to the first entry that names none. */
function listedGpus(): number | undefined {
  const entries = process.env.CUDA_VISIBLE_DEVICES?.split(',');
  const end = entries?.findIndex((entry) => !/^\s*(\d+|GPU-|MIG-)/.test(entry));
  return end === -1 ? entries?.length : end;
}

/** Every CUDA device that works. A probe ends at the first that does not, so those after it get another. */
export async function probeCuda(expected: number, log: (message: string) => void, run = probe): Promise<Probe> {
  const first = await run('cuda');
  const indices = [...first.indices];
  const failures = new Map(indices.length < expected ? [[indices.length, first.failure]] : []);
  const rest = Array.from({ length: expected }, (_, index) => index).slice(indices.length + 1);
  for (const [i, found] of (await Promise.all(rest.map((index) => run('cuda', [index])))).entries()) {
    if (found.indices.length > 0) indices.push(rest[i]!);
    else failures.set(rest[i]!, found.failure);
  }
  for (const [index, failure] of indices.length > 0 ? failures : []) log(`not using cuda:${index}: ${failure}`);
  return { ...first, indices };
}

const nvidiaCount = (files: string[]) => files.filter((file) => NVIDIA_FILE.test(file)).length;

/** Picks the best devices, given the machine's GPU device files. Without any it starts nothing. */
export async function chooseDevices(files: string[], log: (message: string) => void): Promise<Device[]> {
  const present = nvidiaCount(files);
  const listed = listedGpus() ?? present;
  if (present > 0 && listed > 0) {
    const { indices, failure } = await probeCuda(listed, log);
    if (indices.length > 0) return indices.map((index) => ({ provider: 'cuda', index }));
    log(`not using CUDA: ${failure}. ${REMEDIES.cuda}`);
  }
  if (files.length === 0) return [CPU];
  if (listed < present) {
    log('not using WebGPU: it could take a GPU that CUDA_VISIBLE_DEVICES hides. `--device webgpu` allows that.');
    return [CPU];
  }
  // WebGPU takes a software adapter when it finds no other, and that is far slower than the CPU provider.
  const { indices, hardware, failure } = await probe('webgpu', [0]);
  if (indices.length > 0 && hardware) return [WEBGPU];
  log(`not using WebGPU: ${failure ?? 'its only adapter is a software one'}. ${REMEDIES.webgpu}`);
  return [CPU];
}

/** Call it on the main thread, before any worker starts. `log` hears why `auto` passed over a GPU. */
export async function resolveDevices(request: string, log: (message: string) => void = () => {}): Promise<Device[]> {
  const { provider, indices } = parseDeviceRequest(request);
  setRuntimeEnvironment();
  if (provider === 'cpu') return [CPU];
  if (provider === 'auto') return chooseDevices(gpuFiles(), log);
  const found =
    provider === 'cuda' && !indices
      ? await probeCuda(listedGpus() ?? nvidiaCount(gpuFiles()), log)
      : await probe(provider, indices ?? [0]);
  if (found.indices.length < (indices?.length ?? 1)) {
    const which = indices ? ` (GPU ${indices[found.indices.length]})` : '';
    throw new RunError(`--device ${request} cannot be used${which}: ${found.failure}. ${REMEDIES[provider]}`);
  }
  return found.indices.map((index) => ({ provider, index }));
}
