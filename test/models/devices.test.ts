import assert from 'node:assert/strict';
import { test } from 'node:test';
import { RunError, UsageError } from '../../src/core/errors.js';
import { chooseDevices, parseDeviceRequest, resolveDevices } from '../../src/models/devices.js';
import { tempFolder } from '../support/files.js';
import { CPU } from './parity.js';

// Hides any real GPU from the probes.
process.env.CUDA_VISIBLE_DEVICES = '';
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
    ['cuda', /npm rebuild onnxruntime-node/],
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
