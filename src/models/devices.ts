import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import type { Device } from '../core/context.js';
import { RunError, UsageError } from '../core/errors.js';
import { setRuntimeEnvironment } from './environment.js';

export interface DeviceRequest {
  provider: Device['provider'] | 'auto';
  /** Absent for all of the provider's devices. */
  indices?: number[];
}

/** The devices that worked, and why the next one did not. */
export interface Probe {
  indices: number[];
  failure?: string;
}

const PROBE_SECONDS = 120;

const REMEDIES = {
  cuda:
    'It needs Linux on x64, an NVIDIA driver, the CUDA and cuDNN libraries on LD_LIBRARY_PATH, and the provider that ' +
    '`npm rebuild onnxruntime-node --onnxruntime-node-install=cuda12` downloads. `nvidia-smi -L` lists the GPUs, and ' +
    '`--device webgpu` needs only the driver.',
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
function probe(provider: 'cuda' | 'webgpu', indices: number[] = [], env: NodeJS.ProcessEnv = {}): Promise<Probe> {
  const args = [fileURLToPath(new URL('probe.js', import.meta.url)), provider, ...indices.map(String)];
  const options = { env: { ...process.env, ...env }, timeout: PROBE_SECONDS * 1000, killSignal: 'SIGKILL' as const };
  return new Promise((resolve) => {
    execFile(process.execPath, args, options, (error, stdout, stderr) => {
      if (!error) return resolve(JSON.parse(stdout.trim().split('\n').at(-1)!));
      const crash = `the driver crashed (${error.signal ?? error.code}) ${stderr.trim().slice(-300)}`;
      resolve({ indices: [], failure: error.killed ? `no answer in ${PROBE_SECONDS} s` : crash });
    });
  });
}

export async function resolveDevices(request: string): Promise<Device[]> {
  const { provider, indices } = parseDeviceRequest(request);
  setRuntimeEnvironment();
  if (provider === 'cpu' || provider === 'auto') return [{ provider: 'cpu', index: 0 }];
  const found = await probe(provider, provider === 'webgpu' ? [0] : indices);
  if (found.indices.length < (indices?.length ?? 1)) {
    throw new RunError(`--device ${request} cannot be used: ${found.failure}\n${REMEDIES[provider]}`);
  }
  return found.indices.map((index) => ({ provider, index }));
}
