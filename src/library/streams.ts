// Sources, stages and sinks as Node object streams.
//
// A wavemill stream that is piped into another does no work: it hands over its recipe and ends. The last one of such
// a chain runs the whole recipe, so that neighbouring stages share a trip to a worker, and a sink can resume its source.
import { Duplex, PassThrough, Readable, Writable } from 'node:stream';
import type { Clip } from '../core/clip.js';
import { UsageError } from '../core/errors.js';
import type { SourceSpec } from '../core/source.js';
import type { StageSpec } from '../core/stage.js';
import type { Configured, Plan } from '../runtime/plan.js';
import type { Summary } from '../runtime/run.js';
import { clipsOf, type Recipe, writeAll } from './recipe.js';
import type { Settings } from './settings.js';

type Done = (error?: Error | null) => void;
const STREAM = { objectMode: true, highWaterMark: 1 };

/** One stream's place in a chain. */
class Link {
  /** Where clips go that other code writes to the stream. */
  readonly inlet = new PassThrough(STREAM);
  private readonly stop = new AbortController();
  private before?: Link;
  private handedOver = false;
  private writing?: Done;
  private clips?: AsyncGenerator<Clip>;

  constructor(
    private readonly settings: Settings,
    private readonly own: { source?: Configured<SourceSpec>; stage?: Configured<StageSpec> },
  ) {}

  get recipe(): Recipe {
    const { input, stages, settings } = this.before?.recipe ?? { input: this.own.source ?? this.inlet, stages: [] };
    return {
      input,
      stages: this.own.stage ? [...stages, this.own.stage] : stages,
      settings: { ...settings, ...this.settings },
    };
  }

  get signal(): AbortSignal {
    const { signal } = this.recipe.settings;
    return signal ? AbortSignal.any([signal, this.stop.signal]) : this.stop.signal;
  }

  pipeTo(destination: object): void {
    const next = links.get(destination);
    if (this.handedOver || next?.before) throw new UsageError('wavemill streams are piped one to one');
    if (!next || this.clips) return;
    next.before = this;
    this.handedOver = true;
  }

  async read(stream: Readable): Promise<void> {
    if (this.handedOver) return void stream.push(null);
    this.clips ??= clipsOf(this.recipe, this.signal);
    try {
      stream.push((await this.clips.next()).value ?? null);
    } catch (error) {
      stream.destroy(error as Error);
    }
  }

  write(clip: Clip, done: Done): void {
    if (this.before) done(new UsageError('A stream that is piped from a wavemill stream takes no other clips'));
    else if (this.inlet.destroyed) done();
    else {
      this.writing = done;
      this.inlet.write(clip, () => this.written());
    }
  }

  /** Lets go of whatever is still written to the chain, as after a limit. */
  discardRest(): void {
    this.inlet.destroy();
    this.written();
    this.before?.discardRest();
  }

  private written(): void {
    const done = this.writing;
    this.writing = undefined;
    done?.();
  }

  /** A stream that has handed over its recipe is destroyed as soon as it ends, while its inlet is still being read. */
  async destroy(error: Error | null): Promise<void> {
    if (this.handedOver && !error) return;
    this.stop.abort(error ?? undefined);
    this.inlet.destroy();
    await this.before?.destroy(error ?? new Error('closed'));
    await this.clips?.return(undefined);
  }
}

const links = new WeakMap<object, Link>();

/** A readable stream of clips. */
export type ClipStream = AsyncIterable<Clip> & Readable;
/** A stream that takes clips and yields them processed. */
export type StageStream = AsyncIterable<Clip> & Duplex;
/** A stream that takes clips. Once it has finished, `summary` says what the output holds. */
export type SinkStream = Writable & { summary?: Summary };

function linked<Stream extends Readable>(stream: Stream, link: Link): Stream {
  const pipe = stream.pipe.bind(stream);
  links.set(stream, link);
  stream.pipe = (destination, options) => {
    link.pipeTo(destination);
    return pipe(destination, options);
  };
  stream._read = () => void link.read(stream);
  stream._destroy = (error, done) => void link.destroy(error).then(() => done(error), done);
  return stream;
}

export function sourceStream(source: Configured<SourceSpec>, settings: Settings): ClipStream {
  return linked(new Readable(STREAM), new Link(settings, { source }));
}

export function stageStream(stage: Configured<StageSpec>, settings: Settings): StageStream {
  const link = new Link(settings, { stage });
  const write = (clip: Clip, _: string, done: Done) => link.write(clip, done);
  const final = (done: Done) => {
    link.inlet.end();
    done();
  };
  return linked(new Duplex({ ...STREAM, write, final }), link);
}

export function sinkStream(sink: Plan['sink'], settings: Settings): SinkStream {
  const link = new Link(settings, {});
  let run: Promise<void> | undefined;
  const start = () => {
    run ??= writeAll(link.recipe, sink, link.signal).then(
      (summary) => {
        stream.summary = summary;
        link.discardRest();
      },
      (error) => void stream.destroy(error),
    );
    return run;
  };
  const stream: SinkStream = new Writable({
    ...STREAM,
    write(clip, _, done) {
      start();
      link.write(clip, done);
    },
    final(done) {
      link.inlet.end();
      start().then(() => stream.destroyed || done());
    },
    // The rows that have reached the sink are committed before the stream closes.
    destroy: (error, done) => void Promise.all([link.destroy(error), run]).then(() => done(error), done),
  });
  links.set(stream, link);
  return stream;
}
