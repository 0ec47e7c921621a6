import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from '../../core/context.js';
import type { Counts } from '../../core/counts.js';
import { RunError } from '../../core/errors.js';
import { Conflict, type Staged, type Store, type Task } from '../../core/store.js';
import { scaled } from '../../io/http/retry.js';
import { owns } from '../task.js';
import {
  countsOf,
  isJournalPath,
  type Journal,
  type PartRecord,
  partPath,
  RECORDS_FOLDER,
  RUN_PATH,
  type RunDescription,
  readJournal,
  readText,
  runText,
} from './records.js';
import type { Resumption } from './resume.js';
import type { Holdings, Shelf, Update } from './shelf.js';

const MAX_CONFLICTS = 20;

export interface StagedPart {
  record: PartRecord;
  files: Staged[];
}

/** Repeats `attempt`, which reads the store and then commits, for as long as the store changes under it. */
export async function untilSettled<T>(task: Task | undefined, attempt: (again: boolean) => Promise<T>): Promise<T> {
  for (let conflicts = 0; ; conflicts++) {
    try {
      return await attempt(conflicts > 0);
    } catch (error) {
      if (!(error instanceof Conflict) || conflicts >= MAX_CONFLICTS * (task?.count ?? 1)) throw error;
      // Tasks that have met in one commit must not meet in the next.
      if (task) await sleep(scaled(Math.random() * Math.min(conflicts, 5)));
    }
  }
}

export interface State extends Resumption {
  run: RunDescription;
  /** When each known journal was committed, by path. */
  commits: Map<string, number>;
}

/** The output as a checkpoint: knows what is durably written, and is the only one to commit to the store. */
export class Ledger {
  /** Those that this process reads, in the source's order. */
  readonly inputs: Resumption['inputs'];
  private readonly description: string;

  constructor(
    readonly store: Store,
    readonly shelf: Shelf,
    private readonly state: State,
    readonly task: Task | undefined,
    private readonly context: Context,
  ) {
    this.inputs = state.inputs.filter((_, position) => owns(task, position));
    this.description = runText(state.run);
  }

  get holdings(): Holdings {
    const { inputs, retired, run } = this.state;
    const records = inputs.toSorted((a, b) => a.number - b.number).flatMap(({ records }) => records);
    return { columns: run.columns, shards: inputs.length, records, retired };
  }

  get counts(): Counts {
    return countsOf(this.holdings.records);
  }

  /** The inputs that are not written to their end, other tasks' included. */
  get unfinished(): Resumption['inputs'] {
    return this.state.inputs.filter(({ records }) => !records.at(-1)?.last);
  }

  /** Whether this process has nothing left to read. */
  get finished(): boolean {
    return this.inputs.every(({ records }) => records.at(-1)?.last);
  }

  /** Commits those of the texts that differ from what is stored. */
  async update({ texts, remove, add = [] }: Update, message: string, first = false): Promise<void> {
    const { store } = this;
    const changed = [...add];
    for (const [path, text] of Object.entries(texts)) {
      if ((await readText(store, path)) !== text) changed.push(await store.stage(path, text));
    }
    if (changed.length + remove.length > 0) await store.commit({ add: changed, remove, message, first });
  }

  /** Makes parts visible together with their records. Each shard's parts must come in order. */
  async commit(
    parts: (StagedPart & { shard: number })[],
    stopping: AbortSignal,
    stageSeconds: Journal['stageSeconds'],
  ): Promise<void> {
    const { store, task } = this;
    const { commits } = this.state;
    const records = parts.map(({ record }) => record);
    const path = partPath(store, RECORDS_FOLDER, records[0]!.input.number, records[0]!.firstRow, 'json');
    let text: string | undefined;
    await untilSettled(task, async (again) => {
      const landed = again && (await readText(store, path)) === text;
      if (landed) commits.set(path, Date.now());
      if (again) await this.catchUp();
      else if (task) await this.refuseOtherRun();
      if (landed) return;
      await this.pace(stopping);
      text = `${JSON.stringify({ time: new Date().toISOString(), records, stageSeconds } satisfies Journal)}\n`;
      const add = [...parts.flatMap(({ files }) => files), await store.stage(path, Buffer.from(text))];
      await store.commit({ add, remove: [], message: `Add ${parts.length} parts` });
    });
    commits.set(path, Date.now());
    for (const { shard, record } of parts) this.inputs[shard]!.records.push(record);
  }

  /** Writes what loaders read, and returns the format's lines for the summary. Only for a finished output. */
  publish(): Promise<string[]> {
    return untilSettled(this.task, async (again) => {
      if (again) await this.catchUp();
      const { notes, ...update } = await this.shelf.publish(this.holdings);
      await this.update(update, 'Publish the dataset');
      return notes;
    });
  }

  /** Waits until the store's hourly quota, which all tasks share, has room. Returns early when `signal` is aborted. */
  private async pace(signal: AbortSignal): Promise<void> {
    const { commits } = this.state;
    // A few are kept for starting, stopping and publishing.
    const allowed = (this.store.quota?.commitsPerHour ?? Infinity) - 5;
    if (commits.size < allowed) return;
    const blocking = [...commits.values()].sort((a, b) => b - a)[allowed - 1]!;
    const hour = scaled(3600);
    const waitMs = Math.min(hour, blocking + hour - Date.now());
    if (waitMs <= 0 || signal.aborted) return;
    this.context.log(`Waiting ${Math.ceil(waitMs / 1000)} s to stay within the hourly limit on commits`);
    await sleep(waitMs, undefined, { signal }).catch(() => {});
  }

  /** After a conflict: an edit to the card is no harm, nor is another task's commit, unless it is to our inputs. */
  private async catchUp(): Promise<void> {
    const { commits } = this.state;
    const own = new Set(this.inputs.map(({ number }) => number));
    for (const path of await this.store.list(RECORDS_FOLDER)) {
      if (!isJournalPath(path) || commits.has(path)) continue;
      const { time, records } = await readJournal(this.store, path);
      if (records.some(({ input }) => own.has(input.number))) throw this.otherWriter();
      commits.set(path, Date.parse(time));
    }
    await this.refuseOtherRun();
  }

  private async refuseOtherRun(): Promise<void> {
    if ((await readText(this.store, RUN_PATH)) !== this.description) throw this.otherWriter();
  }

  private otherWriter(): RunError {
    return new RunError(`Another wavemill process is writing to ${this.store.location}, so this one has stopped`);
  }
}
