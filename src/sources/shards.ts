import { OptionError } from '../core/errors.js';
import { defineSource } from '../core/source.js';
import parquet from './parquet.js';
import webdataset from './webdataset.js';

const isParquet = (location: string) => /\.(parquet|parq|pq)(\?.*)?$/i.test(location);

export default defineSource({
  ...webdataset,
  name: 'shards',
  description:
    'Reads as `parquet` if `files` ends in `.parquet`, and otherwise as `webdataset`, so that one var can name either',
  async open(options, meta, context) {
    const locations = [options.files].flat();
    if (locations.every(isParquet)) return parquet.open(options, meta, context);
    if (locations.some(isParquet))
      throw new OptionError('mixes parquet and tar files; run each kind by itself', ['files']);
    return webdataset.open(options, meta, context);
  },
});
