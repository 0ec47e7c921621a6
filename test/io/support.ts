import type { TestContext } from 'node:test';
import { type InputFile, listInputs } from '../../src/io/inputs/inputs.js';
import { testContext } from '../support/context.js';
import { type FileServerOptions, type Files, serveFiles } from '../support/file-server.js';
import { type HubOptions, serveHub } from '../support/hub-server.js';
import { seeded } from '../support/random.js';

/** One second of waiting takes a millisecond. */
process.env.WAVEMILL_RETRY_SCALE = '0.001';

export const signal: AbortSignal = new AbortController().signal;

export function noise(length: number, seed = 1): Buffer {
  const next = seeded(seed);
  const words = Uint32Array.from({ length: Math.ceil(length / 4) }, () => next() * 2 ** 32);
  return Buffer.from(words.buffer, 0, length);
}

export async function readAll(file: InputFile, offset = 0): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of file.stream(offset, signal)) chunks.push(chunk);
  return Buffer.concat(chunks);
}

export const namesOf = async (files: string | string[]): Promise<string[]> =>
  (await listInputs({ files }, testContext())).map(({ name }) => name);

/** For `assert.rejects`: an error of this class, whose message matches. */
export const failure = (type: abstract new (...args: never[]) => Error, message: RegExp) => (error: Error) =>
  error instanceof type && message.test(error.message);

const initial = { ...process.env };

/** Sets environment variables for the rest of one test. */
export function setEnv(t: TestContext, values: Record<string, string>): void {
  Object.assign(process.env, values);
  t.after(() => {
    for (const name of Object.keys(values)) {
      if (name in initial) process.env[name] = initial[name];
      else delete process.env[name];
    }
  });
}

export async function fileServer(t: TestContext, files: Files, options?: FileServerOptions) {
  const server = await serveFiles(files, options);
  t.after(() => server.close());
  return server;
}

export async function hubServer(t: TestContext, options?: HubOptions) {
  const hub = await serveHub(options);
  t.after(() => hub.close());
  setEnv(t, hub.env);
  return hub;
}
