import { inspect } from 'node:util';
import { UsageError } from '../core/errors.js';
import { asJson } from '../core/json.js';
import { seeded, shuffled } from '../core/random.js';
import type { Entry, Source, SourceSpec } from '../core/source.js';
import type { Settings, Share } from './settings.js';

function seatOf({ rank, worldSize, worker = 0, workers = 1 }: Share): { seat: number; seats: number } {
  for (const [name, value] of Object.entries({ rank, worldSize, worker, workers })) {
    if (!Number.isInteger(value)) throw new UsageError(`share: ${name} must be a whole number, not ${inspect(value)}`);
  }
  const within = (index: number, count: number) => index >= 0 && index < count;
  if (!within(rank, worldSize) || !within(worker, workers)) {
    throw new UsageError(`share: rank ${rank} of ${worldSize}, worker ${worker} of ${workers}: both count from 0`);
  }
  // Ranks come first, so that when shards are few, every rank has one before any has two.
  return { seat: worker * worldSize + rank, seats: worldSize * workers };
}

type Cursor = [position: number, inner: Entry['cursor']];

/**
 * Whole shards are dealt out while there are enough to go round. Those left over are read by several consumers, who
 * take turns at the rows, so that nobody stays idle and nothing is repeated to even things out.
 */
function partOf(source: Source, share: Share, seed?: number): Source {
  const { seat, seats } = seatOf(share);
  const indices = [...source.shards.keys()];
  const order = seed === undefined ? indices : shuffled(indices, seeded(seed));
  const spare = order.splice(order.length - (order.length % seats));
  const own = order.filter((_, i) => i % seats === seat).map((index) => ({ index, turn: 0, turns: 1 }));
  if (spare.length > 0) {
    const which = seat % spare.length;
    own.push({
      index: spare[which]!,
      turn: Math.floor(seat / spare.length),
      turns: Math.ceil((seats - which) / spare.length),
    });
  }
  return {
    ...source,
    shards: own.map(({ index }) => source.shards[index]!),
    async *read(at, cursor, signal) {
      const { index, turn, turns } = own[at]!;
      let [position, inner] = (cursor as Cursor | undefined) ?? [0];
      for await (const entry of source.read(index, inner, signal)) {
        if (position++ % turns === turn) yield { ...entry, cursor: [position, entry.cursor] };
      }
    },
    close: () => source.close(),
  };
}

/** The source, reduced to one consumer's share and with its shards in the seed's order. */
export function sharedSource(spec: SourceSpec, { share, seed }: Settings): SourceSpec {
  if (!share && seed === undefined) return spec;
  return {
    ...spec,
    settings: (options) => asJson({ all: spec.settings(options), share, seed }),
    open: async (...args) => partOf(await spec.open(...args), share ?? { rank: 0, worldSize: 1 }, seed),
  };
}
