// Loaded with --import, it saves what the process has used when it ends.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';

export interface Usage {
  cpuSeconds: number;
  /** Only Linux tells. */
  mainThreadSeconds: number | null;
  peakMB: number;
}

const path = process.env.BENCH_USAGE;
if (isMainThread && path) {
  process.on('exit', () => {
    const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
    const [schedule, status] = ['/proc/thread-self/schedstat', '/proc/self/status'].map((file) =>
      existsSync(file) ? readFileSync(file, 'utf8') : '',
    );
    // On Linux, maxRSS starts from the size of the process that started this one.
    const kB = Number(/VmHWM:\s*(\d+)/.exec(status!)?.[1] ?? maxRSS);
    const usage: Usage = {
      cpuSeconds: (userCPUTime + systemCPUTime) / 1e6,
      mainThreadSeconds: schedule ? Number.parseInt(schedule, 10) / 1e9 : null,
      peakMB: (kB * 1024) / 1e6,
    };
    writeFileSync(path, JSON.stringify(usage));
  });
}
