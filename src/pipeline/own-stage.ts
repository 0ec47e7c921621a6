import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { messageOf } from '../core/errors.js';
import type { StageSpec } from '../core/stage.js';
import { withCode } from '../core/stage-code.js';

/** Loads the stage that a pipeline file in `folder` names by its path. */
export async function importStage(key: string, folder: string): Promise<StageSpec> {
  const path = resolve(folder, key);
  if (!existsSync(path)) {
    throw new Error(`there is no ${path}. Give its path from the pipeline file's folder, with its ending`);
  }
  const module = pathToFileURL(path).href;
  const exports = await import(module).catch((error) => {
    if (messageOf(error).startsWith("Cannot find package 'wavemill'")) {
      throw new Error("it imports wavemill, which its project lacks. Install wavemill's tarball or git URL there");
    }
    if (error?.code !== 'ERR_UNKNOWN_FILE_EXTENSION') throw error;
    throw new Error(`Node ${process.versions.node} cannot run it. Compile it, and name the .js file`);
  });
  const spec: Partial<StageSpec> | undefined = exports.default;
  const lacking = (['name', 'options', 'runs', 'plan', 'open'] as const).filter((member) => !spec?.[member]);
  if (lacking.length > 0) {
    const cause = spec ? `its default export lacks ${lacking.join(', ')}` : 'it has no default export';
    throw new Error(`${cause}; write \`export default defineStage({ … })\``);
  }
  if (!['anywhere', 'cpu', 'device'].includes(spec!.runs!)) {
    throw new Error("its `runs` must be 'anywhere', 'cpu' or 'device'");
  }
  return withCode({ ...(spec as StageSpec), module });
}
