import type { SinkSpec } from '../core/sink.js';
import type { SourceSpec } from '../core/source.js';
import type { StageSpec } from '../core/stage.js';
import arrow from '../sinks/arrow.js';
import dataset from '../sinks/dataset.js';
import emovaSink from '../sinks/emova.js';
import hub from '../sinks/hub.js';
import indextts2 from '../sinks/indextts2.js';
import parquetSink from '../sinks/parquet.js';
import tacotron2 from '../sinks/tacotron2.js';
import audioFiles from '../sources/audio-files.js';
import folder from '../sources/folder.js';
import instructs2s from '../sources/instructs2s.js';
import librispeech from '../sources/librispeech.js';
import manifest from '../sources/manifest.js';
import parquet from '../sources/parquet.js';
import shards from '../sources/shards.js';
import webdataset from '../sources/webdataset.js';
import yodas2 from '../sources/yodas2.js';
import conditioning from '../stages/conditioning.js';
import csm from '../stages/csm.js';
import decode from '../stages/decode.js';
import emova from '../stages/emova.js';
import filter from '../stages/filter.js';
import indexText from '../stages/index-text.js';
import mel from '../stages/mel.js';
import mimi from '../stages/mimi.js';
import normalize from '../stages/normalize.js';
import onnx from '../stages/onnx.js';
import pad from '../stages/pad.js';
import resample from '../stages/resample.js';
import semanticCodes from '../stages/semantic-codes.js';
import sequence from '../stages/sequence.js';
import snac from '../stages/snac.js';
import speakerEmbedding from '../stages/speaker-embedding.js';
import split from '../stages/split.js';
import symbols from '../stages/symbols.js';
import tokenize from '../stages/tokenize.js';
import trim from '../stages/trim.js';
import trimSilence from '../stages/trim-silence.js';
import w2vBert from '../stages/w2v-bert.js';

/** The components that a pipeline file and the library can name. Each key is the component's `name`. */
export const SOURCES = {
  webdataset,
  parquet,
  shards,
  manifest,
  folder,
  librispeech,
  instructs2s,
  yodas2,
  audioFiles,
} satisfies Record<string, SourceSpec>;
export const STAGES = {
  filter,
  decode,
  resample,
  trim,
  tokenize,
  sequence,
  csm,
  indexText,
  normalize,
  trimSilence,
  pad,
  mel,
  symbols,
  speakerEmbedding,
  mimi,
  snac,
  onnx,
  emova,
  w2vBert,
  semanticCodes,
  conditioning,
  split,
} satisfies Record<string, StageSpec>;
export const SINKS = {
  arrow,
  parquet: parquetSink,
  hub,
  dataset,
  tacotron2,
  emova: emovaSink,
  indextts2,
} satisfies Record<string, SinkSpec>;
