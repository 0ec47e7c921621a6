import { OptionError } from './errors.js';

export const DATA_TYPES = [
  'string',
  'binary',
  'bool',
  'int8',
  'int16',
  'int32',
  'int64',
  'float32',
  'float64',
] as const;
export type DataType = (typeof DATA_TYPES)[number];

export interface ColumnType {
  dtype: DataType;
  /** 0 for a scalar, 1 for a list, 2 for a list of lists. */
  rank: 0 | 1 | 2;
  /** Only a step towards other columns, so not written unless the sink's `columns` asks for it. */
  intermediate?: boolean;
}

/** What every clip holds at one point of a pipeline, known before any byte is read. */
export interface Layout {
  audio: 'encoded' | 'decoded';
  /** The sample rate, once a stage has fixed it. */
  rate?: number;
  /** The columns that stages have added. */
  columns: Record<string, ColumnType>;
  /** How the stages so far treat the audio, for a sink that records it. */
  recipe?: {
    trimDb?: number;
    padding?: number;
    mel?: { rate: number; fftSize: number; window: number; hop: number; bands: number; fmin: number; fmax: number };
  };
}

export const SOURCE_LAYOUT: Layout = { audio: 'encoded', columns: {} };

/** Throws unless the clips are decoded and, where `rate` is given, at that rate. */
export function needAudio(layout: Layout, rate?: number): void {
  if (layout.audio !== 'decoded') throw new OptionError('needs decoded audio; put `- decode: {}` before it');
  if (rate !== undefined && layout.rate !== rate) {
    const found = layout.rate === undefined ? '' : `, not ${layout.rate} Hz`;
    throw new OptionError(`needs audio at ${rate} Hz${found}; put \`- resample: { rate: ${rate} }\` before it`);
  }
}

/** Throws unless an earlier stage has added `column`. `maker` names the stages that would. */
export function needColumn(layout: Layout, column: string, maker: string): void {
  if (!Object.hasOwn(layout.columns, column)) throw new OptionError(`needs \`${column}\`; put ${maker} before it`);
}

export function addColumns(layout: Layout, columns: Record<string, ColumnType>): Layout {
  const taken = Object.keys(columns).find((name) => Object.hasOwn(layout.columns, name));
  if (taken) throw new OptionError(`adds the column \`${taken}\`, which an earlier stage has added already`);
  for (const [name, { dtype, rank }] of Object.entries(columns)) {
    if (DATA_TYPES.includes(dtype) && [0, 1, 2].includes(rank)) continue;
    throw new OptionError(
      `its column \`${name}\` needs a \`rank\` of 0, 1 or 2, and a \`dtype\` from ${DATA_TYPES.join(', ')}`,
    );
  }
  return { ...layout, columns: { ...layout.columns, ...columns } };
}
