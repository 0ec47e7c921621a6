import assert from 'node:assert/strict';
import { test } from 'node:test';
import { jobLimits } from '../../src/runtime/workers/resources.js';
import { tempFolder } from '../support/files.js';
import { writeFiles } from '../support/output.js';

function limits(cgroup: string, files: Record<string, string>, env = {}) {
  const entries = Object.entries(files).map(([path, text]) => [`sys/fs/cgroup/${path}`, text]);
  const all = [...entries, ['proc/self/cgroup', cgroup]].map(
    ([path, text]) => [path!, Buffer.from(`${text}\n`)] as const,
  );
  return jobLimits(writeFiles(tempFolder(), new Map(all)), env);
}

test('cgroup v2: the lowest limit on the way to the top holds', () => {
  const files = {
    'slurm/cpu.max': '1600000 100000',
    'slurm/job/cpu.max': '350000 100000',
    'slurm/job/memory.max': '4096',
    'slurm/job/step/cpu.max': 'max 100000',
    'slurm/job/step/memory.max': 'max',
    'other/cpu.max': '100000 100000',
  };
  assert.deepEqual(limits('0::/slurm/job/step', files), { cpus: 4, memoryBytes: 4096 });
  assert.equal(limits('0::/', { 'cpu.max': '20000 100000' }).cpus, 1);
});

test("cgroup v1, in a container that is shown the host's path", () => {
  const cgroup = '5:memory:/docker/abc\n4:cpu,cpuacct:/docker/abc\n3:cpuset:/docker/abc\n0::/';
  const files = { 'cpu,cpuacct/cpu.cfs_period_us': '100000', 'memory/memory.limit_in_bytes': '8192' };
  const quota = (text: string) => limits(cgroup, { ...files, 'cpu,cpuacct/cpu.cfs_quota_us': text });
  assert.deepEqual(quota('200000'), { cpus: 2, memoryBytes: 8192 });
  assert.equal(quota('-1').cpus, Infinity);
});

test("Slurm's allocation holds where nothing enforces it, and without any there is no limit", () => {
  assert.equal(limits('0::/', {}, { SLURM_CPUS_PER_TASK: '6' }).cpus, 6);
  assert.deepEqual(jobLimits(tempFolder(), {}), { cpus: Infinity, memoryBytes: Infinity });
});
