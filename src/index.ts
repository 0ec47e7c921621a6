export { z } from 'zod';
export type { Audio, Clip, Matrix, NumberArray, Value } from './core/clip.js';
export type { Context, Device } from './core/context.js';
export { OptionError, Rejection, RunError, ShardError, UsageError } from './core/errors.js';
export { addColumns, type ColumnType, type Layout, needAudio, needColumn } from './core/layout.js';
export type { Drop, Reason } from './core/reasons.js';
export { toRows } from './core/rows.js';
export { defineSource, type Entry, type Shard, type Source, type SourceSpec } from './core/source.js';
export { defineStage, type Facts, type Prepared, type Processor, type StageSpec } from './core/stage.js';
export type { Tacotron2Config } from './formats/tacotron2.js';
export { type Bucketing, bucket, shuffle } from './library/batching.js';
export { collate, collateCsm, type Padded } from './library/collate.js';
export { each, runPipeline, sinks, source, sources, stage, stages } from './library/components.js';
export type { Settings, Share } from './library/settings.js';
export type { ClipStream, SinkStream, StageStream } from './library/streams.js';
export {
  collateTacotron2,
  type Tacotron2Batch,
  type Tacotron2Collation,
  type Tacotron2Item,
} from './library/tacotron2/batch.js';
export { openTacotron2, type Tacotron2Clips, type Tacotron2Dataset } from './library/tacotron2/dataset.js';
export type { DroppedRow } from './runtime/iterate.js';
export { Metrics } from './runtime/metrics/metrics.js';
export type { Summary } from './runtime/run.js';
