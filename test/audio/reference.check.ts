import assert from 'node:assert/strict';
import { it } from 'node:test';
import { messageOf } from '../../src/core/errors.js';
import { tempFolder } from '../support/files.js';
import { python } from '../support/python.js';
import { comparisons } from './reference.js';

const folder = tempFolder();
await python('test/fixtures/audio/sweep.py', [folder], { OMP_NUM_THREADS: '1' });

for (const [stage, cases] of Object.entries(comparisons(folder))) {
  it(`${stage} matches its Python reference on ${cases.length} generated inputs`, async () => {
    assert(cases.length > 0);
    const failures: string[] = [];
    for (const { name, run } of cases) await run().catch((error) => failures.push(`${name}: ${messageOf(error)}`));
    assert.deepEqual(failures, []);
  });
}
