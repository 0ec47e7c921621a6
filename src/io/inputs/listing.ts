import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import type { Context } from '../../core/context.js';
import { OptionError, RunError } from '../../core/errors.js';
import { uniqueNames } from '../names.js';
import { HttpInputs } from './http.js';
import { HubInputs } from './hub.js';
import { checkCount, type Found, type InputFile } from './input-file.js';
import { findLocal } from './local.js';

const OPENED_AT_ONCE = 32;

/** Turns locations of any kind into named files. */
export async function list(
  locations: string[],
  headers: Record<string, string>,
  context: Context,
): Promise<InputFile[]> {
  const failed = new AbortController();
  const signal = AbortSignal.any([context.signal, failed.signal]);
  setMaxListeners(0, signal);
  const http = new HttpInputs(headers, context);
  const hub = new HubInputs(context);

  function find(location: string): Found[] | Promise<Found[]> {
    const scheme = /^([a-z][a-z\d+.-]+):\/\//i.exec(location)?.[1]?.toLowerCase();
    if (!scheme) return findLocal(location);
    if (scheme === 'http' || scheme === 'https') return http.find(location, signal);
    if (scheme === 'hf') return hub.find(location);
    throw new OptionError(`${scheme}:// locations cannot be read. Use a path, an http(s) URL or hf://`, ['files']);
  }

  const byKey = new Map<string, Found>();
  for (const location of locations) {
    signal.throwIfAborted();
    for (const file of await find(location)) if (!byKey.has(file.key)) byKey.set(file.key, file);
    checkCount(byKey.size, 'files');
  }
  const found = [...byKey.values()];
  if (found.length === 0) throw new OptionError('no input file is named', ['files']);
  const names = uniqueNames(found.map((file) => file.segments));

  const files = await pLimit(OPENED_AT_ONCE).map(found, async (file, index) => {
    try {
      signal.throwIfAborted();
      return { name: names[index]!, ...(await file.open()) };
    } catch (error) {
      failed.abort(error);
      throw error;
    }
  });
  const [failure] = http.failures;
  if (failure && http.failures.length === files.length) throw new RunError(failure.message);
  if (failure) context.log(`${http.failures.length} of ${files.length} files do not answer. ${failure.message}`);
  return files;
}
