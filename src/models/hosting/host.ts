// Encoders run in a process of their own. Terminating a worker thread that is inside onnxruntime-node aborts the whole
// program, and so would a crash in a GPU driver; neither may cost the rows that are waiting to be written.
import { fork } from 'node:child_process';
import type { Socket } from 'node:net';
import pLimit from 'p-limit';
import { RunError } from '../../core/errors.js';

/**
 * The default export of a hosted module. Everything that it takes and gives is plain data. So are any properties of its
 * function, which the caller's function gets too.
 */
export type Hosted<Setup, Input, Output> = (setup: Setup) => Promise<(input: Input) => Promise<Output>>;

export type Answer = { value: unknown; residentBytes: number } | { failure: string };

let residentBytes = 0;

/** The resident memory of the processes that this thread has started, as of their last answers. */
export const hostedBytes = (): number => residentBytes;

/** Opens `module` in a new process, which ends when this thread does and never keeps it alive. */
export async function host<Setup, Input, Output, Traits = unknown>(
  module: URL,
  setup: Setup,
): Promise<((input: Input) => Promise<Output>) & Traits> {
  const child = fork(new URL('host-main.js', import.meta.url), [module.href], {
    execArgv: [],
    serialization: 'advanced',
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
  });
  // Drivers chatter there, which only matters after a crash.
  let lastWords = '';
  const stderr = child.stderr as Socket;
  stderr.setEncoding('utf8').on('data', (text) => {
    lastWords = (lastWords + text).slice(-400);
  });

  let death: Answer | undefined;
  let answered: (answer: Answer) => void;
  const die = (cause: string) => {
    death ??= { failure: `The encoder's process died (${cause}). Run the same command to go on. ${lastWords}`.trim() };
    answered(death);
  };
  child.on('message', (answer: Answer) => answered(answer));
  child.on('error', (error) => die(error.message));
  child.on('close', (code, signal) =>
    die(signal === 'SIGKILL' ? 'killed, perhaps for lack of memory' : (signal ?? `exit status ${code}`)),
  );

  let ownBytes = 0;
  async function ask(message: unknown): Promise<unknown> {
    for (const handle of [child, child.channel, stderr]) handle?.ref();
    const answer = await new Promise<Answer>((resolve) => {
      answered = resolve;
      if (death) resolve(death);
      // If it cannot be sent, `close` is about to say why.
      else child.send({ message }, () => {});
    });
    for (const handle of [child, child.channel, stderr]) handle?.unref();
    if ('failure' in answer) throw new RunError(answer.failure);
    residentBytes += answer.residentBytes - ownBytes;
    ownBytes = answer.residentBytes;
    return answer.value;
  }

  const traits = await ask(setup).catch((error) => {
    child.kill('SIGKILL');
    throw error;
  });
  const inTurn = pLimit(1);
  return Object.assign((input: Input) => inTurn(() => ask(input) as Promise<Output>), traits as Traits);
}
