import { z } from 'zod';
import { defineSource } from '../core/source.js';
import { inputOptions, listInputs } from '../io/inputs.js';
import { fieldsOption } from './fields.js';
import { ParquetReaders } from './parquet-readers.js';

export default defineSource({
  name: 'parquet',
  description: "Reads parquet files with a column of audio files' bytes, fetching only the columns in use",
  options: z.strictObject({ ...inputOptions, fields: fieldsOption }),
  settings: ({ fields }) => ({ fields }),
  async open(options, meta, context) {
    const files = await listInputs(options, context);
    const readers = new ParquetReaders({ fields: options.fields, meta });
    return {
      shards: files.map(({ name, size, version }) => ({ name, size, version })),
      readers: 2,
      read: (index, cursor, signal) => readers.entries(files[index]!, (cursor ?? 0) as number, signal),
      close: () => readers.close(),
    };
  },
});
