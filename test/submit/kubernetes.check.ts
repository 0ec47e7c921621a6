import assert from 'node:assert/strict';
import { test } from 'node:test';
import { pipelineFile } from '../support/cli.js';
import { python } from '../support/python.js';
import { AWKWARD, KUBERNETES, SIGNED, submitTo } from './support.js';

const errorsOf = async (manifests: string): Promise<string[]> =>
  JSON.parse(await python('test/submit/validate.py', [pipelineFile(manifests), '1.29', '1.37']));

test("what kubectl is given fits the API's schema", async () => {
  const full = ['emilia-mimi', '--set', `input=${SIGNED}`, '--set', `output=${AWKWARD}`, '--volume', 'speech:/data'];
  full.push('--gpus', '2', '--memory', '32', '--parallel', '2', '--namespace', 'no', '--user', '1001:100');
  const signed = pipelineFile({ source: { shards: { files: SIGNED } }, sink: { hub: { repo: 'me/codes' } } });
  const inputs: string[] = [];
  for (const args of [full, [signed, '--env', 'HF_TOKEN', '--secret', 'mine']]) {
    const { code, stderr, calls } = await submitTo('kubectl', [...args, ...KUBERNETES], { HF_TOKEN: '12345678' });
    assert.equal(code, 0, stderr);
    inputs.push(calls()[1]!.input);
  }
  assert.deepEqual(await errorsOf(inputs.join('---\n')), []);
  // The validator does notice a wrong field.
  const misspelt = inputs[0]!.replace('restartPolicy:', 'restartPolicies:');
  assert.match((await errorsOf(misspelt)).join(), /restartPolicies/);
});
