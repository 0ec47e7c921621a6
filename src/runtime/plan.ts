import type { Json } from '../core/clip.js';
import type { Layout } from '../core/layout.js';
import type { SinkOptions, SinkSpec } from '../core/sink.js';
import type { SourceSpec } from '../core/source.js';
import type { Facts, StageSpec } from '../core/stage.js';
import type { ColumnPlan } from './output/columns.js';

export interface Configured<Spec, Options = unknown> {
  spec: Spec;
  options: Options;
  /** Turns an `OptionError` about this component into one that says where it was configured. Others pass unchanged. */
  locate(error: unknown): unknown;
}

export interface PlannedStage extends Configured<StageSpec> {
  /** Unique in the pipeline: names the stage in metrics and rejects. */
  label: string;
}

/** A checked source and its stages. */
export interface Flow {
  source: Configured<SourceSpec>;
  /** In the order in which they run. */
  stages: PlannedStage[];
  /** What the clips hold after the last stage. */
  layout: Layout;
  /** The metadata fields that are in use. */
  fields: string[];
  /** What is known of clips that have been through stages before this source. */
  facts?: Facts;
  maxRejectRate: number;
  runtime: { workers?: number; readers?: number; checkpointSeconds: number };
}

/** A checked pipeline, ready to run. */
export interface Plan extends Flow {
  sink: Configured<SinkSpec, SinkOptions>;
  columns: ColumnPlan[];
  /** The pipeline as the user wrote it, with its variables filled in. For the dataset card. */
  definition: Json;
}

/** Runs a component's own code, so that an error about its options says where they were written. */
export async function located<T>(component: Pick<Configured<unknown>, 'locate'>, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw component.locate(error);
  }
}
