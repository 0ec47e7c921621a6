import { accessSync, constants } from 'node:fs';
import { probe } from '../models/devices/devices.js';
import { gpuFiles, NVIDIA_FILE } from '../models/devices/gpu-files.js';
import { type Finding, fails, works } from './finding.js';
import { isLoadable } from './libraries.js';

const NVIDIA_DRIVER =
  "Install the Vulkan part of NVIDIA's driver (nvidia-vulkan-icd on Debian, libnvidia-gl on Ubuntu). " +
  'A container needs NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics.';
const MESA_DRIVER = 'For an AMD or Intel GPU, install a recent Mesa: apt install mesa-vulkan-drivers';

function mayOpen(file: string): boolean {
  try {
    accessSync(file, constants.R_OK | constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

function driverRemedy(): string[] {
  const files = gpuFiles();
  const closed = files.find((file) => !mayOpen(file));
  const overrides = ['VK_DRIVER_FILES', 'VK_ICD_FILENAMES'].filter((name) => process.env[name]);
  return [
    ...overrides.map((name) => `${name} is set, so Vulkan tries no other driver than ${process.env[name]}`),
    ...(closed ? [`You may not open ${closed}. Join its group, usually \`render\`, and log in again.`] : []),
    files.length === 0
      ? 'This machine shows no GPU in /dev. A container needs `--gpus all` or `--device /dev/dri`.'
      : files.some((file) => NVIDIA_FILE.test(file))
        ? NVIDIA_DRIVER
        : MESA_DRIVER,
    ...(files.length > 0 ? ['`vulkaninfo --summary` should then list the GPU.'] : []),
  ];
}

export async function checkWebGpu(): Promise<Finding> {
  const { indices, hardware, failure = '' } = await probe('webgpu', [0]);
  const computes = indices.length > 0;
  if (process.platform !== 'linux') {
    return computes ? works('webgpu', 'with --device webgpu') : fails('webgpu', failure, "Update the GPU's driver.");
  }
  if (computes && hardware) return works('webgpu', 'on a GPU, through Vulkan');
  if (computes) return fails('webgpu', 'it runs, but on a software adapter, slower than cpu', ...driverRemedy());
  if (isLoadable('libvulkan.so.1')) return fails('webgpu', `Vulkan has no usable GPU: ${failure}`, ...driverRemedy());
  return fails('webgpu', 'the Vulkan loader is missing', 'Install it:', '  apt install libvulkan1', ...driverRemedy());
}
