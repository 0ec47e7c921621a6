import pLimit from 'p-limit';
import type { RejectedRow } from '../../core/clip-format.js';
import type { ClipSink } from '../../core/sink.js';
import type { Staged, Store } from '../../core/store.js';
import { Catalog } from './clip-catalog.js';
import {
  folded,
  INDEX_FORMAT,
  indexOf,
  latestLines,
  PUBLISHED_PATH,
  readLines,
  readPublished,
  sourceOf,
} from './clip-index.js';
import { countsOf, INDEX_FOLDER, type Output, recordsByInput } from './records.js';
import type { Shelf } from './shelf.js';

const published = (complete: boolean, files: string[]) => ({
  [PUBLISHED_PATH]: `${JSON.stringify({ complete, files })}\n`,
});

async function filesListed(store: Store, parts: string[]): Promise<Set<string>> {
  const paths = new Set<string>();
  for (const part of parts) {
    for (const { files } of await readLines(store, part)) for (const { path } of files) paths.add(path);
  }
  return paths;
}

/**
 * The inputs whose list of rejects is gone, or with a clip whose audio has changed, whose files are gone, or whose name
 * another task gave out too.
 */
async function staleInputs({ store, clips }: ClipSink, output: Output): Promise<Set<number>> {
  const stale = new Set<number>();
  const owners = new Map<string, [key: string, input: number]>();
  // Another task's file may be newer than the listing.
  const gone = async (path: string) => !output.paths.has(path) && !(await store.read(path));
  for (const [input, records] of recordsByInput(output)) {
    for (const { rejects } of records) if (rejects && (await gone(rejects.path))) stale.add(input);
    for (const part of indexOf(records)) {
      await pLimit(32).map(await readLines(store, part), async ({ stem, key, source, files }) => {
        if (files.length === 0) return;
        const [otherKey = key, other] = owners.get(folded(stem)) ?? [];
        if (otherKey !== key) stale.add(input).add(other!);
        if (!clips.sharedStems) owners.set(folded(stem), [key, input]);
        for (const { path } of files) if (await gone(path)) stale.add(input);
        const now = await sourceOf(source?.path);
        if (now && now.stamp !== source?.stamp) stale.add(input);
      });
    }
  }
  return stale;
}

/** Each clip in files of its own. With `prune`, publishing removes the clips that the present inputs do not have. */
export function clipShelf(sink: ClipSink, prune: boolean): Shelf {
  const { store, clips: format } = sink;
  return {
    format: format.name,
    extension: INDEX_FORMAT.name,

    review: async (output) => ({
      stale: await staleInputs(sink, output),
      overwrite: sink.overwrite,
      published: (await readPublished(store)).complete,
    }),

    async withdraw(_, { records, retired }, strays) {
      const orphans = await filesListed(
        store,
        strays.filter((path) => path.startsWith(INDEX_FOLDER)),
      );
      if (orphans.size > 0) {
        for (const path of await filesListed(store, indexOf([...retired, ...records]))) orphans.delete(path);
      }
      // While clips are only being added, what was published stays usable.
      const { files } = await readPublished(store);
      const discarded = records.length + retired.length === 0 ? files : [];
      return { texts: published(false, files), remove: [], orphans: [...discarded, ...orphans] };
    },

    shelver: ({ records, retired }) => Catalog.load(sink, { retired: indexOf(retired), present: indexOf(records) }),

    async publish({ records, retired }) {
      const stored = new Set(await store.list(''));
      const present = new Set(indexOf(records));
      const latest = await latestLines(store, indexOf([...retired, ...records]));
      // A clip that has been written again under another name is not held twice.
      const sounds = new Set<string>();
      if (retired.length > 0) {
        for await (const [{ sound }, part] of latest()) if (present.has(part)) sounds.add(sound);
      }
      async function* held() {
        for await (const [line, part] of latest()) {
          const whole = line.files.length > 0 && line.files.every(({ path }) => stored.has(path));
          if (whole && (present.has(part) || !(prune || sounds.has(line.sound)))) yield line;
        }
      }

      const add: Staged[] = [];
      const notes: string[] = [];
      await format.publish({
        clips: held,
        async *rejects() {
          for (const { rejects } of records) if (rejects) yield* await readLines<RejectedRow>(store, rejects.path);
        },
        counts: countsOf(records),
        read: (path) => store.read(path),
        write: async (path, content) => void add.push(await store.stage(path, content)),
        note: (line) => void notes.push(line),
      });

      const files = add.map(({ path }) => path);
      const obsolete = await filesListed(store, indexOf(retired));
      if (obsolete.size > 0) for await (const line of held()) for (const { path } of line.files) obsolete.delete(path);
      const remove = [...obsolete, ...(await readPublished(store)).files].filter((path) => !files.includes(path));
      return { add, remove, notes, texts: published(true, files) };
    },
  };
}
