import pLimit from 'p-limit';
import type { Counts } from '../../core/counts.js';
import { messageOf, RunError } from '../../core/errors.js';
import { sha256 } from '../../core/hash.js';
import type { TableFormat } from '../../core/sink.js';
import type { Store } from '../../core/store.js';
import { CARD_PATH, isPublished } from './card.js';
import { INDEX_FORMAT, indexOf, latestLines, PUBLISHED_PATH, readPublished } from './clip-index.js';
import {
  countsOf,
  existingOutput,
  filesOf,
  flawOf,
  inputOfPart,
  type PartRecord,
  readText,
  recordsByInput,
  type StoredFile,
} from './records.js';

export interface Verification extends Counts {
  shards: number;
  files: number;
  /** Empty if the output is whole and complete. */
  problems: string[];
}

/** The index of a per-clip output also has lines for clips that were withdrawn. */
function countProblem({ input, firstRow, counts, data, rejects }: PartRecord, perClip: boolean): string[] {
  const sum = (numbers: number[]) => numbers.reduce((a, b) => a + b, 0);
  const rows = sum(data.map(({ rows }) => rows));
  const agree =
    counts.read === counts.written + counts.filtered + counts.rejected &&
    (counts.written === rows || (perClip && counts.written < rows)) &&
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
    const rows = await ('split' in file ? format : INDEX_FORMAT).countRows(bytes);
    return rows === file.rows ? [] : [`${file.path}: has ${rows} rows, and its record says ${file.rows}`];
  } catch (error) {
    return [`${file.path}: cannot be read (${messageOf(error)})`];
  }
}

/** Checks each clip's own files, and returns how many there are. Those of a retired input may have been deleted. */
async function checkClips(store: Store, records: PartRecord[], present: Set<string>, problems: string[]) {
  let count = 0;
  for await (const [{ files }, part] of (await latestLines(store, indexOf(records)))()) {
    for (const file of files) {
      const bytes = await store.read(file.path);
      if (!bytes && present.has(part)) problems.push(`${file.path}: is missing; run the pipeline again`);
      if (bytes && (await sha256(bytes)) !== file.sha256) {
        problems.push(`${file.path}: its checksum is not the one recorded; delete it and run the pipeline again`);
      }
      if (bytes) count++;
    }
  }
  return count;
}

/** Checks an output against its own records: checksums, counts, that every input is covered once, and the index. */
export async function verifyOutput(
  store: Store,
  formats: Record<string, () => Promise<TableFormat>>,
): Promise<Verification> {
  const output = await existingOutput(store);
  const { run, paths } = output;
  const perClip = run.settings.clips !== undefined;
  if (!perClip && !Object.hasOwn(formats, run.settings.format)) {
    throw new RunError(`${store.location} holds ${run.settings.format} files, which need a newer wavemill`);
  }
  const format = perClip ? INDEX_FORMAT : await formats[run.settings.format]!();
  const byInput = recordsByInput(output);
  const records = [...byInput.values()].flat();
  const all = [...[...recordsByInput(output, run.retired ?? []).values()].flat(), ...records];
  const files = all.flatMap(filesOf);
  const known = new Set(files.map(({ path }) => path));

  const damaged = (await pLimit(4).map(files, (file) => fileProblem(store, format, file))).flat();
  const problems = [
    ...run.inputs.flatMap(({ number, name }) => {
      const own = byInput.get(number)!;
      const rows = countsOf(own).read;
      const problem = flawOf(own, output) ?? (own.at(-1)?.last ? undefined : `unfinished, after ${rows} rows`);
      return problem ? [`${name}: ${problem}`] : [];
    }),
    ...records.flatMap((record) => countProblem(record, perClip)),
    ...damaged.map((problem) => (perClip ? problem : `${problem}; delete it and run the pipeline with --redo`)),
    ...[...paths]
      .filter((path) => inputOfPart(path, run.settings) !== undefined && !known.has(path))
      .map((path) => `${path}: has no record`),
  ];
  let checked = files.length;
  if (perClip) {
    const { complete } = await readPublished(store);
    if (!complete) problems.push(`${PUBLISHED_PATH}: the output is not published as complete; run its pipeline again`);
    // A damaged index cannot be read.
    if (damaged.length === 0) checked += await checkClips(store, all, new Set(indexOf(records)), problems);
  } else if (!isPublished(await readText(store, CARD_PATH))) {
    problems.push(`${CARD_PATH}: the dataset is not published as complete; run its pipeline again`);
  } else {
    for (const [path, text] of Object.entries(format.index(records.flatMap(({ data }) => data)))) {
      if ((await readText(store, path)) !== text)
        problems.push(`${path}: does not match the records; run the pipeline again`);
    }
  }
  return {
    ...countsOf(records),
    shards: run.inputs.length,
    files: checked,
    problems,
  };
}
