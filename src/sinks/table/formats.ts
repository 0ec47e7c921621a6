import { digest } from '../../core/hash.js';
import type { DataFile, TableFormat } from '../../core/sink.js';

/** Small enough for the Hub's viewer and for streaming readers to take one at a time. */
const ROW_GROUP_BYTES = 2 ** 25;

/** The files that `datasets.load_from_disk` reads. They sit in the splits' folders: at the root, `load_dataset` fails. */
function savedDatasetIndex(files: DataFile[]): Record<string, string> {
  const splits = [...new Set(files.map((file) => file.split))];
  const index: Record<string, string> = {};
  for (const split of splits) {
    const own = files.filter((file) => file.split === split);
    index[`${split}/dataset_info.json`] = '{}';
    index[`${split}/state.json`] = JSON.stringify({
      _data_files: own.map(({ path }) => ({ filename: path.slice(split.length + 1) })),
      _fingerprint: digest(own.map(({ sha256 }) => sha256).join()).slice(0, 16),
      _format_columns: null,
      _format_kwargs: {},
      _format_type: null,
      _output_all_columns: false,
      _split: split,
    });
  }
  index['dataset_dict.json'] = JSON.stringify({ splits });
  return index;
}

async function arrow(): Promise<TableFormat> {
  const { ArrowWriter, readArrow } = await import('../../formats/arrow.js');
  return {
    name: 'arrow',
    writer: (columns) => new ArrowWriter(columns),
    countRows: async (file) => readArrow(file).numRows,
    index: savedDatasetIndex,
  };
}

async function parquet(): Promise<TableFormat> {
  const [{ ArrowWriter, readArrow }, { Piscina }] = await Promise.all([
    import('../../formats/arrow.js'),
    import('piscina'),
  ]);
  // WebAssembly memory never shrinks, so a worker that has been idle for a while is let go.
  const workers = new Piscina({
    filename: new URL('../../formats/parquet-convert.js', import.meta.url).href,
    minThreads: 0,
    maxThreads: 2,
    idleTimeout: 5000,
  });

  class ParquetWriter extends ArrowWriter {
    override async finish(): Promise<Uint8Array> {
      const stream = await super.finish();
      const groupRows = Math.ceil(this.rows * Math.min(1, ROW_GROUP_BYTES / this.bytes));
      return workers.run({ stream, groupRows }, { transferList: [stream.buffer as ArrayBuffer] });
    }
  }

  return {
    name: 'parquet',
    writer: (columns) => new ParquetWriter(columns),
    countRows: async (file) => readArrow(await workers.run(file, { name: 'parquetToArrow' })).numRows,
    index: () => ({}),
  };
}

/** The table formats, each loaded when it is first needed. */
export const FORMATS = { arrow, parquet };
