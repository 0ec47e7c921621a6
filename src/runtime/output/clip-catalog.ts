import { type Clip, PLACE_FIELDS } from '../../core/clip.js';
import { digest } from '../../core/hash.js';
import type { ClipSink } from '../../core/sink.js';
import { mapInOrder } from '../flow.js';
import type { Item, Row } from '../row.js';
import { toText } from './cells.js';
import { type ClipLine, folded, INDEX_FORMAT, readLines, sourceOf } from './clip-index.js';
import type { Part } from './parts.js';
import { INDEX_FOLDER } from './records.js';

const short = (...pieces: Parameters<typeof digest>) => Buffer.from(digest(...pieces), 'hex').toString('hex', 0, 12);

type Mark = Pick<ClipLine, 'key' | 'origin' | 'sound' | 'source'> & { kept?: { line: ClipLine; clip: Clip } };

/** Gives each clip of a per-clip output a name of its own, and spares the stages those that the output has. */
export class Catalog {
  /** The key of the clip that has each stem, among the present inputs. */
  private readonly claims = new Map<string, string>();
  /** What earlier inputs left, by stem, and the stems by key and by origin. */
  private readonly earlier = new Map<string, ClipLine>();
  private readonly stems = new Map<string, string>();
  private readonly marks = new WeakMap<Row, Mark>();

  private constructor(private readonly sink: ClipSink) {}

  static async load(sink: ClipSink, parts: { retired: string[]; present: string[] }): Promise<Catalog> {
    const catalog = new Catalog(sink);
    const { earlier, stems, claims } = catalog;
    for (const part of parts.retired) {
      for (const line of await readLines(sink.store, part)) {
        const stem = folded(line.stem);
        const before = earlier.get(stem);
        // Two tasks gave different clips this name, so neither may take it for its own.
        const contested = before && before.files.length > 0 && before.origin !== line.origin;
        earlier.set(stem, contested ? { ...line, key: '', origin: '', sound: '' } : line);
        stems.set(line.key, stem).set(line.origin, stem);
      }
    }
    for (const part of parts.present) {
      for (const { stem, key, files } of await readLines(sink.store, part)) {
        if (files.length > 0) claims.set(folded(stem), key);
      }
    }
    return catalog;
  }

  /** Notes what each row is made of. One that the output has goes on without its clip, past the stages. */
  async *recognise(items: AsyncIterable<Item>): AsyncGenerator<Item> {
    const weight = ({ clip }: Item) => clip?.encoded?.length ?? 0;
    yield* mapInOrder(items, { most: 16, weight, budget: 2 ** 25 }, async (item) => {
      if (item.clip) await this.mark(item, item.clip);
      return item;
    });
  }

  private async mark(row: Row, clip: Clip): Promise<void> {
    const { id, path, shard, text, speaker } = clip;
    // A clip is the same clip when others join its speaker.
    const meta = Object.fromEntries(Object.entries(clip.meta).filter(([name]) => !PLACE_FIELDS.includes(name)));
    const origin = short(toText([id, path ?? shard]));
    const audio = digest(clip.encoded ?? clip.audio?.samples ?? '');
    const key = short(toText([id, path, text, speaker, meta]), audio);
    // A cache that goes by the audio's path has a use for each copy.
    const sound = short(toText([id, this.sink.clips.sharedStems ? path : null]), audio);
    const mark: Mark = { key, origin, sound, source: await sourceOf(path) };
    this.marks.set(row, mark);
    if (this.sink.clips.wantsAudio?.(clip) === false) clip.audioUnwanted = true;
    const stem = this.stems.get(key) ?? '';
    const line = this.earlier.get(stem);
    if (line?.key !== key || !(await this.intact(line)) || (this.claims.get(stem) ?? key) !== key) return;
    this.claims.set(stem, key);
    mark.kept = { line, clip: { ...clip, encoded: undefined, audio: undefined, duration: line.duration } };
    row.clip = undefined;
  }

  private async intact({ files }: ClipLine): Promise<boolean> {
    for (const { path, sha256 } of files) {
      const bytes = await this.sink.store.read(path);
      if (!bytes || digest(bytes) !== sha256) return false;
    }
    return files.length > 0;
  }

  /** Puts a row's files and its line of the index in a part. Throws a `Rejection` if the format does. */
  shelve(part: Part, row: Row): void {
    const mark = this.marks.get(row);
    if (!mark) return;
    const { kept, ...identity } = mark;
    if (kept) row.clip = kept.clip;
    const line = kept?.line ?? (row.clip ? this.write(part, row.clip, identity) : this.withdrawal(identity));
    if (line) part.table(INDEX_FOLDER, () => INDEX_FORMAT.writer([])).add([JSON.stringify({ ...line, ...identity })]);
  }

  private write(part: Part, clip: Clip, { key, origin, sound }: Mark): Omit<ClipLine, keyof Mark> {
    const { clips: format } = this.sink;
    const available = (stem: string) => {
      const [claim, line] = [this.claims.get(stem), this.earlier.get(stem)];
      return claim ? claim === key : !line || line.files.length === 0 || line.origin === origin || line.sound === sound;
    };
    const wanted = format.stem(clip);
    const names = [wanted, `${wanted}-${origin.slice(0, 8)}`];
    const stem = format.sharedStems ? wanted : (names.find((name) => available(folded(name))) ?? `${wanted}-${key}`);
    const { files, entry } = format.write(clip, stem);
    this.claims.set(folded(stem), key);
    part.addFiles(files);
    return {
      id: clip.id,
      stem,
      split: clip.split ?? 'train',
      duration: clip.duration ?? 0,
      text: clip.text,
      speaker: clip.speaker,
      files: files.map(({ path, bytes }) => ({ path, sha256: digest(bytes) })),
      entry,
    };
  }

  /** A clip that has changed and is dropped now must not live on as it was. */
  private withdrawal({ origin }: Mark): ClipLine | undefined {
    const stem = this.stems.get(origin) ?? '';
    const line = this.earlier.get(stem);
    return line && !this.claims.has(stem) ? { ...line, files: [], entry: null } : undefined;
  }
}
