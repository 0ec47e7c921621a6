import { counted, formatBytes } from '../core/format.js';
import type { Column } from '../core/sink.js';
import type { Shard } from '../core/source.js';
import { loadPipeline } from '../pipeline/load.js';
import { typeColumns } from '../runtime/output/columns.js';
import { listSome } from '../runtime/output/resume.js';
import { type Configured, located } from '../runtime/plan.js';
import { plainContext, print } from './common/output.js';

export interface CheckFlags {
  set?: string[];
}

const line = (label: string, { options }: Configured<unknown>) => `  ${label.padEnd(11)} ${JSON.stringify(options)}`;

const describeColumn = ({ name, dtype, rank }: Column) => `${name} (${dtype}${'[]'.repeat(rank)})`;

function describeShards(shards: Shard[]): string {
  const bytes = shards.reduce((sum, { size }) => sum + (size ?? 0), 0);
  const listed = shards.map(({ name, size }) => `${name} (${size === null ? 'size unknown' : formatBytes(size)})`);
  return `Inputs: ${counted(shards.length, 'shard')}, ${formatBytes(bytes)}${listSome(listed)}`;
}

export async function check(file: string, flags: CheckFlags): Promise<void> {
  const plan = await loadPipeline(file, flags.set);
  const { spec, options } = plan.source;
  const source = await located(plan.source, () => spec.open(options, plan.fields, plainContext));
  try {
    const columns = await located(plan.sink, () => typeColumns(plan, source, plainContext.signal));
    print(
      [
        'Plan:',
        line(spec.name, plan.source),
        ...plan.stages.map((stage) => line(stage.label, stage)),
        line(plan.sink.spec.name, plan.sink),
        describeShards(source.shards),
        `Columns: ${columns.map(describeColumn).join(', ')}`,
        `The run fails if more than ${plan.maxRejectRate * 100}% of the rows are rejected`,
      ].join('\n'),
    );
  } finally {
    await source.close();
  }
}
