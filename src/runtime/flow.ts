// The only module that uses highland. It gets no sockets and no inner streams, since it neither destroys what is
// upstream nor bounds inner streams; async iterables go in and come out.
import _ from 'highland';

type Pulled<T> = [error: unknown, value?: T | Highland.Nil];

/** Runs `source` through highland operators, and closes it however the consumer stops. */
async function* through<In, Out>(
  source: AsyncIterable<In>,
  build: (stream: Highland.Stream<In>) => Highland.Stream<Out>,
): AsyncGenerator<Out> {
  const iterator = source[Symbol.asyncIterator]();
  let closed = false;
  const output = build(
    _<In>((push, next) => {
      if (closed) return;
      iterator.next().then(
        ({ done, value }) => {
          if (closed) return;
          push(null, done ? _.nil : value);
          if (!done) next();
        },
        (error) => closed || push(error),
      );
    }),
  );
  try {
    for (;;) {
      const [error, value] = await new Promise<Pulled<Out>>((wake) => output.pull((...pulled) => wake(pulled)));
      if (error) throw error;
      if (value === _.nil) return;
      yield value as Out;
    }
  } finally {
    closed = true;
    // Not awaited: it would wait for a read in progress, which only the failure that we are reporting will abort.
    iterator.return?.().catch(() => {});
  }
}

export interface Batching<T> {
  weight(item: T): number;
  /** A batch is closed once it weighs this much... */
  full: number;
  /** ...or this long after its first item came. */
  waitMs: number;
}

export async function* batch<T>(source: AsyncIterable<T>, { weight, full, waitMs }: Batching<T>): AsyncGenerator<T[]> {
  let items: T[] = [];
  let total = 0;
  let timer: NodeJS.Timeout | undefined;
  try {
    yield* through<T, T[]>(source, (stream) =>
      stream.consume<T[]>((error, item, push, next) => {
        const close = () => {
          const closing = items;
          clearTimeout(timer);
          [items, total] = [[], 0];
          if (closing.length > 0) push(null, closing);
        };
        if (error) return push(error);
        if (item === _.nil) {
          close();
          return push(null, _.nil);
        }
        if (items.push(item as T) === 1) timer = setTimeout(close, waitMs);
        total += weight(item as T);
        if (total >= full) close();
        next();
      }),
    );
  } finally {
    clearTimeout(timer);
  }
}

export interface Window<T> {
  /** At most this many items are taken and not yet handed on. */
  most: number;
  weight(item: T): number;
  /** No further item is taken while those weigh this much. It may change. */
  budget: number;
  /** Hears how near the window is to the nearer of its two bounds, from 0 to 1. */
  onFill?(fill: number): void;
}

/** Works on several items at once, and yields the results in the items' order. */
export async function* mapInOrder<In, Out>(
  source: AsyncIterable<In>,
  window: Window<In>,
  work: (item: In) => Promise<Out>,
): AsyncGenerator<Out> {
  const { most, weight, onFill } = window;
  const weights: number[] = [];
  let stopped = false;
  let wake: (() => void) | undefined;
  const total = () => weights.reduce((sum, one) => sum + one, 0);
  const report = () => onFill?.(Math.min(1, Math.max(weights.length / most, total() / window.budget)));
  async function* admitted(): AsyncGenerator<In> {
    for await (const item of source) {
      weights.push(weight(item));
      report();
      yield item;
      while (!stopped && total() >= window.budget) {
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
      }
    }
  }
  try {
    for await (const result of through(admitted(), (items) => items.map((item) => _(work(item))).parallel(most))) {
      weights.shift();
      report();
      wake?.();
      yield result;
    }
  } finally {
    stopped = true;
    wake?.();
  }
}
