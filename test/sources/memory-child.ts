// Reads a tar of COUNT clips that is packed on the fly, and prints the memory held after each tenth. Usage: COUNT
import { setImmediate as turn } from 'node:timers/promises';
import { tarEntries } from '../../src/sources/tar-entries.js';
import { tarOf } from '../support/shards.js';
import { memoryFile, never } from './support.js';

const count = Number(process.argv[2]);
const audio = Buffer.alloc(2000, 1);
const trailer = Buffer.alloc(1024);

async function* stream() {
  for (let first = 0; first < count; first += 100) {
    const rows = Array.from({ length: 100 }, (_, index) => ({ id: `${first + index}`, text: 'x', audio }));
    yield (await tarOf(rows)).subarray(0, -trailer.length);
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
