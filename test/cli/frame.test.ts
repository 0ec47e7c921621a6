import assert from 'node:assert/strict';
import { test } from 'node:test';
import { progressFrame, progressLine } from '../../src/cli/common/frame.js';

const snapshot = {
  counts: { read: 12_500, written: 12_490, filtered: 0, rejected: 10, audioSeconds: 90_000, reasons: {} },
  shards: { total: 8, done: 3, failed: 0 },
  timesRealTime: 1234.4,
  fraction: 0.499,
  secondsLeft: 150,
};
const load = {
  seconds: 30,
  stages: [
    { stage: 'source', place: '4 readers', busy: 0.25, starved: 0, blocked: 0.75 },
    { stage: 'mimi', place: 'cuda:0,1', busy: 1, starved: 0, blocked: 0 },
  ],
  bottleneck: { stage: 'mimi', busy: 1, advice: 'Add more GPUs' },
};

test('the display has the pace, each stage and the bottleneck', () => {
  assert.deepEqual(progressFrame(snapshot, load, 79, 23), [
    '██████████░░░░░░░░░░ 49%  25.0 h of audio  1,234x real time  2.5 min left',
    '3/8 shards  12,490 written  10 rejected',
    '',
    '                     busy  starved  blocked',
    'source  ███░░░░░░░░░  25%       0%      75%  4 readers',
    'mimi    ████████████ 100%       0%       0%  cuda:0,1',
    '',
    'Bottleneck: mimi. Add more GPUs',
  ]);
  assert.match(progressLine(snapshot, load), /^49%, 3\/8 shards, .* 2.5 min left\. Bottleneck: mimi/);
});

test('it fits any terminal, and keeps the bottleneck where the stages have no room', () => {
  for (let width = 1; width < 100; width++) {
    for (let height = 1; height < 20; height++) {
      const lines = progressFrame(snapshot, load, width, height);
      assert.ok(lines.length <= height && lines.every((line) => line.length <= width));
      if (width >= 40 && height >= 5) assert.match(lines.join(' '), /49%.*left.*Bottleneck: mimi.*GPUs/);
    }
  }
});
