// What the stages that read w2v-BERT's features share.
import type { Context } from '../../core/context.js';
import { type Layout, needColumn } from '../../core/layout.js';
import type { Facts, Prepared } from '../../core/stage.js';
import type { HeadSetup } from './hosted.js';

export function needFeatures(layout: Layout): void {
  for (const column of ['semantic', 'semantic_valid']) needColumn(layout, column, '`- w2vBert: {}`');
}

export async function prepareHead(
  kind: HeadSetup['kind'],
  { model, weights }: { model: string; weights: string },
  context: Context,
  { semanticWidth = 1024 }: Facts,
): Promise<Prepared<HeadSetup>> {
  const { fetchModel } = await import('../../io/models/fetch.js');
  const { paths, checksum, provenance } = await fetchModel(model, [weights], context);
  return {
    assets: { kind, path: paths[weights]!, channels: semanticWidth },
    settings: { checksum },
    provenance,
  };
}
