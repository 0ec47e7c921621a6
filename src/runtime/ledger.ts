import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from '../core/context.js';
import { type Counts, sumCounts } from '../core/counts.js';
import { RunError } from '../core/errors.js';
import type { Column, DataFile, Sink } from '../core/sink.js';
import { Conflict, type Staged, type Store } from '../core/store.js';
import { scaled } from '../io/retry.js';
import { CARD_PATH, type Card, renderCard } from './card.js';
import {
  FORMAT_VERSION,
  filesOf,
  isJournalPath,
  isPartPath,
  type Journal,
  type PartRecord,
  partPath,
  RECORDS_FOLDER,
  RUN_PATH,
  type RunDescription,
  readOutput,
  readText,
  recordsByInput,
} from './records.js';
import { type Attempt, planResume, type Resumption, refuseOtherData } from './resume.js';

const MAX_CONFLICTS = 20;

export interface Opening extends Omit<Attempt, 'location'>, Pick<Card, 'definition' | 'provenance'> {
  /** Called only when the output has no column types yet. */
  typeColumns(): Promise<Column[]>;
}

export interface StagedPart {
  record: PartRecord;
  files: Staged[];
}

/** Repeats `attempt`, which reads the store and then commits, for as long as the store changes under it. */
async function untilSettled<T>(attempt: (again: boolean) => Promise<T>): Promise<T> {
  for (let conflicts = 0; ; conflicts++) {
    try {
      return await attempt(conflicts > 0);
    } catch (error) {
      if (!(error instanceof Conflict) || conflicts >= MAX_CONFLICTS) throw error;
    }
  }
}

/** Commits those of `texts` that differ from what is stored. */
async function update(store: Store, texts: Record<string, string>, remove: string[], message: string): Promise<void> {
  const add: Staged[] = [];
  for (const [path, text] of Object.entries(texts)) {
    if ((await readText(store, path)) !== text) add.push(await store.stage(path, Buffer.from(text)));
  }
  if (add.length + remove.length > 0) await store.commit({ add, remove, message });
}

const dataOf = (records: PartRecord[]): DataFile[] => records.flatMap(({ data }) => data);

/** The output as a checkpoint: knows what is durably written, and is the only one to commit to the store. */
export class Ledger {
  private constructor(
    private readonly sink: Sink,
    private readonly context: Context,
    /** One per shard, in the source's order. */
    readonly inputs: Resumption['inputs'],
    private readonly card: Card,
    private readonly description: string,
    /** When each known journal was committed, by path. */
    private readonly commits: Map<string, number>,
  ) {}

  /** Claims the output, starts or resumes it, and clears away what an interrupted commit left. */
  static async open(sink: Sink, opening: Opening, context: Context): Promise<Ledger> {
    const { store, format } = sink;
    const { settings, shards, definition, provenance } = opening;
    const listOurs = async () => {
      const paths = await store.list('');
      if (!paths.includes(RUN_PATH)) refuseOtherData(store.location, paths);
      return paths;
    };
    // Looked at before claiming too, so that a mistaken path is left without a trace.
    if (!(await store.read(RUN_PATH))) await listOurs();
    await store.acquire();

    return untilSettled(async () => {
      const paths = await listOurs();
      const output = await readOutput(store, paths);
      const { inputs, columns = await opening.typeColumns() } = planResume(output, {
        ...opening,
        location: store.location,
      });
      const listed = inputs.map(({ number, name }) => ({ number, name })).sort((a, b) => a.number - b.number);
      const run: RunDescription = { version: FORMAT_VERSION, settings, columns, inputs: listed };
      const ledger = new Ledger(
        sink,
        context,
        inputs,
        { format: format.name, columns, definition, provenance, shards: shards.length },
        `${JSON.stringify(run, null, 1)}\n`,
        new Map([...(output?.journals ?? [])].map(([path, { time }]) => [path, Date.parse(time)])),
      );

      const kept = new Set(ledger.records.flatMap(filesOf).map(({ path }) => path));
      const strays = paths.filter((path) => isPartPath(path) && !kept.has(path));
      if (!output) await update(store, { [RUN_PATH]: ledger.description }, [], 'Start the dataset');
      if (ledger.finished && strays.length === 0) {
        await update(store, { [RUN_PATH]: ledger.description }, [], 'Update the inputs');
        return ledger;
      }
      const earlier = output ? [...recordsByInput(output).values()].flat() : [];
      const index = Object.keys(format.index(dataOf(earlier))).filter((path) => paths.includes(path));
      const texts = {
        [CARD_PATH]: renderCard(await readText(store, CARD_PATH), ledger.card),
        [RUN_PATH]: ledger.description,
      };
      await update(store, texts, [...index.reverse(), ...strays], 'Mark the dataset as in progress');
      return ledger;
    });
  }

