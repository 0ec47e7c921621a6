import { posix } from 'node:path';
import { Rejection } from '../../core/errors.js';
import { type TarMember, TarReader } from '../../formats/tar.js';
import type { InputFile } from '../../io/inputs/inputs.js';
import { tooLarge } from '../../io/local-file.js';

const MOST_HOPS = 8;
/** What the files that are linked to may take, where they have to stay in memory. */
const HELD_BYTES = 128 * 2 ** 20;

const plain = (name: string) => posix.normalize(name).replace(/^\/+/, '');

/**
 * Follows a tar's links to other members, as `tar` makes of files that are the same. It reads the tar again to find
 * them, and only once a link is asked for, so the result is the same wherever a resume begins.
 */
export class TarLinks {
  private found?: Promise<{ targets: Map<number, TarMember>; held?: Map<number, Uint8Array> }>;

  constructor(
    private readonly file: InputFile,
    private readonly signal: AbortSignal,
  ) {}

  /** The content behind a link, in a buffer of its own, or the reason why there is none. */
  async load(link: TarMember, limit: number): Promise<Uint8Array | string> {
    this.found ??= this.find();
    const { targets, held } = await this.found;
    const target = targets.get(link.offset);
    if (!target) return 'is a link to a file outside the tar';
    if (target.size > limit) throw tooLarge(link.name, target.size, limit);
    if (!held) return this.file.range(target.offset, target.offset + target.size, this.signal);
    const bytes = held.get(target.offset);
    if (!bytes)
      throw new Rejection('too_large', `${link.name} is one of too many links for a compressed tar; gunzip it`);
    return bytes.slice();
  }

  private pass(): TarReader {
    return new TarReader(this.file.name, this.file.stream(0, this.signal), 0);
  }

  private async find() {
    const tar = this.pass();
    const byName = new Map<string, TarMember | undefined>();
    const links = new Map<number, TarMember | undefined>();
    for await (const member of tar.members(() => false)) {
      // A hard link is to the last file so far of that name.
      const meant = member.type === 'link' ? byName.get(plain(member.target ?? '')) : member;
      if (member.type === 'link' || member.type === 'symlink') links.set(member.offset, meant);
      byName.set(plain(member.name), meant);
    }
    const targets = new Map<number, TarMember>();
    for (let [offset, member] of links) {
      for (let hops = 0; hops < MOST_HOPS && member?.type === 'symlink'; hops++) {
        const { name, target = '' }: TarMember = member;
        member = posix.isAbsolute(target) ? undefined : byName.get(plain(posix.join(posix.dirname(name), target)));
      }
      if (member?.type === 'file') targets.set(offset, member);
    }
    return {
      targets,
      held: tar.compressed ? await this.hold(new Set([...targets.values()].map(({ offset }) => offset))) : undefined,
    };
  }

  private async hold(offsets: Set<number>): Promise<Map<number, Uint8Array>> {
    const held = new Map<number, Uint8Array>();
    let room = HELD_BYTES;
    const wanted = ({ offset, size }: TarMember) => {
      if (!offsets.has(offset) || size > room) return false;
      room -= size;
      return true;
    };
    if (offsets.size === 0) return held;
    for await (const { offset, data } of this.pass().members(wanted)) if (data) held.set(offset, data);
    return held;
  }
}
