import { z } from 'zod';
import { defineSink } from '../core/sink.js';
import { hubStore, repoId } from '../io/stores/hub.js';
import { FORMATS } from './table/formats.js';
import { tableOptions } from './table/options.js';

export default defineSink({
  name: 'hub',
  description:
    'Uploads zstd parquet files from memory to a dataset repository on the Hugging Face Hub, as they are made.',
  options: z.strictObject({
    repo: repoId.describe(
      'The repository, as owner/name. It must be new, empty, or from an earlier attempt at the same run',
    ),
    private: z.boolean().default(true).describe('Whether a new repository is private. An existing one stays as it is'),
    ...tableOptions,
  }),
  open: async (options, context) => ({ store: hubStore(options, context), format: await FORMATS.parquet() }),
});
