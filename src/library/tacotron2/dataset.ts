import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { UsageError } from '../../core/errors.js';
import { seeded, shuffled } from '../../core/random.js';
import { suggest } from '../../core/suggest.js';
import { decodeSample, type Tacotron2Config } from '../../formats/tacotron2.js';
import {
  collateTacotron2,
  needCount,
  type Tacotron2Batch,
  type Tacotron2Collation,
  type Tacotron2Item,
} from './batch.js';
import { load, readSpeakers, type Tacotron2Opening, type Tacotron2Speaker } from './speakers.js';

type Place = [speaker: Tacotron2Speaker, clip: string];
type Draw = { validation?: number; seed?: number };

export interface Tacotron2Batching extends Tacotron2Collation {
  batchSize: number;
  shuffle?: boolean;
  /** Decides the order, and which of a clip's transcripts it comes with. Change it each epoch. */
  seed?: number;
}

const FILES_AT_ONCE = 16;

const placesOf = (speakers: Map<string, Tacotron2Speaker>) =>
  [...speakers.values()].flatMap((speaker) => speaker.clips.map((clip): Place => [speaker, clip]));

async function readItem([speaker, name]: Place, choose: (count: number) => number): Promise<Tacotron2Item> {
  const { mel, tokens, texts } = await load(join(speaker.path, `${name}.npz`), decodeSample);
  const row = choose(tokens.length);
  if (!tokens[row])
    throw new UsageError(`${speaker.name}/${name} has transcripts 0 to ${tokens.length - 1}, not ${row}`);
  return { speaker: speaker.name, name, mel, tokens: tokens[row], text: texts[row]!, embed: speaker.embed };
}

/** Clips of any speakers, under one index. Their files are read when they are asked for. */
export class Tacotron2Clips {
  constructor(
    protected places: Place[],
    /** The files that a pipeline's `split` stage has set aside. */
    private readonly setAside?: Set<string>,
  ) {}

  get length(): number {
    return this.places.length;
  }

  async get(index: number, transcript = 0): Promise<Tacotron2Item> {
    const place = this.places[index];
    if (!place) throw new UsageError(`There is no clip ${index} among ${this.length}`);
    return readItem(place, () => transcript);
  }

  private drawn({ validation = 0.05, seed = 0 }: Draw = {}): Place[] {
    const count = Math.floor(validation < 1 ? validation * this.length : validation);
    if (!(count >= 0 && count < this.length)) {
      throw new UsageError(`split: validation ${validation} must leave some of the ${this.length} clips to train on`);
    }
    return shuffled(this.places, seeded(seed)).slice(0, count);
  }

  /**
   * Sets random clips aside: a share of them if `validation` is below 1, and otherwise that many. Without an argument,
   * it keeps to the pipeline's `split` stage, if there was one.
   */
  split(draw?: Draw): { train: Tacotron2Clips; validation: Tacotron2Clips } {
    const listed = draw ? undefined : this.setAside;
    const aside = new Set(
      listed ? this.places.filter(([{ name }, clip]) => listed.has(`${name}/${clip}.npz`)) : this.drawn(draw),
    );
    const part = (wanted: boolean) => new Tacotron2Clips(this.places.filter((place) => aside.has(place) === wanted));
    return { train: part(false), validation: part(true) };
  }

  /** Every clip once; the last batch may be smaller. The next batch is read while this one is in use. */
  async *batches({
    batchSize,
    shuffle = false,
    seed = 0,
    ...collation
  }: Tacotron2Batching): AsyncGenerator<Tacotron2Batch> {
    needCount('batchSize', batchSize);
    const random = seeded(seed);
    const places = shuffle ? shuffled(this.places, random) : this.places;
    const read = (start: number) => {
      const draws = places.slice(start, start + batchSize).map((place) => ({ place, draw: random() }));
      const items = pLimit(FILES_AT_ONCE).map(draws, ({ place, draw }) =>
        readItem(place, (count) => Math.floor(draw * count)),
      );
      // The caller may stop before it is awaited.
      items.catch(() => {});
      return items;
    };
    for (let start = 0, next = read(0); start < places.length; start += batchSize) {
      const items = await next;
      next = read(start + batchSize);
      yield collateTacotron2(items, collation);
    }
  }
}

export class Tacotron2Dataset extends Tacotron2Clips {
  constructor(
    readonly speakers: Map<string, Tacotron2Speaker>,
    /** Undefined if there are no speakers. */
    readonly config: Tacotron2Config | undefined,
    /** The incomplete folders that were passed over. */
    readonly skipped: string[],
    setAside?: Set<string>,
  ) {
    super(placesOf(speakers), setAside);
  }

  /** Takes a speaker out of the index and, with `deleteFiles`, off the disk. */
  async remove(name: string, { deleteFiles = false } = {}): Promise<void> {
    const speaker = this.speakers.get(name);
    if (!speaker) throw new UsageError(`There is no speaker \`${name}\`; ${suggest(name, [...this.speakers.keys()])}`);
    this.speakers.delete(name);
    this.places = placesOf(this.speakers);
    if (deleteFiles) await rm(speaker.path, { recursive: true });
  }
}

/** Opens the output of the `tacotron2` sink, or a dataset that Soju06/Tacotron2 wrote. */
export async function openTacotron2(path: string, opening: Tacotron2Opening = {}): Promise<Tacotron2Dataset> {
  const { speakers, config, skipped, setAside } = await readSpeakers(path, opening);
  return new Tacotron2Dataset(speakers, config, skipped, setAside);
}
