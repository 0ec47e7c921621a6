import { ShardError } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';
import type { Entry } from '../../core/source.js';
import type { ParquetReader } from '../../formats/parquet-read.js';
import {
  clipOf,
  givenNames,
  idOf,
  listNames,
  namesFor,
  ROLES,
  type Row,
  type Selection,
  type Verdict,
} from '../common/fields.js';
import { lookUp, pathsOf } from '../common/look-up.js';

const MiB = 2 ** 20;

/** The columns to fetch. Throws if the file lacks one that the user named. */
function columnsFor(file: ParquetReader, shard: string, selection: Selection): string[] {
  const { fields, meta } = selection;
  const find = (name: string) => pathsOf(name).flatMap((path) => file.columnsAt(path));
  const missing = givenNames(selection).filter((name) => find(name).length === 0);
  if (missing.length > 0) {
    throw new ShardError(
      `${shard} has no column ${missing.join(' or ')}. Its columns are: ${listNames(file.columns)}. ` +
        'Use one of these in the pipeline file',
    );
  }
  const audio = audioPaths(selection).filter((path) => file.columns.includes(path));
  const others = [...ROLES.flatMap((role) => (role === 'audio' ? [] : namesFor(role, fields))), ...meta];
  return [...new Set([...audio, ...others.flatMap(find)])];
}

const audioPaths = ({ fields }: Selection): string[] =>
  namesFor('audio', fields).flatMap((name) => [name, `${name}.bytes`]);

function verdictOf(row: Row, selection: Selection): Verdict {
  const verdict = clipOf(row, selection);
  const audio = audioPaths(selection)
    .map((path) => lookUp(row.values, [path]))
    .find((value) => value instanceof Uint8Array);
  if (!audio) {
    const detail =
      `no bytes under ${namesFor('audio', selection.fields).join(', ')}; the file has: ${listNames(row.names())}. ` +
      'If the audio is in another column, name it with `fields: { audio: NAME }`';
    return { id: idOf(verdict), drop: { reason: 'missing_audio', detail } };
  }
  if ('clip' in verdict) verdict.clip.encoded = audio;
  return verdict;
}

/** The entries of one parquet file in batches, from row `first` on. A cursor is the number of the next row. */
export async function* parquetEntries(
  file: ParquetReader,
  shard: string,
  selection: Selection,
  first: number,
): AsyncGenerator<Entry[], void> {
  if (file.rows === 0) return;
  const columns = columnsFor(file, shard, selection);
  const groups = file.groups(columns);
  for (const { index, rows, bytes } of groups) {
    if (bytes <= LIMITS.rowGroupBytes) continue;
    throw new ShardError(
      `${shard}: row group ${index} takes ${Math.ceil(bytes / MiB)} MiB for its ${rows} rows, and the limit is ` +
        `${LIMITS.rowGroupBytes / MiB} MiB. Write the file again with smaller groups, as in pyarrow's ` +
        `write_table(table, path, row_group_size=${Math.max(1, Math.floor((rows * 64 * MiB) / bytes))})`,
    );
  }

  for (const group of groups) {
    let index = Math.max(first, group.first);
    if (index >= group.first + group.rows) continue;
    for await (const batch of file.read(group, columns, index - group.first)) {
      yield batch.map((values) => {
        const row = { shard, key: `${shard}:${index++}`, values, names: () => file.columns };
        return { ...verdictOf(row, selection), cursor: index, offset: Math.floor((file.size * index) / file.rows) };
      });
    }
  }
}
