import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { globSync } from 'tinyglobby';
import { shellLine, shellWord } from '../io/shell.js';
import { probe } from '../models/devices/devices.js';
import { gpuFiles, NVIDIA_FILE } from '../models/devices/gpu-files.js';
import { type Finding, fails, outputOf, works } from './finding.js';
import { isLoadable, locate, unresolved } from './libraries.js';

const DRIVER = 'libcuda.so.1';
/** The provider opens it at its first convolution, so `ldd` does not list it. */
const CUDNN = 'libcudnn.so.9';

/** What stands between this machine and CUDA. */
export interface CudaState {
  /** Whether the machine has the device file of an NVIDIA GPU. */
  gpu: boolean;
  /** `CUDA_VISIBLE_DEVICES`. */
  visible: string | undefined;
  driver: boolean;
  /** The script that downloads the provider, unless the provider is there. */
  installer?: string;
  /** Libraries that the loader does not find, and the folders of those that are on the disk all the same. */
  missing: string[];
  elsewhere: Map<string, string>;
  failure: string;
}

/** `root` is the folder of onnxruntime-node. */
async function inspectCuda(root: string, failure: string): Promise<CudaState> {
  const [binaries = root] = globSync('bin/*/linux/x64', { cwd: root, absolute: true, onlyDirectories: true });
  const provider = join(binaries, 'libonnxruntime_providers_cuda.so');
  const installed = existsSync(provider);
  const lacking = installed ? [...(await unresolved(provider)), ...(isLoadable(CUDNN) ? [] : [CUDNN])] : [];
  const missing = lacking.filter((name) => name !== DRIVER);
  return {
    gpu: gpuFiles().some((file) => NVIDIA_FILE.test(file)),
    visible: process.env.CUDA_VISIBLE_DEVICES,
    driver: isLoadable(DRIVER),
    installer: installed ? undefined : join(root, 'script/install.js'),
    missing,
    elsewhere: await locate(missing),
    failure,
  };
}

function libraryRemedy({ missing, elsewhere }: CudaState): string[] {
  const folders = [...new Set(elsewhere.values())].join(':');
  const absent = missing.filter((name) => !elsewhere.has(name));
  const major = /libcu(?:blas|dart)\S*\.so\.(\d+)/.exec(missing.join(' '))?.[1];
  const path = `  export LD_LIBRARY_PATH=${shellWord(folders)}\${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}`;
  const install = [
    `Install the runtime libraries of ${major ? `CUDA ${major}` : 'CUDA'} and cuDNN 9, or load your cluster's modules.`,
    'Without root, install them into an active Python environment, then run `wavemill doctor` in it:',
    major === '12'
      ? '  pip install nvidia-cudnn-cu12 nvidia-cuda-runtime-cu12 nvidia-curand-cu12'
      : "  pip install nvidia-cudnn-cu13 'nvidia-cublas==13.*' 'nvidia-cuda-runtime==13.*' 'nvidia-curand==10.*'",
  ];
  return [
    ...(folders ? [`${[...elsewhere.keys()].join(', ')}: on the disk, but not on the loader's path:`, path] : []),
    ...(absent.length > 0 ? install : []),
  ];
}

/** Names every obstacle at once, so that a login node without a GPU can get the rest ready. */
export function explainCuda(state: CudaState): Finding {
  const { gpu, visible, driver, installer, missing, failure } = state;
  const obstacles: [cause: string, ...remedy: string[]][] = [];
  if (!gpu) {
    obstacles.push([
      'no NVIDIA GPU is visible',
      'If there is one, `nvidia-smi` must work. A container needs `--gpus all`, and a Slurm job `--gres=gpu:1`.',
    ]);
  } else if (!driver) {
    obstacles.push([`the driver's ${DRIVER} is missing`, "Install NVIDIA's driver, or its container toolkit."]);
  }
  if (gpu && (visible === '' || visible?.startsWith('-'))) {
    obstacles.push(['CUDA_VISIBLE_DEVICES hides every GPU', 'Show them:', '  unset CUDA_VISIBLE_DEVICES']);
  }
  if (installer) {
    obstacles.push([
      "ONNX Runtime's CUDA provider is not installed",
      'Download the provider, then run `wavemill doctor` again to check its libraries:',
      `  ONNXRUNTIME_NODE_INSTALL=true ${shellLine(['node', installer])}`,
    ]);
  }
  if (missing.length > 0) obstacles.push([`cannot load ${missing.join(', ')}`, ...libraryRemedy(state)]);
  if (obstacles.length === 0) {
    const remedy = /driver version is insufficient/i.test(failure)
      ? "Update NVIDIA's driver: CUDA 13 needs version 580 or later."
      : '`nvidia-smi` shows whether the GPU is healthy and has free memory.';
    obstacles.push([failure, remedy]);
  }
  const causes = obstacles.map(([cause]) => cause).join('; ');
  return fails('cuda', causes, ...obstacles.flatMap(([, ...remedy]) => remedy));
}

export async function checkCuda(): Promise<Finding> {
  if (process.platform !== 'linux' || process.arch !== 'x64') {
    return fails('cuda', 'ONNX Runtime has a CUDA provider for Linux on x64 only', 'Use --device webgpu.');
  }
  const { indices, failure = '' } = await probe('cuda');
  if (indices.length === 0) {
    const root = dirname(createRequire(import.meta.url).resolve('onnxruntime-node/package.json'));
    return explainCuda(await inspectCuda(root, failure));
  }
  const names = await outputOf('nvidia-smi', '--query-gpu=name', '--format=csv,noheader').catch(() => '');
  const kinds = [...new Set(names.trim().split('\n'))].join(', ');
  return works('cuda', `cuda:${indices.join(',')}${kinds && ` (${kinds})`}`);
}
