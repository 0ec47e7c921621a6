// Runs the compiled tests. Node 20's runner takes no globs, so the files are listed here.
// `node scripts/test.js audio` runs those whose path contains "audio"; `--reference` runs the checks that need Python.
import { spawnSync } from 'node:child_process';
import { parseArgs } from 'node:util';
import { globSync } from 'tinyglobby';

const { values, positionals } = parseArgs({ options: { reference: { type: 'boolean' } }, allowPositionals: true });
const files = globSync(`dist/test/**/*.${values.reference ? 'check' : 'test'}.js`)
  .filter((file) => positionals.length === 0 || positionals.some((word) => file.includes(word)))
  .sort();
if (files.length === 0) throw new Error('no test file matches');

const { status } = spawnSync(process.execPath, ['--test', '--test-reporter=spec', '--test-concurrency=2', ...files], {
  stdio: 'inherit',
  env: { ...process.env, ORT_DISABLE_TELEMETRY: '1' },
});
process.exitCode = status ?? 1;
