// Fails when a file in src/ imports from its own level or a higher one, other than its own folder.
import { readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { globSync } from 'tinyglobby';

const levels = [
  ['core'],
  ['io', 'audio', 'text', 'formats'],
  ['models'],
  ['sources', 'stages', 'sinks', 'runtime'],
  ['pipeline'],
  ['doctor', 'report', 'submit'],
  ['library', 'cli'],
  ['index.ts'],
];
const folderOf = (path) => path.split('/')[1];
const levelOf = (path) => levels.findIndex((folders) => folders.includes(folderOf(path)));

for (const file of globSync('src/**/*.ts')) {
  const problems = levelOf(file) < 0 ? ['its folder has no level in scripts/check-imports.js'] : [];
  for (const [, specifier] of readFileSync(file, 'utf8').matchAll(/(?:from |import |import\()'(\.[^']*)'/g)) {
    const target = posix.join(posix.dirname(file), specifier);
    const below = levelOf(target) >= 0 && levelOf(target) < levelOf(file);
    if (folderOf(target) !== folderOf(file) && !below) problems.push(`may not import ${target}`);
  }
  for (const problem of problems) console.error(`${file}: ${problem}`);
  if (problems.length > 0) process.exitCode = 1;
}
