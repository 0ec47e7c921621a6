import { defineSink } from '../core/sink.js';
import { folderStore } from '../io/stores/folder.js';
import { FORMATS } from './table/formats.js';
import { folderOptions } from './table/options.js';

export default defineSink({
  name: 'parquet',
  description: 'Writes zstd parquet files to a folder that opens with `datasets.load_dataset`.',
  options: folderOptions,
  open: async ({ path }, context) => ({ store: folderStore(path, context), format: await FORMATS.parquet() }),
});
