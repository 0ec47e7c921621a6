import { describe, it } from 'node:test';
import { comparisons } from './reference.js';
import { FIXTURES } from './support.js';

for (const [stage, cases] of Object.entries(comparisons(FIXTURES))) {
  describe(`${stage} matches its Python reference`, () => {
    for (const { name, run } of cases) it(name, run);
  });
}
