// ONNX Runtime does not say what kind of adapter it runs on, but on Linux the device files do.
import { existsSync, readdirSync, readlinkSync } from 'node:fs';

/** `/dev/dxg` is how WSL offers any GPU, with CUDA if it is NVIDIA's. */
export const NVIDIA_FILE = /^\/dev\/(nvidia\d+|dxg)$/;
const RENDER_FILE = /^\/dev\/dri\/renderD\d+$/;

const isGpu = (path: string) => NVIDIA_FILE.test(path) || RENDER_FILE.test(path);
const list = (folder: string) => (existsSync(folder) ? readdirSync(folder).map((name) => `${folder}/${name}`) : []);

/** The device files of this machine's GPUs. */
export const gpuFiles = (): string[] => [...list('/dev'), ...list('/dev/dri')].filter(isGpu);

/** Whether this process has one of them open, which a software driver has no need to. */
export const holdsGpu = (): boolean =>
  list('/proc/self/fd').some((link) => existsSync(link) && isGpu(readlinkSync(link)));
