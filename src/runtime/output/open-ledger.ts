import type { Context } from '../../core/context.js';
import type { Column } from '../../core/sink.js';
import type { Store } from '../../core/store.js';
import { Ledger, untilSettled } from './ledger.js';
import { FORMAT_VERSION, filesOf, inputOfPart, RUN_PATH, type RunDescription, readOutput, runText } from './records.js';
import { type Attempt, planResume, refuseOtherData } from './resume.js';
import type { Shelf } from './shelf.js';

export interface Opening extends Omit<Attempt, 'location' | 'review'> {
  /** Called only when the output has no column types yet. */
  typeColumns(): Promise<Column[]>;
}

/** Claims the output, starts or resumes it, and clears away what an interrupted commit left. */
export async function openLedger(store: Store, shelf: Shelf, opening: Opening, context: Context): Promise<Ledger> {
  const { settings, task } = opening;
  const listOurs = async () => {
    const paths = await store.list('');
    if (paths.includes(RUN_PATH)) return paths;
    // Another task may have started the output while it was being listed.
    if (await store.read(RUN_PATH)) return store.list('');
    refuseOtherData(store.location, paths);
    return paths;
  };
  // Looked at before claiming too, so that a mistaken path is left without a trace.
  if (!(await store.read(RUN_PATH))) await listOurs();
  await store.acquire(task);

  return untilSettled(task, async () => {
    const paths = await listOurs();
    const output = await readOutput(store, paths);
    const review = output && (await shelf.review?.(output));
    const resumption = planResume(output, { ...opening, review, location: store.location });
    const { inputs, retired, columns = await opening.typeColumns() } = resumption;
    const run: RunDescription = {
      version: FORMAT_VERSION,
      settings,
      columns,
      inputs: inputs.map(({ number, name }) => ({ number, name })).sort((a, b) => a.number - b.number),
      retired: retired.length > 0 ? [...new Set(retired.map(({ input }) => input.number))] : undefined,
    };
    const commits = new Map([...(output?.journals ?? [])].map(([path, { time }]) => [path, Date.parse(time)]));
    const ledger = new Ledger(store, shelf, { ...resumption, run, commits }, task, context);

    const { holdings } = ledger;
    // What a retired input rejected is listed again if it still holds.
    const files = [...retired.flatMap(({ data }) => data), ...holdings.records.flatMap(filesOf)];
    const kept = new Set(files.map(({ path }) => path));
    const others = new Set(inputs.map(({ number }) => number));
    for (const { number } of ledger.inputs) others.delete(number);
    const strays = paths.filter((path) => {
      const input = inputOfPart(path, settings);
      return input !== undefined && !others.has(input) && !kept.has(path);
    });

    const description = { [RUN_PATH]: runText(run) };
    if (!output) await ledger.update({ texts: description, remove: [] }, 'Start the dataset', true);
    if (ledger.unfinished.length === 0 && strays.length === 0) {
      await ledger.update({ texts: description, remove: [] }, 'Update the inputs');
    } else {
      const { texts, remove, orphans = [] } = await shelf.withdraw(output, holdings, strays);
      await ledger.update({ texts: { ...description, ...texts }, remove }, 'Mark the dataset as in progress');
      // Only now, so that a kill never leaves an output that counts on files which are gone.
      await ledger.update({ texts: {}, remove: [...orphans, ...strays] }, 'Remove parts that have no record');
    }
    return ledger;
  });
}
