import type { Entry } from '../../core/source.js';

const AT_ONCE = 16;
const BYTES = 16 * 2 ** 20;

/**
 * Makes several entries at once, since each waits for a disk or a server, and yields them in order. The larger the
 * latest files were, the fewer are under way.
 */
export async function* readAhead<Item>(
  items: AsyncIterable<Item> | Iterable<Item>,
  make: (item: Item) => Promise<Entry | undefined>,
): AsyncGenerator<Entry> {
  const pending: Promise<Entry | undefined>[] = [];
  let typical = BYTES / 2;
  for await (const item of items) {
    const entry = make(item);
    // Its failure counts when its turn comes.
    entry.catch(() => {});
    pending.push(entry);
    while (pending.length >= Math.max(1, Math.min(AT_ONCE, BYTES / typical))) {
      const next = await pending.shift();
      if (!next) continue;
      typical = Math.max(typical / 2, 'clip' in next ? (next.clip.encoded?.length ?? 0) : 0);
      yield next;
    }
  }
  for (const entry of pending) {
    const next = await entry;
    if (next) yield next;
  }
}
