import pLimit from 'p-limit';
import type { Context } from '../../core/context.js';
import type { Source } from '../../core/source.js';
import type { Mark } from '../../formats/lines.js';
import { checkCount } from '../../io/inputs/input-file.js';
import { headerValues, listInputs } from '../../io/inputs/inputs.js';
import type { ManifestOptions } from '../manifest.js';
import { Recordings } from '../recordings/recordings.js';
import { AudioFinder, rootsOf } from './audio.js';
import { manifestEntries } from './entries.js';
import { ManifestFile } from './file.js';
import { formOf } from './form.js';
import { namerOf } from './names.js';
import { jsonRows, tableRows } from './rows.js';
import { textOf } from './text.js';

const OPENED_AT_ONCE = 16;

export async function openManifests(options: ManifestOptions, meta: string[], context: Context): Promise<Source> {
  const roots = await rootsOf(options.audioRoot, headerValues(options.headers));
  const files = await listInputs(options, context);
  const shardBytes = Math.ceil(options.shardKilobytes * 1024);
  checkCount(
    files.reduce((sum, { size }) => sum + (size ?? 0) / shardBytes, 0),
    'shardKilobytes',
  );
  const selection = { fields: options.fields, meta };
  const namer = namerOf(selection);
  const recordings = new Recordings(options.channel, context);

  const readings = await pLimit(OPENED_AT_ONCE).map(files, async (file) => {
    const text = textOf(file, options.encoding);
    const form = await formOf(text, options, namer, context);
    const start = form.table?.names.find((name) => /^(start|begin)([ _]?time)?$/i.test(name));
    if (start && options.fields.offset === undefined) {
      context.log(
        `${file.name}: files are read whole. To cut segments, set \`fields: { offset: ${start}, end: NAME }\``,
      );
    }
    return {
      manifest: new ManifestFile(file, text, form, shardBytes),
      readRow: form.table ? tableRows(form.table, selection) : jsonRows(namer),
      finder: new AudioFinder(file.place, roots),
      recordings,
      selection,
    };
  });
  const parts = readings.flatMap((reading) => reading.manifest.shards.map((shard, part) => ({ reading, shard, part })));
  return {
    shards: parts.map(({ shard }) => shard),
    read(index, cursor, signal) {
      const { reading, part } = parts[index]!;
      return manifestEntries(reading, part, (cursor ?? undefined) as Mark | undefined, { ...context, signal });
    },
    close: () => recordings.close(),
  };
}
