import assert from 'node:assert/strict';
import { renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { z } from 'zod';
import { plainContext } from '../../src/cli/common/output.js';
import { messageOf } from '../../src/core/errors.js';
import type { Store } from '../../src/core/store.js';
import { safeName } from '../../src/io/names.js';
import { folderStore } from '../../src/io/stores/folder.js';
import { withSink } from '../../src/pipeline/arrange.js';
import { parsePipeline } from '../../src/pipeline/load.js';
import { Metrics } from '../../src/runtime/metrics/metrics.js';
import { verifyOutput } from '../../src/runtime/output/verify.js';
import { type RunOptions, runPlan } from '../../src/runtime/run.js';
import { defineClipSink, perClipOptions } from '../../src/sinks/per-clip/define.js';
import { wavOf } from '../support/corpus.js';
import { tempFolder } from '../support/files.js';
import { filesIn, writeFiles } from '../support/output.js';
import { tarOf } from '../support/shards.js';

/** Writes `<id>.txt` with a clip's text and size, and lists all stems in `all`. */
const notes = defineClipSink({
  name: 'notes',
  description: 'A test sink',
  options: z.strictObject({ ...perClipOptions, sign: z.string() }),
  needs: () => ['id'],
  format: ({ sign }) => ({
    name: 'notes',
    settings: { sign },
    stem: ({ id }) => safeName(id.split('/').at(-1)!),
    write({ text, encoded }, stem) {
      made.push(stem);
      return {
        files: [{ path: `${stem}.txt`, bytes: Buffer.from(`${text}${sign}${encoded!.length - 44}`) }],
        entry: null,
      };
    },
    async publish({ clips, write }) {
      const stems: string[] = [];
      for await (const { stem } of clips()) stems.push(stem);
      await write('all', stems.sort().join());
    },
  }),
});
const made: string[] = [];
const audio = (bytes: number) => wavOf(new Int16Array(bytes / 2));
const recordings = (clips: Record<string, number>, folder = tempFolder()) =>
  writeFiles(
    folder,
    Object.entries(clips).flatMap(([name, bytes]) => [
      [`${name}.wav`, audio(bytes)] as [string, Buffer],
      [`${name}.txt`, name] as [string, string],
    ]),
  );

/** The sink, killed once it has removed or added so many files. */
const killedAfter = (steps: number): typeof notes => ({
  ...notes,
  async open(...args) {
    const sink = await notes.open(...args);
    const commit: Store['commit'] = async (change) => {
      const remove = change.remove.slice(0, steps);
      await sink.store.commit({ ...change, remove, add: change.add.slice(0, steps - remove.length) });
      steps -= change.remove.length + change.add.length;
      if (steps < 0) throw new Error('killed');
    };
    return { ...sink, store: { ...sink.store, commit } };
  },
});

async function run(source: object, path: string, variant: Variant = {}) {
  const { sign = ':', overwrite = false, steps = Infinity, ...options } = variant;
  const pipeline = { source, stages: [{ filter: { dropBlankText: true } }], sink: { arrow: { path } } };
  const flow = await parsePipeline(JSON.stringify({ ...pipeline, rejects: { maxRate: 1 } }), 'test.yaml');
  const plan = withSink(flow, {
    spec: killedAfter(steps),
    options: { path, overwrite, sign },
    locate: (error: unknown) => error,
  } as never);
  made.length = 0;
  const summary = await runPlan(plan, { ...options, metrics: new Metrics() });
  return { ...summary, made: made.toSorted(), message: summary.error ? messageOf(summary.error) : '' };
}
type Variant = RunOptions & { sign?: string; overwrite?: boolean; steps?: number };

/** Asserts that the output is sound and lists exactly its files, and returns their contents. */
async function contents(path: string): Promise<string[]> {
  assert.deepEqual((await verifyOutput(folderStore(path, plainContext), {})).problems, []);
  const files = filesIn(path);
  const own = [...files.keys()].filter((name) => name.endsWith('.txt'));
  assert.equal(
    String(files.get('all')),
    own
      .map((name) => name.slice(0, -4))
      .sort()
      .join(),
  );
  return own.map((name) => String(files.get(name))).sort();
}

test('a rerun makes only the clips that are new, edited or missing', async () => {
  const [input, output] = [recordings({ a: 10, b: 20, c: 30, d: 40 }), tempFolder()];
  const source = { folder: { path: input } };
  assert.deepEqual((await run(source, output)).made, ['a', 'b', 'c', 'd']);
  assert.deepEqual((await run(source, output)).made, []);
  const written = statSync(join(output, 'a.txt')).mtimeMs;

  recordings({ b: 22, e: 50 }, input);
  rmSync(join(output, 'c.txt'));
  writeFileSync(join(input, 'd.txt'), ' ');
  const second = await run(source, output);
  assert.deepEqual([second.made, second.read, second.written], [['b', 'c', 'e'], 5, 4]);
  assert.deepEqual(await contents(output), ['a:10', 'b:22', 'c:30', 'e:50']);
  assert.equal(statSync(join(output, 'a.txt')).mtimeMs, written);
});

test('clips of an earlier input stay, and keep their names, until --redo', async () => {
  const output = tempFolder();
  await run({ folder: { path: recordings({ a: 10, b: 20 }) } }, output);
  const other = { folder: { path: recordings({ A: 30, c: 40 }) } };
  assert.match((await run(other, output)).made.join(), /^A-\w{8},c$/);
  assert.deepEqual(await contents(output), ['A:30', 'a:10', 'b:20', 'c:40']);
  assert.deepEqual((await run(other, output, { redo: true })).made, []);
  assert.deepEqual(await contents(output), ['A:30', 'c:40']);
});

test('a corpus that has moved is not held twice', async () => {
  const [input, moved, output] = [recordings({ a: 10, b: 20 }), join(tempFolder(), 'moved'), tempFolder()];
  await run({ folder: { path: input } }, output);
  renameSync(input, moved);
  recordings({ c: 30 }, moved);
  writeFileSync(join(moved, 'b.txt'), 'mended');
  await run({ folder: { path: moved } }, output);
  assert.deepEqual(await contents(output), ['a:10', 'c:30', 'mended:20']);
  assert.equal(String(filesIn(output).get('all')), 'a,b,c');
});

test('other settings are refused, and `overwrite` leaves nothing of the old ones', async () => {
  const output = tempFolder();
  await run({ folder: { path: recordings({ a: 10, b: 20 }) } }, output);
  const source = { folder: { path: recordings({ a: 10 }) } };
  assert.match((await run(source, output, { sign: '=' })).message, /clips.sign: was ":", is now "="/);
  await run(source, output, { sign: '=', overwrite: true });
  assert.deepEqual(await contents(output), ['a=10']);
  assert.deepEqual((await run(source, output, { sign: '=', overwrite: true })).made, ['a']);
});

test('killed at any step, `overwrite` leaves nothing broken that is called complete, and goes on', async () => {
  const [source, output] = [{ folder: { path: recordings({ a: 10 }) } }, tempFolder()];
  await run(source, output);
  for (let steps = 0; (await run(source, output, { overwrite: true, steps })).message === 'killed'; steps++) {
    const files = filesIn(output);
    if (JSON.parse(String(files.get('wavemill/published.json'))).complete) {
      assert.ok(files.has('a.txt') && files.has('all'), `after ${steps} steps`);
    }
    assert.equal((await run(source, output, { overwrite: true })).message, '');
    assert.deepEqual(await contents(output), ['a:10']);
  }
});

test('an unreadable input is mended without --redo, which would remove the clips of earlier inputs', async () => {
  const [input, output] = [writeFiles(tempFolder(), [['b.tar', 'no tar']]), tempFolder()];
  const source = { webdataset: { files: join(input, 'b.tar') } };
  await run({ folder: { path: recordings({ a: 10 }) } }, output);
  assert.match((await run(source, output)).message, /Run again to retry them$/);
  writeFiles(input, [['b.tar', await tarOf([{ id: 'b', text: 'b', audio: audio(20) }])]]);
  await run(source, output);
  assert.deepEqual(await contents(output), ['a:10', 'b:20']);
});

test('records that list a file outside the output do not get it removed', async () => {
  const [source, parent] = [{ folder: { path: recordings({ a: 10 }) } }, writeFiles(tempFolder(), [['keep', 'mine']])];
  const output = join(parent, 'out');
  await run(source, output);
  writeFileSync(join(output, 'wavemill/published.json'), '{"complete":true,"files":["../keep"]}');
  assert.match((await run(source, output, { overwrite: true })).message, /lists \.\.\/keep, which lies outside it/);
  assert.equal(String(filesIn(parent).get('keep')), 'mine');
});

test('files whose commit was cut short are cleared away', async () => {
  const [input, output] = [recordings({ a: 10, b: 20 }), tempFolder()];
  await run({ folder: { path: input } }, output);
  rmSync(join(output, 'wavemill/records'), { recursive: true });
  rmSync(join(input, 'b.wav'));
  rmSync(join(input, 'b.txt'));
  await run({ folder: { path: input } }, output);
  assert.deepEqual(await contents(output), ['a:10']);
});

test('tasks that give two clips one name are found out, and both clips end up stored', async () => {
  const tars = await Promise.all([10, 20].map((bytes) => tarOf([{ id: 'x', text: 'x', audio: audio(bytes) }])));
  const input = writeFiles(
    tempFolder(),
    tars.map((tar, i) => [`${i}.tar`, tar]),
  );
  const [source, output] = [{ webdataset: { files: `${input}/*.tar` } }, tempFolder()];
  const tasks = () => Promise.all([0, 1].map((index) => run(source, output, { task: { index, count: 2 } })));
  await tasks();
  // Unless one task ended before the other began, this refuses, and marks both inputs to be read again.
  await run(source, output, { finalize: true });
  await tasks();
  assert.equal((await run(source, output, { finalize: true })).status, 'complete');
  assert.deepEqual(await contents(output), ['x:10', 'x:20']);
});

test('after any edits and interruptions, the output has every present clip as it is now', async () => {
  const clips = fc.dictionary(fc.constantFrom('a', 'b', 's/a', 's/B', 't/a', 't/b'), fc.constantFrom(2, 4, 6), {
    minKeys: 1,
  });
  const steps = fc.array(fc.record({ clips, limit: fc.constantFrom(1, 2, undefined) }), { minLength: 2, maxLength: 4 });
  await fc.assert(
    fc.asyncProperty(steps, async (steps) => {
      const [input, output] = [tempFolder(), tempFolder()];
      const source = { folder: { path: input } };
      for (const { clips, limit } of steps) {
        recordings(clips, input);
        assert.equal((await run(source, output, { limit })).message, '');
      }
      await run(source, output);
      const latest = Object.entries(Object.assign({}, ...steps.map(({ clips }) => clips)));
      assert.deepEqual(await contents(output), latest.map(([name, bytes]) => `${name}:${bytes}`).sort());
    }),
    { numRuns: 12, seed: 1 },
  );
});

test('any text makes one harmless piece of a path', () => {
  fc.assert(
    fc.property(
      fc.oneof(fc.string({ unit: 'binary', size: 'large' }), fc.stringMatching(/^[./\\ a]{0,4}$/)),
      (text) => {
        const name = safeName(text);
        assert.ok(/^[^./\\\0][^/\\\0]*$/.test(name) && Buffer.byteLength(name) <= 200, name);
      },
    ),
    { seed: 1 },
  );
  assert.deepEqual(['LJ001-0001', 'a b.c', '말', '..', 'NUL', 'wavemill'].map(safeName), [
    'LJ001-0001',
    'a b.c',
    '말',
    '%2E%2E',
    '_NUL',
    '_wavemill',
  ]);
});
