const MiB = 2 ** 20;

/** Input past these is refused before it can exhaust memory. Each is well above real speech data. */
export const LIMITS = {
  /** One audio file inside a shard. */
  entryBytes: 1536 * MiB,
  /** One JSON or text file inside a shard. */
  jsonBytes: 16 * MiB,
  /** A list that is read whole: InstructS2S's pairs, or the segments of a YODAS2 tar. */
  listBytes: 256 * MiB,
  /** The columns read from one parquet row group, uncompressed. */
  rowGroupBytes: 768 * MiB,
  /** One transcript that is tokenized, in UTF-16 code units. */
  textLength: 1_000_000,
  /** Characters in the transcripts of one clip that `symbols` takes. */
  symbolText: 100_000,
  /** The float samples of all channels of a file that ffmpeg decodes. */
  ffmpegBytes: 2000 * MiB,
  /** Channels in one audio file. */
  channels: 64,
  /** The lowest sample rate, in Hz. */
  minSampleRate: 1000,
  /** The highest sample rate, in Hz. */
  maxSampleRate: 768_000,
  /** One decoded clip, in seconds. */
  clipSeconds: 4 * 3600,
  /** One decoded clip, in samples per channel. */
  clipSamples: 4 * 3600 * 48_000,
  /** A pipeline file, before and after its variables and aliases are expanded. */
  pipelineBytes: 4 * MiB,
  /** Input files after braces and globs are expanded. */
  inputFiles: 100_000,
} as const;

/** How long a file may take to decode. Opus at 6 kbit/s has the most work per byte, and needs about a tenth of this. */
export const decodeSeconds = (bytes: number): number => 20 + bytes / 50_000;
