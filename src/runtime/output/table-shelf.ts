import type { TableSink } from '../../core/sink.js';
import { CARD_PATH, type Card, renderCard } from './card.js';
import { cellsOf } from './cells.js';
import type { ColumnPlan } from './columns.js';
import { countsOf, readText, recordsByInput } from './records.js';
import type { Holdings, Shelf } from './shelf.js';

/** Rows as Arrow or parquet tables, one for each split, under a dataset card. */
export function tableShelf(
  { store, format }: TableSink,
  plans: ColumnPlan[],
  about: Pick<Card, 'definition' | 'provenance'>,
): Shelf {
  const card = async ({ columns, shards }: Holdings, result?: Card['result']) => ({
    [CARD_PATH]: renderCard(await readText(store, CARD_PATH), {
      ...about,
      format: format.name,
      columns,
      shards,
      result,
    }),
  });
  return {
    format: format.name,
    extension: format.name,

    async withdraw(before, holdings) {
      const earlier = before ? [...recordsByInput(before).values()].flat() : [];
      const index = Object.keys(format.index(earlier.flatMap(({ data }) => data)));
      return { texts: await card(holdings), remove: index.filter((path) => before?.paths.has(path)).reverse() };
    },

    shelver: async ({ columns }) => ({
      shelve(part, { clip, ownsAudio }) {
        if (!clip) return;
        const cells = cellsOf(clip, plans, columns);
        part
          .table(clip.split ?? 'train', () => format.writer(columns))
          .add(cells, ownsAudio ? clip.audio?.samples : undefined);
      },
    }),

    async publish(holdings) {
      const files = holdings.records.flatMap(({ data }) => data);
      const counts = countsOf(holdings.records);
      return { texts: { ...format.index(files), ...(await card(holdings, { counts, files })) }, remove: [], notes: [] };
    },
  };
}
