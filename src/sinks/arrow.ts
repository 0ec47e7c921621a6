import { defineSink } from '../core/sink.js';
import { folderStore } from '../io/stores/folder.js';
import { FORMATS } from './table/formats.js';
import { folderOptions } from './table/options.js';

export default defineSink({
  name: 'arrow',
  description: 'Writes Arrow files to a folder that opens with `datasets.load_dataset` and `datasets.load_from_disk`.',
  options: folderOptions,
  open: async ({ path }, context) => ({ store: folderStore(path, context), format: await FORMATS.arrow() }),
});
