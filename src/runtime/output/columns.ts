import type { Clip } from '../../core/clip.js';
import { OptionError, ShardError } from '../../core/errors.js';
import type { ColumnType, DataType, Layout } from '../../core/layout.js';
import type { Column, FieldType, SinkOptions } from '../../core/sink.js';
import type { Source } from '../../core/source.js';
import { suggest } from '../../core/suggest.js';

/** An output column. A metadata field has no `type` until it is declared or has been seen. */
export interface ColumnPlan {
  name: string;
  from: 'clip' | 'stage' | 'metadata';
  type?: ColumnType;
}

const scalar = (dtype: DataType): ColumnType => ({ dtype, rank: 0 });
const FIELD_TYPES: Record<FieldType, DataType> = { string: 'string', int: 'int64', float: 'float64', bool: 'bool' };
const DEFAULTS = ['id', 'shard', 'text', 'speaker', 'duration'];
const PROBED_ROWS = 200;

function clipColumns({ audio }: Layout): Record<string, ColumnType> {
  const string = scalar('string');
  return {
    id: string,
    shard: string,
    text: string,
    speaker: string,
    duration: scalar('float64'),
    ...(audio === 'decoded'
      ? { audio: { dtype: 'float32', rank: 1 }, sampling_rate: scalar('int32') }
      : { audio: scalar('binary') }),
  };
}

function defaultColumns(layout: Layout): string[] {
  const added = Object.keys(layout.columns).filter((name) => !layout.columns[name]!.intermediate);
  return [...DEFAULTS, ...(added.length === 0 && layout.audio === 'decoded' ? ['audio', 'sampling_rate'] : added)];
}

/** Works out where each of a sink's columns comes from. */
export function planColumns(layout: Layout, chosen: SinkOptions['columns']): ColumnPlan[] {
  const own = clipColumns(layout);
  const columns = (chosen ?? [...new Set(defaultColumns(layout))]).flatMap((choice): ColumnPlan[] => {
    if (typeof choice !== 'string') {
      return Object.entries(choice).map(([name, type]) => ({
        name,
        from: 'metadata',
        type: scalar(FIELD_TYPES[type]),
      }));
    }
    if (Object.hasOwn(layout.columns, choice)) return [{ name: choice, from: 'stage', type: layout.columns[choice] }];
    return [
      Object.hasOwn(own, choice)
        ? { name: choice, from: 'clip', type: own[choice] }
        : { name: choice, from: 'metadata' },
    ];
  });
  const twice = columns.find(({ name }, i) => columns.findIndex((other) => other.name === name) < i);
  if (twice) throw new OptionError(`names \`${twice.name}\` twice`, ['columns']);
  return columns;
}

async function firstMetadata(source: Source, signal: AbortSignal): Promise<Clip['meta'][]> {
  const rows: Clip['meta'][] = [];
  let seen = 0;
  let failure: unknown;
  for (const index of source.shards.slice(0, 8).keys()) {
    try {
      for await (const entry of source.read(index, undefined, signal)) {
        if ('clip' in entry) rows.push(entry.clip.meta);
        if (++seen >= PROBED_ROWS) return rows;
      }
    } catch (error) {
      if (!(error instanceof ShardError)) throw error;
      failure ??= error;
    }
  }
  if (rows.length === 0 && failure) throw failure;
  return rows;
}

/** JSON does not tell 3 from 3.0, so numbers are floats; anything mixed is text, which can hold every value. */
function commonType(values: unknown[]): DataType {
  const kinds = new Set(values.map((value) => typeof value));
  if (kinds.size === 1 && kinds.has('boolean')) return 'bool';
  if (kinds.size === 1 && kinds.has('bigint')) return 'int64';
  return kinds.size === 1 && kinds.has('number') ? 'float64' : 'string';
}

/** Gives every column a type, from the input's first rows where none is declared. */
export async function typeColumns(
  { columns, layout }: { columns: ColumnPlan[]; layout: Layout },
  source: Source,
  signal: AbortSignal,
): Promise<Column[]> {
  const rows = columns.every(({ type }) => type) ? [] : await firstMetadata(source, signal);
  return columns.map(({ name, type }) => {
    if (type) return { name, dtype: type.dtype, rank: type.rank };
    const values = rows.map((meta) => meta[name]).filter((value) => value !== undefined);
    if (values.length === 0 && rows.length > 0) {
      const known = Object.keys({ ...clipColumns(layout), ...layout.columns });
      throw new OptionError(
        `\`${name}\` is neither a column nor a metadata field of the first ${rows.length} rows. If later rows have ` +
          `it, declare its type, as in \`{ ${name}: string }\`. Otherwise, ${suggest(name, known)}`,
        ['columns'],
      );
    }
    return { name, ...scalar(commonType(values.filter((value) => value !== null))) };
  });
}
