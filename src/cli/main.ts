#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { Command, CommanderError, InvalidArgumentError } from 'commander';
import type { CheckFlags } from './check.js';
import { positiveInteger, repeatable } from './common/arguments.js';
import { EXIT } from './common/exit.js';
import type { ReportFlags } from './report.js';
import type { RunFlags } from './run.js';
import { declareSubmit } from './submit-command.js';

const { version, description } = JSON.parse(readFileSync(new URL('../../../package.json', import.meta.url), 'utf8'));

function port(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65535) throw new InvalidArgumentError('It must be from 0 to 65535.');
  return Number(text);
}

const program = new Command('wavemill')
  .description(description)
  .version(version)
  .exitOverride()
  .showHelpAfterError('Add --help to see what it takes');
const DEVICE = ['--device <device>', 'auto, cpu, cuda, cuda:0,1 or webgpu', 'auto'] as const;
const REDO = [
  '--redo',
  'accept changed inputs, and discard the rows made from those that changed or are gone',
] as const;

const pipelineCommand = (name: string) =>
  program
    .command(name)
    .argument('<file>', 'a pipeline file, or the name of one that ships with wavemill')
    .option('--set <name=value>', "override one of the pipeline's vars; repeatable", repeatable)
    .showHelpAfterError("Give each var as --set 'name=value'. Add --help to see the other options");

// Each command loads its own code, which keeps --help and check quick.
pipelineCommand('run')
  .description('run a pipeline, or resume it')
  .option(...DEVICE)
  .option('--each <name=value,...>', 'run once with each such set of vars, in turn; repeatable', repeatable)
  .option('--limit <rows>', 'a trial: stop once this many rows are read, and do not publish', positiveInteger)
  .option('--shard <I/N>', 'be task I (from 0) of N that share the output; `auto` asks Slurm or Kubernetes')
  .option(...REDO)
  .option('--metrics-port <port>', 'serve Prometheus metrics at /metrics', port)
  .option('--metrics-host <host>', 'the address to serve them on', '127.0.0.1')
  .option('--push-gateway <url>', 'push the metrics to a Prometheus Pushgateway')
  .option('--run-name <name>', "the metrics' `run` label; by default the output's name")
  .option('--json', 'print a summary object to stdout')
  .action(async (file: string, flags: RunFlags) => (await import('./run.js')).run(file, flags));

pipelineCommand('finalize')
  .description('publish the dataset once every --shard task has finished, or say what is missing')
  .option(...REDO)
  .option('--json', 'print a summary object to stdout')
  .action(async (file: string, flags: RunFlags) =>
    (await import('./run.js')).run(file, { ...flags, device: 'cpu', finalize: true }),
  );

pipelineCommand('check')
  .description('validate a pipeline, resolve its inputs and print the plan; write nothing')
  .action(async (file: string, flags: CheckFlags) => (await import('./check.js')).check(file, flags));

declareSubmit(pipelineCommand('submit'));

program
  .command('verify')
  .description("check an output's checksums, counts and coverage of its inputs")
  .argument('<output>', 'a folder, or hf://datasets/owner/name')
  .option('--json', 'print the result as an object')
  .action(async (output: string, flags: { json?: boolean }) => (await import('./verify.js')).verify(output, flags));

program
  .command('report')
  .description('describe an output, as one HTML page and in short in the terminal')
  .argument('<output>', 'a folder, or hf://datasets/owner/name')
  .option('--html <file>', 'where to write the page; by default NAME-report.html')
  .option('--sample <megabytes>', 'how much of the data to read for the charts, or `all`', '1000')
  .option('--json', 'print the figures as an object')
  .action(async (output: string, flags: ReportFlags) => (await import('./report.js')).report(output, flags));

program
  .command('doctor')
  .description('say which devices, tools and credentials work, and how to mend the others')
  .option('--json', 'print the findings as an object')
  .action(async (flags: { json?: boolean }) => (await import('./doctor.js')).doctor(flags));

program
  .command('demo')
  .description('stream a bundled sample from a local server through Mimi')
  .option(...DEVICE)
  .option('--output <folder>', 'where to write', 'out/demo')
  .action(async (flags: { device: string; output: string }) => (await import('./demo.js')).demo(flags));

// Losing the terminal or a pipe's reader is no reason to lose a run.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? EXIT.done : EXIT.usage;
  else process.exitCode = (await import('./common/output.js')).reportError(error);
}
