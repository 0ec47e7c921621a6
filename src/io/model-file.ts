import { statSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import type { Context } from '../core/context.js';
import { fetchModel } from './models.js';

export interface ModelFile {
  path: string;
  checksum: string;
  /** For the dataset card. */
  provenance: Record<string, string>;
}

/** Finds one file of a model. `given` is the file itself, or the folder or Hub model that holds it as `usualName`. */
export async function fetchModelFile(given: string, usualName: string, context: Context): Promise<ModelFile> {
  const isFile = statSync(given, { throwIfNoEntry: false })?.isFile() ?? /\.(json|model)$/i.test(given);
  const [place, name] = isFile ? [`${dirname(given)}/`, basename(given)] : [given, usualName];
  const { paths, checksum, revision } = await fetchModel(place, [name], context);
  return { path: paths[name]!, checksum, provenance: { model: given, ...(revision && { revision }) } };
}
