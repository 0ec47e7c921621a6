import { examine } from '../doctor/examine.js';
import { EXIT } from './common/exit.js';
import { plainContext, print, printJson } from './common/output.js';

export async function doctor(flags: { json?: boolean }): Promise<void> {
  const { findings, auto } = await examine(plainContext);
  // Everything else is optional.
  process.exitCode = findings.some(({ name, ok }) => name === 'cpu' && ok) ? EXIT.done : EXIT.failed;
  if (flags.json) return printJson({ auto, findings });
  for (const { name, ok, detail, remedy } of findings) {
    print(`${name.padEnd(7)} ${ok ? 'ok' : 'NO'}  ${detail}`);
    for (const line of remedy) print(`${' '.repeat(12)}${line}`);
  }
  print(`\n--device auto takes ${auto}`);
}
