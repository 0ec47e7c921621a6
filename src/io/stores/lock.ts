import { randomBytes } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { mkdir, readdir, readlink, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf } from '../../core/errors.js';
import { digest } from '../../core/hash.js';
import type { Task } from '../../core/store.js';

const WHOLE: Task = { index: 0, count: 1 };
const HEARTBEAT_MS = 1000;
const SILENCE_MS = 15_000;

export interface Lock {
  /** False once another process has taken this one for dead, as after a long suspension. */
  held(): Promise<boolean>;
  release(): Promise<void>;
}

/** Names the set of processes whose ids mean the same here. Containers on one host each have their own. */
async function processSpace(): Promise<string> {
  const namespace = await readlink('/proc/self/ns/pid').catch(() => '');
  return digest(`${hostname()} ${namespace}`).slice(0, 12);
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}

const modified = (path: string) =>
  stat(path).then(
    ({ mtimeMs }) => mtimeMs,
    () => undefined,
  );

/** Watches a claim for a heartbeat. Only changes count, so the machines' clocks need not agree. */
async function beats(path: string, signal: AbortSignal): Promise<boolean> {
  const first = await modified(path);
  for (let waited = 0; waited < SILENCE_MS; waited += 100) {
    await sleep(100, undefined, { signal });
    const now = await modified(path);
    if (now === undefined) return false;
    if (now !== first) return true;
  }
  return false;
}

/**
 * Claims `folder`, or returns undefined if a live process has. A killed process's claim lapses by itself: at once on
 * the same machine, after 15 s of silence from another. Each process writes its own claim and then looks for others,
 * so two can never both win, and no file locking is asked of the file system. Different tasks of the same count do
 * not stand in each other's way.
 */
export async function tryLock(folder: string, signal: AbortSignal, task = WHOLE): Promise<Lock | undefined> {
  const space = await processSpace();
  const name = `${space}-${process.pid}-${randomBytes(4).toString('hex')}-${task.index}-${task.count}`;
  const path = join(folder, name);
  await mkdir(folder, { recursive: true });
  await writeFile(path, '');
  let heartbeat: NodeJS.Timeout | undefined;
  const release = () => {
    clearInterval(heartbeat);
    return rm(path, { force: true });
  };
  const beat = () => {
    // A failed beat means that the claim is gone, which `held` reports.
    heartbeat ??= setInterval(() => utimes(path, new Date(), new Date()).catch(() => {}), HEARTBEAT_MS).unref();
  };

  const rival = new AbortController();
  const watching = AbortSignal.any([signal, rival.signal]);
  setMaxListeners(0, watching);
  async function isLive(other: string): Promise<boolean> {
    const [otherSpace, pid, , index, count] = other.split('-');
    if (other === name || (Number(count) === task.count && Number(index) !== task.index)) return false;
    // Of two that start together, the one that sorts first beats while it waits, so the other gives way.
    if (name < other) beat();
    const dead = otherSpace === space && !exists(Number(pid));
    if (!dead && (await beats(join(folder, other), watching))) return true;
    await rm(join(folder, other), { force: true });
    return false;
  }

  try {
    // All at once, since a cancelled array leaves a claim for each of its tasks.
    const watches = (await readdir(folder)).map(async (other) => (await isLive(other)) && rival.abort());
    await Promise.all(watches);
    rival.signal.throwIfAborted();
  } catch (error) {
    await release();
    if (rival.signal.aborted) return undefined;
    throw error;
  }
  beat();
  return { held: async () => (await modified(path)) !== undefined, release };
}
