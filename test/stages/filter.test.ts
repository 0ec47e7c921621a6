import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { RATE, wavOf } from '../support/corpus.js';
import { tempFolder } from '../support/files.js';
import { filesIn, rowsOf } from '../support/output.js';
import { runHere } from '../support/run.js';
import { type Row, writeShard } from '../support/shards.js';

const lasting = (seconds: number) => wavOf(new Int16Array(seconds * RATE));
const broken = Buffer.from('not audio');

async function filtered(rows: Partial<Row>[], stages: object[]) {
  const folder = tempFolder();
  const full = rows.map((row, i) => ({ id: String(i), text: 'text', audio: lasting(1), ...row }));
  const files = await writeShard(join(folder, 'a.tar'), full);
  const path = join(folder, 'out');
  const { reasons } = await runHere({
    source: { webdataset: { files } },
    stages,
    sink: { arrow: { path, columns: ['id'] } },
  });
  return { kept: rowsOf(filesIn(path)).map(({ id }) => Number(id)), reasons };
}

test('blank text is filtered without being decoded, wherever the filter stands', async () => {
  const rows = [{}, { text: '', audio: broken }, { text: ' \n\u3000', audio: broken }, { text: null }, { text: ' a' }];
  const result = await filtered(rows, [{ decode: {} }, { filter: { dropBlankText: true } }]);
  assert.deepEqual(result, { kept: [0, 4], reasons: { blank_text: 3 } });
});

test('a declared duration is judged before decoding, and the true one after', async () => {
  const rows = [
    { duration: 9, audio: broken },
    { audio: lasting(4) },
    { audio: lasting(3) },
    { duration: 2, audio: lasting(0.5) },
    { duration: 1 },
  ];
  const result = await filtered(rows, [{ filter: { duration: { min: 1, max: 3 } } }, { decode: {} }]);
  assert.deepEqual(result, { kept: [2, 4], reasons: { duration: 3 } });
});

test('conditions on metadata take numbers in any form, and never pass a missing value', async () => {
  const rows = [{ q: 3 }, { q: '3.5' }, { q: 2.9 }, { q: null }, {}, { q: '' }, { q: 'n/a' }, { q: 0 }];
  const kept = async (q: unknown) => (await filtered(rows, [{ filter: { where: { q } } }])).kept;
  assert.deepEqual(await kept({ min: 3 }), [0, 1]);
  assert.deepEqual(await kept({ max: 3 }), [0, 2, 7]);
  assert.deepEqual(await kept([3.5, 'n/a', 0]), [1, 6, 7]);
  assert.deepEqual(await kept({ not: [3, 0] }), [1, 2, 3, 4, 5, 6]);
});
