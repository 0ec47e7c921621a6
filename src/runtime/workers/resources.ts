// What the job was given of the machine. Node 20 heeds the CPU affinity, but neither a quota nor a parent's limit.
import { readFileSync } from 'node:fs';
import { availableParallelism, totalmem } from 'node:os';
import { posix } from 'node:path';

export interface Resources {
  cpus: number;
  memoryBytes: number;
}

function read(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

/** The folders of this process's cgroup and its ancestors, in version 2 and in version 1's `controller`. */
function cgroupFolders(root: string, controller: string): string[] {
  return [...read(`${root}/proc/self/cgroup`).matchAll(/^\d+:([^:]*):(\/.*)$/gm)].flatMap(([, controllers, path]) => {
    if (controllers && !controllers.split(',').includes(controller)) return [];
    // In a container the path may be the host's, while the top folder is the container's own cgroup.
    const names = posix.normalize(path!).split('/');
    return names.map((_, i) => posix.join(root, '/sys/fs/cgroup', controllers!, ...names.slice(0, i + 1)));
  });
}

/** `max`, -1 and a missing file all mean that there is no limit. */
const lowest = (limits: number[]) => Math.min(...limits.filter((limit) => limit > 0));

/** The limits that cgroups and Slurm set, or Infinity. `root` is where the file system starts. */
export function jobLimits(root = '', env = process.env): Resources {
  const quotas = cgroupFolders(root, 'cpu').map((folder) => {
    const limit =
      read(`${folder}/cpu.max`) || `${read(`${folder}/cpu.cfs_quota_us`)} ${read(`${folder}/cpu.cfs_period_us`)}`;
    const [quota, period] = limit.trim().split(/\s+/);
    return Number(quota) / Number(period);
  });
  const memories = cgroupFolders(root, 'memory').map((folder) =>
    Number(read(`${folder}/memory.max`) || read(`${folder}/memory.limit_in_bytes`)),
  );
  return { cpus: Math.ceil(lowest([...quotas, Number(env.SLURM_CPUS_PER_TASK)])), memoryBytes: lowest(memories) };
}

export function resources(): Resources {
  const { cpus, memoryBytes } = jobLimits();
  return { cpus: Math.min(cpus, availableParallelism()), memoryBytes: Math.min(memoryBytes, totalmem()) };
}
