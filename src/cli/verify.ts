import { folderStore } from '../io/folder-store.js';
import { hubStore, repoOf } from '../io/hub-store.js';
import { verifyOutput } from '../runtime/verify.js';
import { FORMATS } from '../sinks/formats.js';
import { EXIT } from './exit.js';
import { formatCount, formatCounts, plainContext, print, printJson } from './output.js';

export async function verify(output: string, flags: { json?: boolean }): Promise<void> {
  const repo = repoOf(output);
  const store = repo ? hubStore({ repo, private: true }, plainContext) : folderStore(output, plainContext);
  const result = await verifyOutput(store, FORMATS);
  const { problems, files, shards } = result;
  process.exitCode = problems.length > 0 ? EXIT.failed : EXIT.done;
  if (flags.json) return printJson({ ok: problems.length === 0, ...result });
  print(formatCounts(result));
  for (const problem of problems) print(problem);
  print(
    problems.length > 0
      ? `Not sound: ${formatCount(problems.length)} ${problems.length === 1 ? 'problem' : 'problems'}`
      : `Sound: ${formatCount(files)} files match their checksums and cover all ${formatCount(shards)} inputs`,
  );
}
