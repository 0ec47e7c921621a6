import { readFile } from 'node:fs/promises';
import type { Vector } from 'apache-arrow';
import { glob } from 'tinyglobby';
import { readArrow } from '../formats/arrow.js';
import { ModelUnavailable } from '../io/models/fetch.js';
import { log } from '../io/terminal.js';
import { parsePipeline } from '../pipeline/load.js';
import type { Summary } from '../runtime/run.js';
import { EXIT } from './common/exit.js';
import { print } from './common/output.js';
import { serveSample } from './common/sample-server.js';
import { reportSummary, runInTerminal } from './run.js';

const SAMPLES = { webdataset: 'speech.tar', parquet: 'speech.parquet' };
const COLUMNS = { mimi: 'codes', mel: 'mel' };

async function showRows(folder: string, column: string): Promise<void> {
  const [file] = (await glob('train/*.arrow', { cwd: folder, absolute: true })).sort();
  for (const row of readArrow(await readFile(file!)).slice(0, 3)) {
    const lists: Vector = row[column];
    const first: number[] = [...lists.get(0)];
    const start = first.slice(0, 6).map((value) => Number(value.toFixed(2)));
    print(`  ${row.id}  ${row.duration.toFixed(1)} s  ${JSON.stringify(row.text)}`);
    print(`    ${column} ${lists.length} x ${first.length}: [[${start.join(', ')}, ...], ...]`);
  }
}

export async function demo({ device, output }: { device: string; output: string }): Promise<void> {
  const server = await serveSample(Object.values(SAMPLES));
  // No proxy could reach our own server.
  process.env.no_proxy = [process.env.no_proxy ?? process.env.NO_PROXY ?? [], '127.0.0.1'].flat().join(',');
  let encoder: keyof typeof COLUMNS = 'mimi';

  async function stream(source: string, file: string): Promise<Summary> {
    log(`\nStreaming ${server.url}/${file} through decode, resample and ${encoder}`);
    const pipeline = {
      vars: { output: null },
      source: { [source]: { files: `${server.url}/${file}` } },
      stages: [{ decode: {} }, { resample: { rate: 24000 } }, { [encoder]: {} }],
      sink: { arrow: { path: `\${output}/${encoder}-${source}` } },
    };
    return runInTerminal(await parsePipeline(JSON.stringify(pipeline), 'demo', [`output=${output}`]), { device });
  }

  try {
    const folders: string[] = [];
    for (const [source, file] of Object.entries(SAMPLES)) {
      let summary = await stream(source, file);
      if (summary.error instanceof ModelUnavailable) {
        log(`${summary.error.message}\nWithout Mimi's weights, the demo computes log-mel features instead of codes.`);
        encoder = 'mel';
        summary = await stream(source, file);
      }
      process.exitCode = reportSummary(summary);
      if (process.exitCode !== EXIT.done) return;
      folders.push(summary.output!);
      await showRows(summary.output!, COLUMNS[encoder]);
    }
    print('\nLoad them in Python:\n  from datasets import load_dataset');
    for (const folder of folders) print(`  load_dataset(${JSON.stringify(folder)}, split="train")`);
  } finally {
    server.close();
  }
}
