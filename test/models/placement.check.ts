import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { withCheckpoint } from '../../src/formats/checkpoints/checkpoint.js';
import { setRuntimeEnvironment } from '../../src/models/devices/environment.js';
import { compileFor } from '../../src/models/graph/session.js';
import { gpuPlan as mimiPlan } from '../../src/models/mimi/plans.js';
import { readSnacConfig } from '../../src/models/snac/config.js';
import { openSnac } from '../../src/models/snac/encoder.js';
import { gpuPlan as snacPlan } from '../../src/models/snac/plans.js';
import { tempFolder } from '../support/files.js';
import { seededSnac } from '../support/snac.js';
import { clipOf, encoderOf, TINY, WEBGPU } from './parity.js';

test('on WebGPU, only the cast of the finished codes runs on the CPU', async (t) => {
  setRuntimeEnvironment();
  const { InferenceSession } = await import('onnxruntime-node');
  const profiles = tempFolder();
  const create = InferenceSession.create.bind(InferenceSession);
  const sessions: { endProfiling(): void }[] = [];
  t.mock.method(InferenceSession, 'create', async (model: Uint8Array, options: object) => {
    const profileFilePrefix = join(profiles, String(sessions.length));
    const session = await create(model, { ...options, enableProfiling: true, profileFilePrefix });
    sessions.push(session);
    return session;
  });

  const compile = compileFor(WEBGPU);
  const snac = seededSnac();
  const config = await readSnacConfig(join(snac, 'config.json'));
  for (const encode of [
    await encoderOf(TINY, mimiPlan(24), { compile }),
    await withCheckpoint(join(snac, 'model.safetensors'), (weights) => openSnac(config, weights, snacPlan(1), compile)),
  ]) {
    await encode([clipOf({ length: 2000 })]);
  }
  for (const session of sessions) session.endProfiling();

  const nodes: { op_name?: string; provider?: string }[] = readdirSync(profiles)
    .flatMap((file) => JSON.parse(readFileSync(join(profiles, file), 'utf8')))
    .map(({ args }) => args ?? {});
  const on = (provider: string) => new Set(nodes.flatMap((node) => (node.provider === provider ? node.op_name : [])));
  assert.deepEqual(on('CPUExecutionProvider'), new Set(['Cast']));
  for (const op of ['Conv', 'Gemm', 'Softmax', 'Sin', 'ArgMax']) assert.ok(on('WebGpuExecutionProvider').has(op), op);
});
