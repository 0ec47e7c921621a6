import { z } from 'zod';
import { defineSource } from '../core/source.js';
import { inputOptions, listInputs } from '../io/inputs/inputs.js';
import { fieldsOption } from './common/fields.js';
import { fetchedWhole, type Parse, readersFor } from './common/small-shards.js';
import { ParquetReaders } from './parquet/readers.js';

/** Each is a thread that holds a row group. */
const PARSERS = 2;

export default defineSource({
  name: 'parquet',
  description: "Reads parquet files with a column of audio files' bytes, fetching only the columns in use",
  options: z.strictObject({ ...inputOptions, fields: fieldsOption }),
  settings: ({ fields }) => ({ fields }),
  async open(options, meta, context) {
    const files = await listInputs(options, context);
    const parsers = new ParquetReaders({ fields: options.fields, meta });
    const parse: Parse = (file, cursor, signal) => parsers.entries(file, (cursor ?? 0) as number, signal);
    const readers = readersFor(files, PARSERS);
    const read = readers > PARSERS ? fetchedWhole(parse, PARSERS) : parse;
    return {
      shards: files.map(({ name, size, version }) => ({ name, size, version })),
      readers,
      read: (index, cursor, signal) => read(files[index]!, cursor, signal),
      close: () => parsers.close(),
    };
  },
});
