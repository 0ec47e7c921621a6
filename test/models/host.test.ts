import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { Worker } from 'node:worker_threads';
import { host } from '../../src/models/hosting/host.js';
import { tempFolder } from '../support/files.js';

const source = `export default async (setup) => {
  if (setup === 'fail') throw new Error('cannot open');
  return async (input) => {
    if (input === 'fail') throw new Error('cannot run');
    if (input === 'crash') process.stderr.write('driver fault', () => process.kill(process.pid, 'SIGKILL'));
    return input === 'crash' ? new Promise(() => {}) : [process.pid, input];
  };
}`;
const module = new URL(`data:text/javascript,${encodeURIComponent(source)}`);
const open = (setup = '') => host<string, string, [pid: number, input: string]>(module, setup);

test('answers in order, passes on errors and outlives the signals meant for its parent', async () => {
  await assert.rejects(open('fail'), /cannot open/);
  const call = await open();
  await assert.rejects(call('fail'), /cannot run/);
  const [pid] = await call('');
  process.kill(pid, 'SIGINT');
  process.kill(pid, 'SIGTERM');
  assert.deepEqual(await Promise.all([call('a'), call('b')]), [
    [pid, 'a'],
    [pid, 'b'],
  ]);
});

test('a crash is an error, then and at every later call', async () => {
  const call = await open();
  await assert.rejects(call('crash'), /process died \(killed.*driver fault/);
  await assert.rejects(call(''), /process died/);
});

test('ends with the worker that started it', { timeout: 20_000, skip: process.platform !== 'linux' }, async () => {
  const worker = new Worker(
    `const { parentPort, workerData: [host, module] } = require('node:worker_threads');
    import(host).then(({ host }) => host(new URL(module))).then((call) => call()).then(([pid]) => parentPort.postMessage(pid));
    setInterval(() => {}, 1000);`,
    { eval: true, workerData: [new URL('../../src/models/hosting/host.js', import.meta.url).href, module.href] },
  );
  const [pid] = await once(worker, 'message');
  // A process that has ended has no command line, even before it is reaped.
  const running = () => readFile(`/proc/${pid}/cmdline`, 'utf8').then(Boolean, () => false);
  assert.ok(await running());
  await worker.terminate();
  while (await running()) await setTimeout(20);
});

for (const ending of ['terminate', 'exit']) {
  test(`workers encode side by side, survive ${ending} while busy, and report to nobody`, async (t) => {
    // With its telemetry on, ONNX Runtime stores a device id in the home folder and opens connections.
    let connections = 0;
    const proxy = createServer((socket) => {
      connections++;
      socket.destroy();
    }).listen(0, '127.0.0.1');
    t.after(() => proxy.close());
    await once(proxy, 'listening');
    const url = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
    const home = tempFolder();
    const script = fileURLToPath(new URL('workers.js', import.meta.url));
    const { stdout } = await promisify(execFile)(process.execPath, [script, ending], {
      env: { HOME: home, http_proxy: url, https_proxy: url },
    });
    assert.equal(stdout, 'exact\n');
    assert.deepEqual(readdirSync(home), []);
    assert.equal(connections, 0);
  });
}
