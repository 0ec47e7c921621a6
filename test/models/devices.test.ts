import assert from 'node:assert/strict';
import { test } from 'node:test';
import { RunError, UsageError } from '../../src/core/errors.js';
import { chooseDevices, parseDeviceRequest, probeCuda, resolveDevices } from '../../src/models/devices/devices.js';
import { tempFolder } from '../support/files.js';
import { CPU } from './parity.js';

// Hides any real GPU from the probes.
process.env.CUDA_VISIBLE_DEVICES = '999';
process.env.VK_ICD_FILENAMES = process.env.VK_DRIVER_FILES = `${tempFolder()}/none.json`;
const linuxOnly = { skip: process.platform !== 'linux' };

test('reads a device request', () => {
  assert.deepEqual(parseDeviceRequest('auto'), { provider: 'auto' });
  assert.deepEqual(parseDeviceRequest('cuda:2,0'), { provider: 'cuda', indices: [2, 0] });
  for (const request of ['', 'gpu', 'cuda:', 'cuda:-1', 'cuda:0,', 'cuda:1,1', 'cpu:0', 'webgpu:1', 'cuda:0\n']) {
    assert.throws(() => parseDeviceRequest(request), UsageError, request);
  }
});

test('turns telemetry and TF32 off', async () => {
  process.env.ORT_DISABLE_TELEMETRY = '0';
  assert.deepEqual(await resolveDevices('cpu'), [CPU]);
  assert.deepEqual([process.env.ORT_DISABLE_TELEMETRY, process.env.NVIDIA_TF32_OVERRIDE], ['1', '0']);
});

test('a device that cannot be had is an error with a remedy', linuxOnly, async () => {
  for (const [request, remedy] of [
    ['cuda', /CUDA provider.*wavemill doctor/],
    ['cuda:3', /GPU 3.*nvidia-smi/],
    ['webgpu', /Vulkan driver/],
  ] as const) {
    await assert.rejects(resolveDevices(request), (error) => {
      assert.ok(error instanceof RunError && !(error instanceof UsageError));
      assert.match(error.message, remedy);
      return true;
    });
  }
});

test('auto says why it passes over a GPU, and nothing where there is none', linuxOnly, async () => {
  const logs: string[] = [];
  assert.deepEqual(await chooseDevices([], (line) => logs.push(line)), [CPU]);
  assert.equal(logs.length, 0);
  assert.deepEqual(await chooseDevices(['/dev/nvidia0'], (line) => logs.push(line)), [CPU]);
  assert.deepEqual(
    logs.map((line) => line.split(':')[0]),
    ['not using CUDA', 'not using WebGPU'],
  );
});

test('auto takes no GPU that CUDA_VISIBLE_DEVICES hides, not even through WebGPU', linuxOnly, async (t) => {
  t.after(() => Object.assign(process.env, { CUDA_VISIBLE_DEVICES: '999' }));
  for (const [visible, triesCuda] of [
    ['', false],
    ['-1,0', false],
    ['999', true],
  ] as const) {
    process.env.CUDA_VISIBLE_DEVICES = visible;
    const logs: string[] = [];
    assert.deepEqual(await chooseDevices(['/dev/nvidia0', '/dev/nvidia1'], (line) => logs.push(line)), [CPU]);
    assert.equal(logs.length, triesCuda ? 2 : 1);
    assert.match(logs.at(-1)!, /not using WebGPU.*CUDA_VISIBLE_DEVICES hides/);
  }
});

test('a broken GPU hides none of those after it', async () => {
  const logs: string[] = [];
  const works = (index: number) => [0, 2, 4].includes(index);
  const found = await probeCuda(
    5,
    (line) => logs.push(line),
    async (_, named = [0, 1, 2, 3, 4]) => {
      const end = named.findIndex((index) => !works(index));
      return end < 0 ? { indices: named } : { indices: named.slice(0, end), failure: 'ECC error' };
    },
  );
  assert.deepEqual(found.indices, [0, 2, 4]);
  assert.deepEqual(logs, ['not using cuda:1: ECC error', 'not using cuda:3: ECC error']);
});
