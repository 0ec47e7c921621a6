import { z } from 'zod';
import { defineSource } from '../core/source.js';
import { inputOptions, listInputs } from '../io/inputs/inputs.js';
import { channelOption } from './recordings/options.js';

export default defineSource({
  name: 'yodas2',
  description:
    'Reads tars of long recordings (`audio/NAME.tar.gz`) and cuts them as their segment lists (`text/NAME.json`) say',
  options: z.strictObject({ ...inputOptions, channel: channelOption }),
  settings: ({ channel }) => ({ channel: channel ?? null }),
  async open(options, _meta, context) {
    const [files, { Recordings }, { yodasEntries }] = await Promise.all([
      listInputs(options, context),
      import('./recordings/recordings.js'),
      import('./recordings/yodas2-entries.js'),
    ]);
    const recordings = new Recordings(options.channel, context);
    return {
      shards: files.map(({ name, size, version }) => ({ name, size, version })),
      readers: 2,
      read: (index, cursor, signal) => yodasEntries(files[index]!, recordings, cursor, { ...context, signal }),
      close: () => recordings.close(),
    };
  },
});
