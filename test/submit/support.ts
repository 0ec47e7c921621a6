import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { wavemill } from '../support/cli.js';
import { tempFolder } from '../support/files.js';
import { writeFiles } from '../support/output.js';

export const SIGNED = 'https://files.invalid/{0..9}.tar?X-Amz-Signature=s3cr3t';
export const AWKWARD = `/data/it's "$(touch ran)" \`touch ran\` $HOME $$ %j \\ no`;

export interface Handed {
  args: string[];
  input: string;
  env: Record<string, string>;
}

/** Runs `submit` with only a stand-in for `client` on PATH. It refuses call number `refuse`, and answers others with an id. */
export async function submitTo(client: string, args: string[], env: NodeJS.ProcessEnv = {}, refuse = 0) {
  const cwd = tempFolder();
  const record = join(cwd, 'calls');
  const program = `#!${process.execPath}
    const fs = require('node:fs');
    const call = { args: process.argv.slice(2), input: fs.readFileSync(0, 'utf8'), env: process.env };
    fs.appendFileSync(${JSON.stringify(record)}, JSON.stringify(call) + '\\n');
    const number = fs.readFileSync(${JSON.stringify(record)}, 'utf8').split('\\n').length - 1;
    if (number === ${refuse}) { console.error('no such partition'); process.exit(1); }
    console.log(40 + number + ';cluster');`;
  const PATH = writeFiles(tempFolder(), [[client, program]]);
  chmodSync(join(PATH, client), 0o755);
  const { code, stdout, stderr } = await wavemill(['submit', ...args], {
    cwd,
    env: { PATH, HF_TOKEN: '', HF_TOKEN_PATH: join(cwd, 'none'), ...env },
  });
  const calls = (): Handed[] =>
    (existsSync(record) ? readFileSync(record, 'utf8').trim().split('\n') : []).map((line) => JSON.parse(line));
  return { code, stdout, stderr, cwd, PATH, calls };
}

export const KUBERNETES = ['--to', 'kubernetes', '--tasks', '4', '--image', 'registry.invalid/wavemill:1'];
