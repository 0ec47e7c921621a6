import type { Clip, Json } from './clip.js';
import type { Component, Given } from './component.js';
import type { Context, Device } from './context.js';
import type { Layout } from './layout.js';
import type { Drop } from './reasons.js';

type Verdict = Drop | undefined;

/** The other workers of the same stage, which can take parts of a long clip while they have nothing else to do. */
export interface Helpers {
  idle(): number;
  /** What `help` makes of `part`, whose `buffers` are transferred. Undefined if no worker is idle, or it failed. */
  run(part: unknown, buffers: ArrayBuffer[]): Promise<unknown>;
}

/**
 * A running stage. It changes clips in place. `each` drops a clip by returning a `Drop` or throwing a `Rejection`;
 * `batch` by returning a verdict per clip. Any other error ends the run.
 */
export type Processor =
  // biome-ignore lint/suspicious/noConfusingVoidType: a stage that never drops a clip need not return anything
  | { each(clip: Clip): Verdict | void | Promise<Verdict | void> }
  // biome-ignore lint/suspicious/noConfusingVoidType: as above
  | { batch(clips: Clip[], helpers?: Helpers): Promise<Verdict[] | void>; help?(part: unknown): Promise<unknown> };

/** What a stage knows only once it has loaded its files, and later stages need. */
export interface Facts {
  /** One more than the highest id of the text tokenizer. */
  vocabulary?: number;
  /** `rates` has, for each codebook, how many codes it gives per frame of the slowest one. */
  codec?: { name: string; codebookSize: number; rates: number[] };
  /** The channels of the `semantic` column. */
  semanticWidth?: number;
}

export interface Prepared<Assets> {
  /** Handed to `open` in every worker, so plain data: paths of downloaded files, say. */
  assets: Assets;
  /** Everything that decides the stage's values, in place of its options: a model's checksum rather than its path. */
  settings: Json;
  /** Facts for the dataset card that may change without changing a value, such as a model's name and revision. */
  provenance?: Record<string, string>;
  facts?: Facts;
}

export interface StageSpec<Options = unknown, Assets = unknown, Input = unknown> extends Component<Options, Input> {
  /**
   * `import.meta.url` of the file whose default export this is. Workers load the stage from there; without it, the
   * stage runs on the main thread.
   */
  module?: string;
  /** A checksum that wavemill gives a user's stage, so that a resume notices an edit. */
  code?: string;
  /** `anywhere` is light enough for the main thread, `cpu` needs a worker, `device` runs on the chosen device. */
  runs: 'anywhere' | 'cpu' | 'device';
  /** It neither reads nor changes text or metadata, so a filter on those may run ahead of it. */
  audioOnly?: boolean;
  /** For a stage that parses untrusted bytes: the seconds a clip may take. A hang or crash then costs only that clip. */
  timeout?(clip: Clip): number;
  /**
   * For a stage that only judges rows: divides its work into what needs no audio, which the planner moves ahead of
   * `audioOnly` stages, and what has to wait until the clip is decoded. `decoded` says whether it is already.
   */
  divide?(options: Options, decoded: boolean): { early?: Options; late?: Options };
  /** The metadata fields that it reads. */
  fields?(options: Options): string[];
  /** What clips hold after it. Throws an `OptionError` if `input` lacks something that it needs. */
  plan(options: Options, input: Layout): Layout;
  /** Runs once on the main thread, before any input is read. `facts` are those of the stages before it. */
  prepare?(options: Options, context: Context, facts: Facts): Promise<Prepared<Assets>>;
  /** Runs once in every thread that hosts the stage. */
  open(options: Options, assets: Assets, device: Device): Processor | Promise<Processor>;
}

export const defineStage = <Options, Assets = undefined, Input = Given<Options>>(
  spec: StageSpec<Options, Assets, Input>,
): StageSpec<Options, Assets, Input> => spec;