  get columns(): Column[] {
    return this.card.columns;
  }

  get counts(): Counts {
    return sumCounts(this.records.map(({ counts }) => counts));
  }

  /** Whether every input is written to its end. */
  get finished(): boolean {
    return this.inputs.every(({ records }) => records.at(-1)?.last);
  }

  private get records(): PartRecord[] {
    return this.inputs.toSorted((a, b) => a.number - b.number).flatMap(({ records }) => records);
  }

  /** Waits until the store's hourly quota has room for a commit. Returns early when `signal` is aborted. */
  async pace(signal: AbortSignal): Promise<void> {
    // A few are kept for starting, stopping and publishing.
    const allowed = (this.sink.store.quota?.commitsPerHour ?? Infinity) - 5;
    if (this.commits.size < allowed) return;
    const blocking = [...this.commits.values()].sort((a, b) => b - a)[allowed - 1]!;
    const hour = scaled(3600);
    const waitMs = Math.min(hour, blocking + hour - Date.now());
    if (waitMs <= 0 || signal.aborted) return;
    this.context.log(`Waiting ${Math.ceil(waitMs / 1000)} s to stay within the hourly limit on commits`);
    await sleep(waitMs, undefined, { signal }).catch(() => {});
  }

  /** Makes parts visible together with their records. Each shard's parts must come in order. */
  async commit(parts: (StagedPart & { shard: number })[], stageSeconds?: Journal['stageSeconds']): Promise<void> {
    const { store } = this.sink;
    const journal: Journal = {
      time: new Date().toISOString(),
      records: parts.map(({ record }) => record),
      stageSeconds,
    };
    const { input, firstRow } = journal.records[0]!;
    const path = partPath(store, RECORDS_FOLDER, input.number, firstRow, 'json');
    const text = `${JSON.stringify(journal)}\n`;
    const add = [...parts.flatMap(({ files }) => files), await store.stage(path, Buffer.from(text))];
    await untilSettled(async (again) => {
      const landed = again && (await readText(store, path)) === text;
      if (landed) this.commits.set(path, Date.now());
      if (again) await this.refuseOtherWriter();
      if (!landed) await store.commit({ add, remove: [], message: `Add ${parts.length} parts` });
    });
    this.commits.set(path, Date.now());
    for (const { shard, record } of parts) this.inputs[shard]!.records.push(record);
  }

  /** Writes what loaders read. Only for a finished output. */
  async publish(): Promise<void> {
    const { store, format } = this.sink;
    const files = dataOf(this.records);
    await untilSettled(async (again) => {
      if (again) await this.refuseOtherWriter();
      const card = renderCard(await readText(store, CARD_PATH), {
        ...this.card,
        result: { counts: this.counts, files },
      });
      await update(store, { ...format.index(files), [CARD_PATH]: card }, [], 'Publish the dataset');
    });
  }

  /** After a conflict: an edit to the card is no harm, but another run's commit is. */
  private async refuseOtherWriter(): Promise<void> {
    const { store } = this.sink;
    const foreign = (await store.list(RECORDS_FOLDER)).some((path) => isJournalPath(path) && !this.commits.has(path));
    if (foreign || (await readText(store, RUN_PATH)) !== this.description) {
      throw new RunError(`Another wavemill process is writing to ${store.location}, so this one has stopped`);
    }
  }
}
