// Single small files, such as the clips that a manifest names, on disk or on a server.
import { dirname, resolve } from 'node:path';
import type { Context } from '../../core/context.js';
import { ShardError } from '../../core/errors.js';
import { concernsOneFile, RemoteFile } from '../http/remote-file.js';
import { Refused, type Resource } from '../http/send.js';
import { readWhole, tooLarge } from '../local-file.js';

/** An absolute path, or something on a server. There, a folder's URL ends in a slash. */
export type Place = string | Resource;

/** Free of secrets. */
export const labelOf = (place: Place): string => (typeof place === 'string' ? place : place.label);

function moved(from: Resource, reference: string): Resource {
  const url = new URL(reference, from.url);
  return { ...from, url, label: url.origin + url.pathname };
}

export const folderOf = (file: Place): Place => (typeof file === 'string' ? dirname(file) : moved(file, './'));

/** `path` is a file's name as it is, not a piece of a URL. On a server it cannot lead to another origin. */
export function below(folder: Place, path: string): Place {
  if (typeof folder === 'string') return resolve(folder, path);
  const escaped = Buffer.from(path).toString().split(/\/+/).map(encodeURIComponent).join('/');
  return moved(folder, escaped);
}

/** A whole file in a buffer of its own, or the reason why there is none. Throws if a later try may go better. */
export async function fetchWhole(place: Place, limit: number, context: Context): Promise<Uint8Array | string> {
  if (typeof place === 'string') return readWhole(place, limit);
  const file = new RemoteFile(place, context);
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    for await (const chunk of file.read(0, undefined, context.signal)) {
      size += chunk.length;
      const declared = Math.max(size, file.input().size ?? 0);
      if (declared > limit) throw tooLarge(place.label, declared, limit);
      chunks.push(chunk);
    }
  } catch (error) {
    // Object stores answer 403 for a key that does not exist.
    const status = error instanceof Refused && !/gated/i.test(error.answer.code ?? '') ? error.answer.status : 0;
    if ([403, 404, 410].includes(status)) return status === 403 ? 'is refused (403)' : 'does not exist';
    throw concernsOneFile(error) ? new ShardError(error.message) : error;
  }
  const bytes = new Uint8Array(size);
  let at = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, at);
    at += chunk.length;
  }
  return bytes;
}
