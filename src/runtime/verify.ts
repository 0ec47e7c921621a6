import pLimit from 'p-limit';
import { type Counts, sumCounts } from '../core/counts.js';
import { messageOf, RunError } from '../core/errors.js';
import type { TableFormat } from '../core/sink.js';
import type { Store } from '../core/store.js';
import { CARD_PATH, isPublished } from './card.js';
import {
  filesOf,
  flawOf,
  isPartPath,
  type PartRecord,
  RUN_PATH,
  readOutput,
  readText,
  recordsByInput,
  type StoredFile,
  sha256,
} from './records.js';

export interface Verification extends Counts {
  shards: number;
  files: number;
  /** Empty if the output is whole and complete. */
  problems: string[];
}

function countProblem({ input, firstRow, counts, data, rejects }: PartRecord): string[] {
  const sum = (numbers: number[]) => numbers.reduce((a, b) => a + b, 0);
  const agree =
    counts.read === counts.written + counts.filtered + counts.rejected &&
    counts.written === sum(data.map(({ rows }) => rows)) &&
    counts.rejected === (rejects?.rows ?? 0) &&
    counts.filtered + counts.rejected === sum(Object.values(counts.reasons));
  return agree ? [] : [`${input.name}: the counts of the part at row ${firstRow} do not add up`];
}

async function fileProblem(store: Store, format: TableFormat, file: StoredFile): Promise<string[]> {
  const bytes = await store.read(file.path);
  // A missing file is reported with its input.
  if (!bytes) return [];
  if (bytes.length !== file.bytes)
    return [`${file.path}: has ${bytes.length} bytes, and was written with ${file.bytes}`];
  if ((await sha256(bytes)) !== file.sha256) return [`${file.path}: its checksum is not the one recorded`];
  try {
    const rows = 'split' in file ? await format.countRows(bytes) : bytes.filter((byte) => byte === 0x0a).length;
    return rows === file.rows ? [] : [`${file.path}: has ${rows} rows, and its record says ${file.rows}`];
  } catch (error) {
    return [`${file.path}: cannot be read (${messageOf(error)})`];
  }
}

/** Checks an output against its own records: checksums, counts, that every input is covered once, and the index. */
export async function verifyOutput(
  store: Store,
  formats: Record<string, () => Promise<TableFormat>>,
): Promise<Verification> {
  const output = await readOutput(store, await store.list(''));
  if (!output) throw new RunError(`${store.location} is not a wavemill output: it has no ${RUN_PATH}`);
  const { run, paths } = output;
  if (!Object.hasOwn(formats, run.settings.format)) {
    throw new RunError(`${store.location} holds ${run.settings.format} files, which need a newer wavemill`);
  }
  const format = await formats[run.settings.format]!();
  const byInput = recordsByInput(output);
  const records = [...byInput.values()].flat();
  const files = records.flatMap(filesOf);
  const known = new Set(files.map(({ path }) => path));

  const problems = [
    ...run.inputs.flatMap(({ number, name }) => {
      const own = byInput.get(number)!;
      const rows = sumCounts(own.map(({ counts }) => counts)).read;
      const problem = flawOf(own, paths) ?? (own.at(-1)?.last ? undefined : `unfinished, after ${rows} rows`);
      return problem ? [`${name}: ${problem}`] : [];
    }),
    ...records.flatMap(countProblem),
    ...(await pLimit(4).map(files, (file) => fileProblem(store, format, file))).flat(),
    ...[...paths].filter((path) => isPartPath(path) && !known.has(path)).map((path) => `${path}: has no record`),
  ];
  if (!isPublished(await readText(store, CARD_PATH))) {
    problems.push(`${CARD_PATH}: the dataset is not published as complete; run its pipeline again`);
  } else {
    for (const [path, text] of Object.entries(format.index(records.flatMap(({ data }) => data)))) {
      if ((await readText(store, path)) !== text)
        problems.push(`${path}: does not match the records; run the pipeline again`);
    }
  }
  return {
    ...sumCounts(records.map(({ counts }) => counts)),
    shards: run.inputs.length,
    files: files.length,
    problems,
  };
}
