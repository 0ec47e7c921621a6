import { statSync } from 'node:fs';
import { basename, dirname, posix } from 'node:path';
import type { Context } from '../../core/context.js';
import { RunError } from '../../core/errors.js';
import { absolute } from '../local-file.js';
import { redact } from '../redact.js';
import { fetchModel } from './fetch.js';

export interface ModelFile {
  path: string;
  checksum: string;
  /** For the dataset card. */
  provenance: Record<string, string>;
}

/**
 * Finds one file of a model. `given` is the file itself, or the folder or Hub model that holds it as `usualName`.
 * `companions` reads it for the files that it needs beside it.
 */
export async function fetchModelFile(
  given: string,
  usualName: string,
  context: Context,
  companions?: (path: string) => Promise<string[]>,
): Promise<ModelFile> {
  const local = absolute(given);
  const found = statSync(local, { throwIfNoEntry: false });
  if (!found && /\.(json|model|onnx)$/i.test(given)) throw new RunError(redact(`${given}: no such file`));
  const [place, name] = found?.isFile() ? [dirname(local), basename(local)] : [given, usualName];
  const alone = await fetchModel(place, [name], context);
  const others = (await companions?.(alone.paths[name]!))?.map((other) => posix.join(posix.dirname(name), other));
  const { paths, checksum, provenance } = others?.length ? await fetchModel(place, [name, ...others], context) : alone;
  return { path: paths[name]!, checksum, provenance: { ...provenance, model: given } };
}
