import { mkdir, writeFile } from 'node:fs/promises';
import { basename, dirname, resolve } from 'node:path';
import { messageOf, RunError, UsageError } from '../core/errors.js';
import { log } from '../io/terminal.js';
import { gather } from '../report/gather.js';
import { renderPage } from '../report/page.js';
import { renderText } from '../report/text.js';
import { formatCounts, print, printJson } from './common/output.js';
import { storeAt } from './common/store.js';

export interface ReportFlags {
  html?: string;
  sample: string;
  json?: boolean;
}

export async function report(output: string, flags: ReportFlags): Promise<void> {
  const megabytes = flags.sample === 'all' ? Infinity : Number(flags.sample);
  if (!(megabytes > 0)) throw new UsageError(`--sample ${flags.sample}: it must be a number of megabytes, or \`all\``);
  const name = basename(resolve(output));
  const page = flags.html ?? `${name}-report.html`;
  // So a slip of the hand can overwrite none of the output's files.
  if (!/\.html?$/i.test(page)) throw new UsageError(`--html ${page}: the file's name must end in .html`);

  const found = await gather(storeAt(output), megabytes * 1e6);
  if (flags.json) printJson(found);
  else print([formatCounts(found), ...renderText(found)].join('\n'));
  const markup = renderPage(found, name);
  try {
    await mkdir(dirname(page), { recursive: true });
    await writeFile(page, markup);
  } catch (error) {
    throw new RunError(`Cannot write ${page}: ${messageOf(error)}. Name another place with --html`);
  }
  log(`Report: ${page}`);
}
