import pLimit from 'p-limit';
import { z } from 'zod';
import { type Counts, countsSchema, sumCounts } from '../../core/counts.js';
import { messageOf, RunError } from '../../core/errors.js';
import { DATA_TYPES } from '../../core/layout.js';
import type { Store } from '../../core/store.js';

export const FORMAT_VERSION = 1;
export const RUN_PATH = 'wavemill/run.json';
export const RECORDS_FOLDER = 'wavemill/records';
export const INDEX_FOLDER = 'wavemill/index';
export const REJECTS_FOLDER = 'rejects';
/** Where a store limits the files in a folder, each shard is allowed this many of them. */
const PARTS_PER_SHARD = 1000;

const count = z.int().nonnegative();

const runSchema = z.object({
  version: z.literal(FORMAT_VERSION),
  /** Everything that decides the values. Two attempts that differ in it may not share an output. */
  settings: z.object({
    format: z.string(),
    source: z.json(),
    stages: z.record(z.string(), z.json()),
    /** The checksums of the user's own stages. */
    code: z.record(z.string(), z.string()).optional(),
    columns: z.json(),
    /** Only where each clip has files of its own: the sink's options. */
    clips: z.json().optional(),
  }),
  columns: z.array(z.object({ name: z.string(), dtype: z.enum(DATA_TYPES), rank: z.literal([0, 1, 2]) })),
  /** A number is never used twice. Records under a number that is in neither list are void. */
  inputs: z.array(z.object({ number: count, name: z.string() })),
  /** Inputs that have changed or gone, and whose clips a per-clip output keeps. Oldest first. */
  retired: z.array(count).optional(),
});

const fileSchema = z.object({
  path: z.string().refine((path) => isPartPath(path), 'is not the name of a part'),
  rows: count,
  bytes: count,
  sha256: z.string(),
});

const recordSchema = z.object({
  input: z.object({ number: count, name: z.string(), size: count.nullable(), version: z.string().nullable() }),
  /** The part covers `counts.read` rows of the input, from this one on. */
  firstRow: count,
  /** Where the source goes on reading, and roughly how many bytes lie before that. */
  cursor: z.json(),
  offset: z.number(),
  /** Whether the input ends here. */
  last: z.boolean(),
  counts: countsSchema,
  data: z.array(fileSchema.extend({ split: z.string() })),
  rejects: fileSchema.nullable(),
});

/** One commit. */
const journalSchema = z.object({
  time: z.iso.datetime(),
  records: z.array(recordSchema),
  /** Busy seconds since the process's previous commit, summed over workers, by stage label, `source` and `sink`. */
  stageSeconds: z.record(z.string(), z.number()).optional(),
});

export type RunDescription = z.infer<typeof runSchema>;
export type PartRecord = z.infer<typeof recordSchema>;
export type Journal = z.infer<typeof journalSchema>;
export type StoredFile = z.infer<typeof fileSchema>;

export interface Output {
  run: RunDescription;
  /** Every file in the store. */
  paths: Set<string>;
  journals: Map<string, Journal>;
}

const padded = (number: number, digits: number) => String(number).padStart(digits, '0');

export function partPath(store: Store, folder: string, input: number, firstRow: number, extension: string): string {
  const shardsPerFolder = store.quota && store.quota.filesPerFolder / PARTS_PER_SHARD;
  const group = shardsPerFolder ? `${padded(Math.floor(input / shardsPerFolder), 5)}/` : '';
  return `${folder}/${group}part-${padded(input, 6)}-${padded(firstRow, 9)}.${extension}`;
}

const PART_PATH = /^(wavemill\/index|\w+)\/(?:\d{5,}\/)?part-(\d{6,})-\d{9,}\.[a-z]+$/;
const isPartPath = (path: string): boolean => PART_PATH.test(path);

/** The number of the input that a file is a part of, if it is one. A clip's own file is not, whatever its name. */
export function inputOfPart(path: string, { clips }: RunDescription['settings']): number | undefined {
  const [, folder, input] = PART_PATH.exec(path) ?? [];
  const isPart = folder && (clips === undefined || [INDEX_FOLDER, REJECTS_FOLDER].includes(folder));
  return isPart ? Number(input) : undefined;
}

export const runText = (run: RunDescription): string => `${JSON.stringify(run, null, 1)}\n`;

export const filesOf = ({ data, rejects }: PartRecord): StoredFile[] => (rejects ? [...data, rejects] : data);

export async function readText(store: Store, path: string): Promise<string | undefined> {
  const bytes = await store.read(path);
  return bytes && new TextDecoder().decode(bytes);
}

async function readStored<T>(store: Store, path: string, schema: z.ZodType<T>): Promise<T> {
  const text = await readText(store, path);
  let json: { version?: number };
  try {
    json = JSON.parse(text ?? '');
    if (!(Number(json.version) > FORMAT_VERSION)) return schema.parse(json);
  } catch (error) {
    const cause = error instanceof z.ZodError ? z.prettifyError(error).replaceAll('\n', ' ') : messageOf(error);
    throw new RunError(`${path} in ${store.location} is damaged (${cause}). Restore it, or write to a new output`);
  }
  throw new RunError(`${store.location} is in format version ${json.version}, which needs a newer wavemill`);
}

export const readJournal = (store: Store, path: string): Promise<Journal> => readStored(store, path, journalSchema);

/** Reads an output's description and records. Undefined if `paths`, the store's listing, shows none. */
export async function readOutput(store: Store, paths: string[]): Promise<Output | undefined> {
  if (!paths.includes(RUN_PATH)) return undefined;
  const run = await readStored(store, RUN_PATH, runSchema);
  const journals = await pLimit(16).map(
    paths.filter(isJournalPath),
    async (path) => [path, await readJournal(store, path)] as const,
  );
  return { run, paths: new Set(paths), journals: new Map(journals) };
}

/** For a command that takes an output as it is. */
export async function existingOutput(store: Store): Promise<Output> {
  const output = await readOutput(store, await store.list(''));
  if (!output) throw new RunError(`${store.location} is not a wavemill output: it has no ${RUN_PATH}`);
  return output;
}

export const countsOf = (records: PartRecord[]): Counts => sumCounts(records.map(({ counts }) => counts));

export const isJournalPath = (path: string): boolean =>
  path.startsWith(`${RECORDS_FOLDER}/`) && isPartPath(path.slice('wavemill/'.length));

/** The records of the present inputs, or of those given, in row order, by the input's number. */
export function recordsByInput(
  { run, journals }: Output,
  numbers = run.inputs.map(({ number }) => number),
): Map<number, PartRecord[]> {
  const byInput = new Map(numbers.map((number) => [number, [] as PartRecord[]]));
  for (const { records } of journals.values()) {
    for (const record of records) byInput.get(record.input.number)?.push(record);
  }
  for (const records of byInput.values()) records.sort((a, b) => a.firstRow - b.firstRow);
  return byInput;
}

/**
 * What is wrong with one input's records, if they leave a gap, overlap, or name a file that is gone. A per-clip output
 * can do without its lists of rejects, which the next run makes again.
 */
export function flawOf(records: PartRecord[], { run, paths }: Output): string | undefined {
  let next = 0;
  for (const record of records) {
    if (record.firstRow > next) return `the record of rows ${next} to ${record.firstRow - 1} is missing`;
    if (record.firstRow < next) return `row ${record.firstRow} is recorded twice`;
    const gone = (run.settings.clips === undefined ? filesOf(record) : record.data).find(
      ({ path }) => !paths.has(path),
    );
    if (gone) return `its part ${gone.path} is missing`;
    next += record.counts.read;
  }
  return undefined;
}
