import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { buildDashboard } from '../../deploy/grafana/dashboard.js';
import { asJson } from '../../src/core/json.js';
import { repoPath } from '../support/files.js';

test('the committed dashboard is what `npm run dashboard` builds', () => {
  const committed = JSON.parse(readFileSync(repoPath('deploy/grafana/dashboards/wavemill.json'), 'utf8'));
  assert.deepEqual(committed, asJson(buildDashboard()));
});
