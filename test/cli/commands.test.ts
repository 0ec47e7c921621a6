import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pipelineFile, wavemill } from '../support/cli.js';
import { repoPath, tempFolder } from '../support/files.js';
import { serveHub } from '../support/hub-server.js';
import { filesIn, rowsOf } from '../support/output.js';
import { writeShard } from '../support/shards.js';

const SAMPLE = `--set=input=${repoPath('sample/speech.tar')}`;

test('check prints the plan and writes nothing', async () => {
  const cwd = tempFolder();
  const { code, stdout } = await wavemill(['check', 'emilia-mimi', SAMPLE], { cwd, env: { HF_HOME: cwd } });
  assert.equal(code, 0);
  assert.match(stdout, /resample +\{"rate":24000,.*Inputs: 1 shard.*speech.tar.*codes \(int16\[\]\[\]\)/s);
  assert.deepEqual(readdirSync(cwd), []);
});

test('check shows what a filter judges before decoding, and what after', async () => {
  const source = { webdataset: { files: repoPath('sample/speech.tar') } };
  const stages = [{ filter: { duration: { max: 9 } } }, 'decode'];
  const { stdout } = await wavemill(['check', pipelineFile({ source, stages, sink: { arrow: { path: 'out' } } })]);
  assert.match(stdout, /filter .*"declaredDuration":\{"max":9\}\}\n +decode .*\n +filter_2 .*"duration":\{"max":9\}\}/);
});

const FAILURES: [args: string[], code: number, message: RegExp][] = [
  [['run'], 2, /missing required argument/],
  [['rnu', 'x'], 2, /Did you mean run/],
  [['run', 'absent.yaml'], 2, /absent.yaml: no such file/],
  [['run', 'emilia-mimi', '--limit=0'], 2, /whole number above 0/],
  [['run', 'emilia-mimi', SAMPLE, '--device=tpu'], 2, /tpu/],
  [['run', 'emilia-mimi', '--set=codebooks=99'], 2, /emilia-mimi.yaml:\d+:\d+: .*codebooks: must be at most 32/],
  [['run', 'emilia-mimi', '--set=input=none/*.tar'], 1, /none\/\*.tar/],
  [['run', 'emilia-mimi', SAMPLE, '--set=model=./none'], 1, /none/],
  [['verify', '.'], 1, /not a wavemill output/],
];

for (const [args, expected, message] of FAILURES) {
  test(`${args.filter((arg) => arg !== SAMPLE).join(' ')} exits ${expected}, says why and leaves nothing`, async () => {
    const cwd = tempFolder();
    const { code, stdout, stderr } = await wavemill(args, { cwd });
    assert.match(stderr, message);
    assert.doesNotMatch(stderr, /unexpected error/);
    assert.deepEqual([code, stdout, readdirSync(cwd)], [expected, '', []]);
  });
}

test("a dataset's text cannot drive the terminal", async () => {
  const files = await writeShard(join(tempFolder(), 'a.tar'), [{ id: '\x1b[2Jid', text: 'a' }]);
  const file = pipelineFile({ source: { webdataset: { files } }, sink: { arrow: { path: tempFolder() } } });
  const { stderr } = await wavemill(['run', file]);
  assert.ok(stderr.includes('\ufffd[2Jid') && !stderr.includes('\x1b'), stderr);
});

test('without the checkpoint, the demo says so and computes log-mel features', async (t) => {
  const hub = await serveHub();
  t.after(() => hub.close());
  const cwd = tempFolder();
  const { code, stdout, stderr } = await wavemill(['demo'], { cwd, env: hub.env });
  assert.equal(code, 0, stderr);
  assert.match(stderr, /kyutai\/mimi.*log-mel features instead of codes/s);
  assert.doesNotMatch(stdout, /codes/);
  for (const folder of ['out/demo/mel-webdataset', 'out/demo/mel-parquet']) {
    assert.ok(stdout.includes(`load_dataset("${folder}"`));
    assert.deepEqual(
      rowsOf(filesIn(join(cwd, folder))).map(({ mel }) => mel[0].length),
      new Array(12).fill(80),
    );
  }
});

test('--each runs several datasets, each to its own output, and one that fails does not stop the next', async () => {
  const [file, out] = [
    pipelineFile(
      'vars: { input: , output: }\nsource: { shards: { files: "${input}" } }\nsink: { arrow: { path: "${output}" } }',
    ),
    tempFolder(),
  ];
  const each = (input: string, output: string) => `--each=input=${repoPath(`sample/${input}`)},output=${out}/${output}`;
  const { code, stdout } = await wavemill([
    'run',
    file,
    '--json',
    each('none.tar', 'a'),
    each('*.tar', 'b,c'),
    each('*.parquet', 'd'),
  ]);
  const { written, runs } = JSON.parse(stdout);
  const rows = ['b,c', 'd'].map((name) => rowsOf(filesIn(`${out}/${name}`)).length);
  assert.deepEqual([code, written], [1, rows[0]! + rows[1]!]);
  assert.deepEqual(
    runs.map(({ status }: { status: string }) => status),
    ['failed', 'complete', 'complete'],
  );
  assert.equal((await wavemill(['run', file, each('*.tar', 'e'), each('*.parquet', 'e')])).code, 2);
});
