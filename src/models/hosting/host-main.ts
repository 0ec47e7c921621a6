// The process that `host` starts. The first message opens the module named by its argument, and each later one calls it.
import { messageOf } from '../../core/errors.js';
import type { Answer, Hosted } from './host.js';

// Ctrl-C and schedulers signal every process of a job, but the parent decides when the work ends.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {});
process.on('disconnect', () => process.exit());

let handle = async (setup: unknown): Promise<unknown> => {
  const open: Hosted<unknown, unknown, unknown> = (await import(process.argv[2]!)).default;
  handle = await open(setup);
  return { ...handle };
};

process.on('message', async ({ message }: { message: unknown }) => {
  const answer: Answer = await handle(message).then(
    (value) => ({ value, residentBytes: process.memoryUsage.rss() }),
    (error) => ({ failure: messageOf(error) }),
  );
  process.send!(answer);
});
