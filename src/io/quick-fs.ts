// File calls for work with a file per clip. On a local disk, handing a call to the thread pool costs several times what
// the call does, so it is made directly. On a network disk, calls have to overlap, so there they go to the pool.
import * as fs from 'node:fs';
import { promisify } from 'node:util';

/** What a direct call may take on average, and by how much in all the latest ones may have exceeded that. */
const QUICK_MS = 0.25;
const MOST_DEBT_MS = 20;
/** One long call may only mean that the thread had to wait for a core. */
const MOST_COUNTED_MS = 5;
/** Calls that go to the pool before a slow disk is tried again. */
const POOLED_CALLS = 2000;
/** How long direct calls may keep timers and signals waiting. */
const TURN_MS = 20;
const LARGE_BYTES = 2 ** 21;

let turnStart: number | undefined;

function turnIsOver(now: number): boolean {
  if (turnStart === undefined) {
    turnStart = now;
    setImmediate(() => {
      turnStart = undefined;
    });
  }
  return now - turnStart > TURN_MS;
}

/** Gives a function that calls `direct` for as long as that is quick, and otherwise `pooled`. */
export function quickest<Args extends unknown[], Result>(
  direct: (...args: Args) => Result,
  pooled: (...args: Args) => Promise<Result>,
  clock = () => performance.now(),
): (...args: Args) => Promise<Result> {
  let debt = 0;
  let toPool = 0;
  return async (...args) => {
    const start = clock();
    if (toPool-- > 0 || turnIsOver(start)) return pooled(...args);
    try {
      return direct(...args);
    } finally {
      debt = Math.max(0, debt + Math.min(clock() - start, MOST_COUNTED_MS) - QUICK_MS);
      if (debt > MOST_DEBT_MS) [debt, toPool] = [MOST_DEBT_MS - MOST_COUNTED_MS, POOLED_CALLS];
    }
  };
}

export const stat = quickest<[path: string], fs.Stats>((path) => fs.statSync(path), fs.promises.stat);
export const rename = quickest(fs.renameSync, fs.promises.rename);
export const fstat = quickest<[file: number], fs.Stats>(fs.fstatSync, promisify(fs.fstat));

/** Gives a function that opens a file for `use`. Inputs and outputs have one each, as they may lie on different disks. */
function opener(flags: number | string) {
  const open = quickest<[string, number | string], number>(fs.openSync, promisify(fs.open));
  const close = quickest<[number], void>(fs.closeSync, promisify(fs.close));
  return async <Result>(path: string, use: (file: number) => Promise<Result>): Promise<Result> => {
    const file = await open(path, flags);
    return use(file).finally(() => close(file));
  };
}

// Opening a named pipe would otherwise wait for a writer.
export const withInput = opener(fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
const withOutput = opener('w');

type Reading = [file: number, bytes: Uint8Array, at: number, length: number, position: number];
const readPooled = async (...reading: Reading) => (await promisify(fs.read)(...reading)).bytesRead;
const readSmall = quickest<Reading, number>(fs.readSync, readPooled);

/** Reads into `bytes` from `at` on, which is also the place in the file, and gives how many came. */
export const readAt = (file: number, bytes: Uint8Array, at: number): Promise<number> =>
  (bytes.length > LARGE_BYTES ? readPooled : readSmall)(file, bytes, at, bytes.length - at, at);

const writeSmall = quickest<[number, Uint8Array], void>(fs.writeFileSync, promisify(fs.writeFile));
const flush = promisify(fs.fsync);

/** Writes a file that will survive a power cut. */
export function writeFlushed(path: string, content: Uint8Array | string | AsyncIterable<string>): Promise<void> {
  if (!(content instanceof Uint8Array) || content.length > LARGE_BYTES) {
    return fs.promises.writeFile(path, content, { flush: true });
  }
  return withOutput(path, (file) => writeSmall(file, content).then(() => flush(file)));
}
