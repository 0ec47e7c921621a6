import { readdirSync, readFileSync } from 'node:fs';

const SAMPLE_MS = 100;

/** Gives `otherwise` once the process has gone, and where there is no /proc. */
function attempt<T>(read: () => T, otherwise: T): T {
  try {
    return read();
  } catch {
    return otherwise;
  }
}

const text = (path: string) => attempt(() => readFileSync(path, 'utf8'), '');

function family(pid: string): string[] {
  const threads = attempt(() => readdirSync(`/proc/${pid}/task`), []);
  const children = threads.flatMap((thread) => text(`/proc/${pid}/task/${thread}/children`).match(/\d+/g) ?? []);
  return [pid, ...children.flatMap(family)];
}

/**
 * The peak resident bytes of a process and of each of its descendants, added up, once it has `ended`. That is an upper
 * bound: the peaks need not coincide, and shared pages count in each process. Only Linux tells; elsewhere it is 0.
 */
export async function peakBytes(pid: number, ended: Promise<unknown>): Promise<number> {
  const peaks = new Map<string, number>();
  const timer = setInterval(() => {
    for (const member of family(String(pid))) {
      const kilobytes = /^VmHWM:\s*(\d+)/m.exec(text(`/proc/${member}/status`))?.[1];
      if (kilobytes) peaks.set(member, 1024 * Number(kilobytes));
    }
  }, SAMPLE_MS);
  await ended.finally(() => clearInterval(timer));
  return [...peaks.values()].reduce((sum, peak) => sum + peak, 0);
}
