import assert from 'node:assert/strict';
import { chmodSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { type CudaState, explainCuda } from '../../src/doctor/cuda.js';
import type { Finding } from '../../src/doctor/finding.js';
import { checkHub } from '../../src/doctor/hub.js';
import { isLoadable, locate } from '../../src/doctor/libraries.js';
import { wavemill } from '../support/cli.js';
import { serveFiles } from '../support/file-server.js';
import { tempFolder } from '../support/files.js';
import { serveHub, TOKENS } from '../support/hub-server.js';
import { writeFiles } from '../support/output.js';

const hub = await serveHub();
after(() => hub.close());
const linuxOnly = { skip: process.platform !== 'linux' || process.arch !== 'x64' };
const none = join(tempFolder(), 'none.json');
const env = { ...hub.env, CUDA_VISIBLE_DEVICES: '', VK_ICD_FILENAMES: none, VK_DRIVER_FILES: none };
const told = ({ detail, remedy }: Finding) => [detail, ...remedy].join('\n');

test('says what works, and how to mend the rest', linuxOnly, async () => {
  const { code, stdout, stderr } = await wavemill(['doctor'], { env: { ...env, PATH: tempFolder() } });
  assert.equal(code, 0, stderr);
  assert.match(stdout, /^cpu +ok/);
  assert.match(stdout, /^cuda +NO/m);
  assert.match(stdout, /^webgpu +NO .*Vulkan.*VK_ICD_FILENAMES is set/ms);
  assert.match(stdout, /^ffmpeg +NO +not on PATH.*apt install ffmpeg/ms);
  assert.match(stdout, /^hub +ok +logged in .* as tester, with the token in HF_TOKEN$/m);
  assert.match(stdout, /--device auto takes cpu/);
  assert.ok(!(stdout + stderr).includes(TOKENS.write));
});

test('--json lists the findings, and tells a broken ffmpeg from an absent one', linuxOnly, async () => {
  const PATH = writeFiles(tempFolder(), [['ffmpeg', '#!/bin/sh\necho libavcodec.so.59 is gone >&2; exit 127']]);
  chmodSync(join(PATH, 'ffmpeg'), 0o755);
  const { findings } = JSON.parse((await wavemill(['doctor', '--json'], { env: { ...env, PATH } })).stdout);
  assert.deepEqual(
    findings.map(({ name, ok }: Finding) => `${name} ${ok}`),
    ['cpu true', 'cuda false', 'webgpu false', 'ffmpeg false', 'hub true'],
  );
  assert.equal(findings[3].detail, 'does not start: libavcodec.so.59 is gone');
});

test('tells the ways in which a Hub login fails apart, and never shows the token', async (t) => {
  const portal = await serveFiles({ 'api/whoami-v2': Buffer.from('<html>Log in to the wifi') });
  t.after(() => portal.close());
  const down = await serveHub();
  down.fail({ kind: 'error', times: Infinity });
  t.after(() => down.close());
  const stored = join(tempFolder(), 'token');
  writeFileSync(stored, `${TOKENS.read}\n`);
  const context = { signal: new AbortController().signal, log: assert.fail, retried: assert.fail };
  const cases: [NodeJS.ProcessEnv, boolean, RegExp][] = [
    [{ HF_TOKEN: '', HF_TOKEN_PATH: stored }, true, /as tester, with the token that `hf auth login` stored/],
    [{ HF_TOKEN: '' }, false, /not logged in.*\n.*hf auth login/],
    [{ HF_TOKEN: 'hf_standInRevoked' }, false, /refuses the token in HF_TOKEN\n.*settings\/tokens/],
    [{ HF_TOKEN: 'hf_standIn Pasted' }, false, /holds a space/],
    [{ HF_ENDPOINT: portal.url }, false, /does not answer like the Hub/],
    [{ HF_ENDPOINT: `${portal.url}/mirror` }, false, /answered 404/],
    [{ HF_ENDPOINT: down.url }, false, /cannot reach .*503/],
    [{ HF_HUB_OFFLINE: '1' }, false, /unset HF_HUB_OFFLINE/],
  ];
  for (const [change, ok, message] of cases) {
    Object.assign(process.env, hub.env, { HF_TOKEN_PATH: none }, change);
    const finding = await checkHub(context);
    assert.match(told(finding), message);
    assert.equal(finding.ok, ok);
    assert.doesNotMatch(told(finding), /standIn/);
  }
});

test('names each obstacle to CUDA with its remedy', () => {
  const ready: CudaState = { gpu: true, visible: '0', driver: true, missing: [], elsewhere: new Map(), failure: 'X' };
  const elsewhere = new Map([['libcudnn.so.9', '/my env/lib']]);
  const cases: [Partial<CudaState>, RegExp][] = [
    [{ gpu: false, installer: '/a b/install.js' }, /no NVIDIA GPU.*; .*not installed.*node '\/a b\/install.js'$/s],
    [{ driver: false }, /libcuda.so.1 is missing/],
    [{ visible: '-1' }, /unset CUDA_VISIBLE_DEVICES/],
    [{ missing: ['libcublasLt.so.13'] }, /of CUDA 13 .*nvidia-cudnn-cu13/s],
    [{ missing: ['libcudart.so.12'] }, /of CUDA 12 .*nvidia-cudnn-cu12/s],
    [{ missing: ['libcudnn.so.9'], elsewhere }, /export LD_LIBRARY_PATH='\/my env\/lib'\S+$/],
    [{ failure: 'CUDA driver version is insufficient for CUDA runtime version' }, /Update NVIDIA's driver/],
    [{ failure: 'out of memory' }, /^out of memory\n`nvidia-smi`/],
  ];
  for (const [state, message] of cases) assert.match(told(explainCuda({ ...ready, ...state })), message);
});

test("finds libraries on the loader's path, and in a Python environment", linuxOnly, async () => {
  assert.deepEqual([isLoadable('libm.so.6'), isLoadable('libnowhere.so.1')], [true, false]);
  const folder = 'lib/python3.12/site-packages/nvidia/cudnn/lib';
  process.env.VIRTUAL_ENV = writeFiles(join(tempFolder(), 'env (1)'), [[`${folder}/libcudnn.so.9`, '']]);
  const found = await locate(['libcudnn.so.9', 'libnowhere.so.1']);
  assert.deepEqual([...found], [['libcudnn.so.9', join(process.env.VIRTUAL_ENV, folder)]]);
});
