// Usage: npm run bench [-- JOB… FLAG…]. Times whole commands on the same clips and cores, and prints a table per job.
// The flags are described in bench.ts.
// A job is a file in jobs/ whose default export is a `Job`.
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { resolveDevices } from '../src/models/devices/devices.js';
import { deviceName } from '../src/runtime/workers/segments.js';
import { repoPath } from '../test/support/files.js';
import { PYTHON } from '../test/support/python.js';
import { Bench, type Job } from './bench.js';

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    minutes: { type: 'string' },
    speech: { type: 'string' },
    model: { type: 'string' },
    device: { type: 'string', default: 'cpu' },
    batched: { type: 'boolean' },
  },
});
const jobs = readdirSync(new URL('jobs', import.meta.url)).flatMap((file) => /^(.*)\.js$/.exec(file)?.[1] ?? []);
const unknown = positionals.find((name) => !jobs.includes(name));
if (unknown) throw new Error(`There is no job ${unknown}. The jobs are ${jobs.join(', ')}`);
if (flags.model && positionals.length !== 1) throw new Error('--model needs exactly one job');

if (!process.env.PYTHON && !existsSync(PYTHON)) {
  execFileSync('bash', [repoPath('scripts/setup-python.sh')], { stdio: 'inherit' });
}
const bench = new Bench(flags, await resolveDevices(flags.device, console.error));
console.log(`${bench.devices.map(deviceName).join(', ')}; ${availableParallelism()} cores of ${cpus()[0]?.model}`);
try {
  for (const name of positionals.length > 0 ? positionals : jobs) {
    const job: Job = (await import(`./jobs/${name}.js`)).default;
    console.log(`\n## ${name}\n\n${await job(bench)}`);
  }
} finally {
  await bench.close();
}
