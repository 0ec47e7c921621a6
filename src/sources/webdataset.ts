import { z } from 'zod';
import { defineSource, USUAL_READERS } from '../core/source.js';
import { inputOptions, listInputs } from '../io/inputs/inputs.js';
import { fieldsOption } from './common/fields.js';
import { readersFor } from './common/small-shards.js';

export default defineSource({
  name: 'webdataset',
  description: 'Reads tar or tar.gz shards in which each audio file has a `.json` or `.txt` of the same name',
  options: z.strictObject({ ...inputOptions, fields: fieldsOption }),
  settings: ({ fields }) => ({ fields }),
  async open(options, meta, context) {
    const [files, { tarEntries }] = await Promise.all([listInputs(options, context), import('./tar/entries.js')]);
    return {
      shards: files.map(({ name, size, version }) => ({ name, size, version })),
      readers: readersFor(files, USUAL_READERS),
      read: (index, cursor, signal) => tarEntries(files[index]!, { fields: options.fields, meta }, cursor, signal),
      close: async () => {},
    };
  },
});
