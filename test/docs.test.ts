import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { globSync } from 'tinyglobby';
import { loadPipeline, parsePipeline } from '../src/pipeline/load.js';
import { repoPath, tempFolder } from './support/files.js';

const pages = globSync(['README.md', 'docs/*.md'], { cwd: repoPath('.') });
const read = (page: string) => readFileSync(repoPath(page), 'utf8');
const blocksOf = (page: string) =>
  [...read(page).matchAll(/^```(\w+)(?: file=(\S+))?\n(.*?)^```/gms)].map(([, language, file, code]) => ({
    language,
    file,
    code: code!,
  }));

test("the library's examples print what their comments say", async () => {
  const cwd = tempFolder();
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(repoPath('.'), join(cwd, 'node_modules/wavemill'));
  symlinkSync(repoPath('sample'), join(cwd, 'sample'));
  for (const [i, { file, code }] of blocksOf('docs/library.md').entries()) {
    writeFileSync(join(cwd, file ?? `${i}.mjs`), code);
    if (file) continue;
    const { stdout } = await promisify(execFile)(process.execPath, [`${i}.mjs`], { cwd });
    assert.equal(stdout.trim(), /console\.log.*\/\/ (.*)/.exec(code)![1]);
  }
});

test('every whole pipeline in the docs is valid', async () => {
  const whole = pages.flatMap((page) =>
    blocksOf(page)
      .filter(({ file, code }) => !file && /^source:.*^sink:/ms.test(code))
      .map(({ code }) => parsePipeline(code, page)),
  );
  assert.ok((await Promise.all(whole)).length >= 2);
});

test("every set of vars that stands for a script's flag is valid in its pipeline", async () => {
  const sections = read('docs/scripts.md').split(/^## /m).slice(1);
  assert.equal(sections.length, 5);
  for (const section of sections) {
    const entries = [...section.matchAll(/`(--set [^`]+)`/g)];
    assert.ok(entries.length >= 3);
    for (const [, entry] of entries) {
      const sets = entry!
        .replaceAll("'", '')
        .split('--set')
        .slice(1)
        .map((set) => set.trim());
      await loadPipeline(section.split('\n')[0]!, sets);
    }
  }
});

test('links between the pages lead somewhere', () => {
  const anchorOf = (heading: string) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\w -]/g, '')
      .replaceAll(' ', '-');
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)]
      .filter(([, path, anchor]) => {
        const target = path ? join(dirname(page), path) : page;
        if (!existsSync(repoPath(target))) return true;
        return anchor && ![...read(target).matchAll(/^#+ (.*)/gm)].some(([, heading]) => anchorOf(heading!) === anchor);
      })
      .map(([link]) => `${page}: ${link}`),
  );
  assert.deepEqual(broken, []);
});
