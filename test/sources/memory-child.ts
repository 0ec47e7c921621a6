// Reads a tar of COUNT clips that is packed on the fly, and prints the memory held after each tenth. Usage: COUNT
import { setImmediate as turn } from 'node:timers/promises';
import { tarEntries } from '../../src/sources/tar/entries.js';
import { tarOfFiles } from '../support/shards.js';
import { memoryFile, never } from './support.js';

const count = Number(process.argv[2]);
const trailer = Buffer.alloc(1024);

const template = await tarOfFiles([
  ['000000999999.json', '{"text":"x"}'],
  ['000000999999.wav', Buffer.alloc(2000, 1)],
]);

/** Each name is a number and then its nines' complement, so the template's header checksums hold for all. */
function sample(index: number): Buffer {
  const bytes = Buffer.from(template.subarray(0, -trailer.length));
  const name = [index, 999_999 - index].map((number) => `${number}`.padStart(6, '0')).join('');
  for (const header of [0, 1024]) bytes.write(name, header);
  return bytes;
}

async function* stream() {
  for (let first = 0; first < count; first += 50) {
    yield Buffer.concat(Array.from({ length: 50 }, (_, index) => sample(first + index)));
  }
  yield trailer;
}

const heldMiB: number[] = [];
let clips = 0;
for await (const entry of tarEntries({ ...memoryFile(trailer), stream }, { fields: {}, meta: [] }, undefined, never)) {
  if (!('clip' in entry) || ++clips % (count / 10) !== 0) continue;
  // Buffers are freed a moment after the collection that finds them.
  gc!();
  await turn();
  gc!();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  heldMiB.push((heapUsed + arrayBuffers) / 2 ** 20);
}
console.log(JSON.stringify({ clips, heldMiB }));
