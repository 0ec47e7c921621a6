import { z } from 'zod';
import type { ClipFormat } from '../../core/clip-format.js';
import type { Component } from '../../core/component.js';
import type { Layout } from '../../core/layout.js';
import type { SinkOptions, SinkSpec } from '../../core/sink.js';
import { folderStore } from '../../io/stores/folder.js';
import { folderOptions } from '../table/options.js';

/** The options that all sinks share which keep each clip in files of its own. */
export const perClipOptions = {
  path: folderOptions.shape.path.describe('The output folder. It must be new, empty, or written by this sink before'),
  overwrite: z
    .boolean()
    .default(false)
    .describe('Discard what a finished output holds, or one made with other settings, and make every clip again'),
};

interface PerClipSpec<Options, Input, Entry> extends Component<Options, Input> {
  needs: NonNullable<SinkSpec<Options & SinkOptions>['needs']>;
  /** `flat` if the output's reader would erase a folder of records. */
  kind?: 'flat';
  format(options: Options, layout: Layout): ClipFormat<Entry> | Promise<ClipFormat<Entry>>;
}

export function defineClipSink<Options extends { path: string; overwrite: boolean }, Input, Entry>({
  format,
  kind,
  ...spec
}: PerClipSpec<Options, Input, Entry>): SinkSpec<Options & SinkOptions, Input> {
  return {
    ...spec,
    open: async (options, context, layout) => ({
      store: folderStore(options.path, context, kind),
      clips: await format(options, layout),
      overwrite: options.overwrite,
    }),
  };
}
