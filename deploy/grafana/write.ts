import { writeFileSync } from 'node:fs';
import { buildDashboard } from './dashboard.js';

writeFileSync('deploy/grafana/dashboards/wavemill.json', `${JSON.stringify(buildDashboard(), null, 1)}\n`);
