// The package as a user gets it: packed from a checkout that was never built, and installed into another project.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { cpSync, existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { promisify } from 'node:util';
import { globSync } from 'tinyglobby';
import { wavOf } from './support/corpus.js';
import { repoPath, tempFolder } from './support/files.js';
import { filesIn, rowsOf } from './support/output.js';
import { writeShard } from './support/shards.js';

/** `.ci/reference` installs the second. */
const NODES = { 'this Node': process.execPath, LTS: process.env.NODE_LTS ?? repoPath('.cache/node-lts/bin/node') };
const manifest = JSON.parse(readFileSync(repoPath('package.json'), 'utf8'));
const project = tempFolder();
const installed = join(project, 'node_modules/wavemill');

async function run(command: string, args: string[], cwd = project): Promise<string> {
  // What `npm run` passes down would bring this checkout's settings into the other project.
  const own = Object.entries(process.env).filter(([name]) => !/^npm_(package|config_(local_prefix|onnx))/.test(name));
  const env = { ...Object.fromEntries(own), NODE_TEST_CONTEXT: undefined, ONNXRUNTIME_NODE_INSTALL: 'skip' };
  const { stdout } = await promisify(execFile)(command, args, { cwd, env }).catch((error) =>
    assert.fail(`${error.message}${error.stdout}`),
  );
  return stdout;
}

const rowsIn = (...path: string[]) => rowsOf(filesIn(join(project, ...path)));

const IMPORTED = /(?:^import |^import .* from |\bimport\(|[rR]equire(?:\(\S*\))?\()'([^']+)'/gm;
const LOCATED = /import\.meta\.url\)\.resolve\('([^']+)'/g;

/** What the installed code takes from other packages in that way. */
function taken(way: RegExp): string[] {
  const texts = globSync('dist/**/*.js', { cwd: installed, absolute: true }).map((file) => readFileSync(file, 'utf8'));
  const names = texts.flatMap((text) => [...text.matchAll(way)].map(([, name]) => name!));
  return [...new Set(names)].filter((name) => !/^(\.|node:)/.test(name));
}

describe('the tarball', () => {
  before(async () => {
    const checkout = tempFolder();
    for (const name of [
      'package.json',
      'tsconfig.json',
      'src',
      ...manifest.files.map((f: string) => f.split('/')[0]),
    ]) {
      if (name !== 'dist') cpSync(repoPath(name), join(checkout, name), { recursive: true });
    }
    symlinkSync(repoPath('node_modules'), join(checkout, 'node_modules'));
    await run('npm', ['pack'], checkout);
    cpSync(repoPath('test/fixtures/package'), project, { recursive: true });
    writeFileSync(join(project, 'package.json'), '{ "type": "module" }');
    const tarball = join(checkout, `wavemill-${manifest.version}.tgz`);
    const types = `@types/node@${manifest.devDependencies['@types/node']}`;
    await run('npm', ['install', '--prefer-offline', '--no-audit', tarball, types]);
    await run(repoPath('node_modules/.bin/tsc'), []);
  });

  test('has a command', async () => {
    assert.equal(await run(join(project, 'node_modules/.bin/wavemill'), ['--version']), `${manifest.version}\n`);
  });

  test('depends on exactly what it imports', () => {
    const packages = new Set([IMPORTED, LOCATED].flatMap(taken).map((name) => /^(@[^/]+\/)?[^/]+/.exec(name)![0]));
    assert.deepEqual([...packages].sort(), Object.keys(manifest.dependencies).sort());
  });

  for (const [label, node] of Object.entries(NODES)) {
    describe(`on ${label}`, { skip: !existsSync(node) && `there is no ${node}` }, () => {
      const wavemill = (...args: string[]) => run(node, [join(installed, manifest.bin.wavemill), ...args]);

      test('every dependency loads', async () => {
        const file = join(installed, 'load.mjs');
        // The English symbols read their dictionaries from the packages' own files.
        const names = [...taken(IMPORTED), './dist/src/text/symbols/english.js'];
        writeFileSync(file, names.map((name) => `import '${name}';`).join(''));
        await run(node, [file]);
      });

      test('the demo and a shipped pipeline give the same codes', async () => {
        await wavemill('demo', '--device=cpu', `--output=${label}/demo`);
        const vars = [
          `input=${installed}/sample/speech.parquet`,
          `output=${label}/vyvotts`,
          'tokenizer=HuggingFaceTB/SmolLM2-135M-Instruct',
          'columns=[id, input_ids]',
        ];
        await wavemill('run', 'vyvotts', '--device=cpu', ...vars.map((set) => `--set=${set}`));
        assert.equal(rowsIn(label, 'demo/mimi-webdataset').length, 12);
        const [demo, sequences] = [rowsIn(label, 'demo/mimi-parquet'), rowsIn(label, 'vyvotts')];
        assert.equal(sequences.length, 12);
        for (const [i, { codes }] of demo.entries()) {
          // The first codebook is every eighth audio token, from Qwen3's `audioStart`.
          const audio = (sequences[i]!.input_ids as number[]).filter((id) => id >= 151_679);
          assert.deepEqual(
            audio.filter((_, at) => at % 8 === 0).map((id) => id - 151_679),
            codes[0],
          );
        }
      });

      test('a stage compiled against its types runs in workers, from streams and from a file', async () => {
        const clips = Object.entries({ half: 16_384, faint: 16, eighth: 4096 }).map(([id, level]) => ({
          id,
          text: id,
          audio: wavOf(new Int16Array(800).fill(level)),
        }));
        await run(node, ['dist/main.js', await writeShard(join(tempFolder(), 'levels.tar'), clips), label]);
        for (const way of ['streams', 'file']) {
          const levels = rowsIn(label, way).map(({ id, loudness }) => `${id} ${loudness.toFixed(2)}`);
          assert.deepEqual(levels, ['half -6.02', 'eighth -18.06']);
        }
      });
    });
  }
});
