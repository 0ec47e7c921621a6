import type { RejectedRow } from '../core/clip-format.js';
import type { Counts } from '../core/counts.js';
import { sha256 } from '../core/hash.js';
import { jsonLines } from '../core/json.js';
import { seeded, shuffled } from '../core/random.js';
import { FILTER_REASONS, outcomeOf, REJECT_REASONS, type Reason } from '../core/reasons.js';
import type { Store } from '../core/store.js';
import { CARD_PATH, isPublished } from '../runtime/output/card.js';
import { readPublished } from '../runtime/output/clip-index.js';
import {
  countsOf,
  existingOutput,
  type Output,
  type PartRecord,
  readText,
  recordsByInput,
  type StoredFile,
} from '../runtime/output/records.js';
import { CLIP_FILE_BYTES, clipCodeScanner } from './clip-codes.js';
import { Profile, type RowSummary } from './profile.js';
import { scanFile } from './scan.js';

const EXAMPLES = 3;
const MEANINGS: Record<string, string> = { ...FILTER_REASONS, ...REJECT_REASONS };

export interface Dropped {
  reason: string;
  outcome: 'filtered' | 'rejected';
  meaning: string;
  rows: number;
  /** Filtered rows are only counted, so they have none. */
  examples: RejectedRow[];
}

/** Everything but `rows` is exact, from the output's records. */
export interface Report extends Counts {
  location: string;
  format: string;
  complete: boolean;
  /** Each clip has files of its own, and the data files are their index. */
  perClip: boolean;
  /** It may also hold clips of inputs that have changed or gone, which are not described. */
  hasRetired: boolean;
  shards: { total: number; done: number };
  /** The data files, and how many of them `rows` describes. */
  files: { total: number; bytes: number; chosen: number };
  /** The share of those rows whose codes were read. Below 1 only where each clip has a file of codes. */
  codesShare: number;
  /** Files that are gone or not as they were written, and so were left out. */
  damaged: string[];
  /** Rows by split. The records of a per-clip output do not say. */
  splits: Record<string, number>;
  dropped: Dropped[];
  /** Busy seconds, summed over workers, tasks and attempts, in the pipeline's order. */
  stageSeconds: [stage: string, seconds: number][];
  rows: RowSummary;
}

type Read = (file: Pick<StoredFile, 'path' | 'sha256'>, optional?: boolean) => Promise<Uint8Array | undefined>;

function totals(pairs: [string, number][]): Map<string, number> {
  const sums = new Map<string, number>();
  for (const [key, value] of pairs) sums.set(key, (sums.get(key) ?? 0) + value);
  return sums;
}

function stageSeconds({ run, journals }: Output): Report['stageSeconds'] {
  const order = ['source', ...Object.keys(run.settings.stages)].map((stage): [string, number] => [stage, 0]);
  const timed = [...journals.values()].flatMap((journal) => Object.entries(journal.stageSeconds ?? {}));
  return [...totals([...order, ...timed])].filter(([stage]) => timed.some(([name]) => name === stage));
}

/** Reads only as many lists of rejects as the examples take. */
async function droppedRows(records: PartRecord[], { reasons }: Counts, read: Read): Promise<Dropped[]> {
  const dropped = Object.entries(reasons).map(([reason, rows]): Dropped => {
    return { reason, outcome: outcomeOf(reason as Reason), meaning: MEANINGS[reason] ?? '', rows, examples: [] };
  });
  const wanting = ({ outcome, examples }: Dropped) => outcome === 'rejected' && examples.length < EXAMPLES;
  for (const { rejects, counts } of records) {
    const wanted = dropped.filter((entry) => wanting(entry) && counts.reasons[entry.reason]);
    const bytes = rejects && wanted.length > 0 && (await read(rejects));
    for (const row of bytes ? jsonLines<RejectedRow>(bytes) : []) {
      wanted.find((entry) => entry.reason === row.reason && wanting(entry))?.examples.push(row);
    }
  }
  return dropped.sort((a, b) => b.rows - a.rows);
}

/** Whole files, drawn at random but the same ones every time, until they reach `bytes`. */
function draw(files: StoredFile[], bytes: number): StoredFile[] {
  let drawn = 0;
  return shuffled(files, seeded(1)).filter((file) => {
    drawn += file.bytes;
    return drawn - file.bytes < bytes;
  });
}

/** Describes an output, finished or not, holding one of its files at a time. It only reads. */
export async function gather(store: Store, sampleBytes: number): Promise<Report> {
  const output = await existingOutput(store);
  const inputs = [...recordsByInput(output).values()];
  const records = inputs.flat();
  const counts = countsOf(records);
  const data = records.flatMap(({ data }) => data);
  const { settings, retired = [] } = output.run;
  const perClip = settings.clips !== undefined;

  const damaged: string[] = [];
  const read: Read = async (file, optional = false) => {
    const bytes = await store.read(file.path);
    if (bytes && (await sha256(bytes)) === file.sha256) return bytes;
    if (bytes || !optional) damaged.push(file.path);
    return undefined;
  };
  const chosen = draw(data, sampleBytes);
  const profile = new Profile();
  const share = Math.min(1, sampleBytes / CLIP_FILE_BYTES / chosen.reduce((sum, { rows }) => sum + rows, 0));
  const scanCodes = clipCodeScanner(profile, settings.format, share, read);
  for (const file of chosen) {
    const bytes = await read(file);
    if (!bytes) continue;
    await scanFile(profile, file.path, bytes);
    await scanCodes?.(bytes);
  }

  return {
    location: store.location,
    format: settings.format,
    complete: perClip ? (await readPublished(store)).complete : isPublished(await readText(store, CARD_PATH)),
    perClip,
    hasRetired: retired.length > 0,
    ...counts,
    shards: { total: inputs.length, done: inputs.filter((own) => own.at(-1)?.last).length },
    files: { total: data.length, bytes: data.reduce((sum, { bytes }) => sum + bytes, 0), chosen: chosen.length },
    splits: perClip ? {} : Object.fromEntries(totals(data.map(({ split, rows }) => [split, rows]))),
    codesShare: scanCodes ? share : 1,
    // As for `verify`, a per-clip output can do without its lists of rejects.
    dropped: await droppedRows(records, counts, (file) => read(file, perClip)),
    damaged,
    stageSeconds: stageSeconds(output),
    rows: profile.summary(),
  };
}
