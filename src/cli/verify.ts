import { counted, formatCount } from '../core/format.js';
import { verifyOutput } from '../runtime/output/verify.js';
import { FORMATS } from '../sinks/table/formats.js';
import { EXIT } from './common/exit.js';
import { formatCounts, print, printJson } from './common/output.js';
import { storeAt } from './common/store.js';

export async function verify(output: string, flags: { json?: boolean }): Promise<void> {
  const result = await verifyOutput(storeAt(output), FORMATS);
  const { problems, files, shards } = result;
  process.exitCode = problems.length > 0 ? EXIT.failed : EXIT.done;
  if (flags.json) return printJson({ ok: problems.length === 0, ...result });
  print(formatCounts(result));
  for (const problem of problems) print(problem);
  print(
    problems.length > 0
      ? `Not sound: ${counted(problems.length, 'problem')}`
      : `Sound: ${formatCount(files)} files match their checksums and cover all ${formatCount(shards)} inputs`,
  );
}
