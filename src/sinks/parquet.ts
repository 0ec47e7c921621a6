import { defineSink } from '../core/sink.js';
import { folderStore } from '../io/folder-store.js';
import { FORMATS } from './formats.js';
import { folderOptions } from './options.js';

export default defineSink({
  name: 'parquet',
  description: 'Writes zstd parquet files to a folder that opens with `datasets.load_dataset`.',
  options: folderOptions,
  open: async ({ path }, context) => ({ store: folderStore(path, context), format: await FORMATS.parquet() }),
});
