// The CMU Pronouncing Dictionary. Its package holds one object literal with an entry to a line, which is searched here
// as text: as an object it takes a quarter of a second to load, and slows every full garbage collection after that.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';

const text = readFileSync(createRequire(import.meta.url).resolve('cmu-pronouncing-dictionary'), 'latin1');
const ENTRY = '\n  "';

/** Where the entries lie, in a table that is hashed by word and probed linearly. 0 is a free slot. */
const slots = new Int32Array(2 ** 19);

function slotOf(source: string, start: number): number {
  let hash = 0;
  for (let at = start; source[at] !== '"'; at++) hash = Math.imul(hash ^ source.charCodeAt(at), 0x9e3779b1);
  return hash >>> 13;
}

const after = (slot: number) => (slot + 1) % slots.length;

for (let at = text.indexOf(ENTRY); at >= 0; at = text.indexOf(ENTRY, at + 1)) {
  let slot = slotOf(text, at + ENTRY.length);
  while (slots[slot] !== 0) slot = after(slot);
  slots[slot] = at + ENTRY.length;
}

/** The first pronunciation of a lower-case word. */
export function cmudict(word: string): string[] | undefined {
  const key = `${word}": "`;
  for (let slot = slotOf(key, 0); slots[slot] !== 0; slot = after(slot)) {
    if (!text.startsWith(key, slots[slot])) continue;
    const start = slots[slot]! + key.length;
    return text.slice(start, text.indexOf('"', start)).split(' #')[0]!.split(' ');
  }
  return undefined;
}
