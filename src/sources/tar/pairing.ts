import { endOf } from '../../formats/tar.js';
import type { Part } from './samples.js';
import type { WaitingRoom } from './waiting.js';

const AHEAD_PARTS = 32;
const AHEAD_BYTES = 8 * 2 ** 20;
/** Parts at most this many places apart count as packed together. */
const NEAR_PARTS = 8;

/**
 * Gathers a tar's parts into samples. It takes one part at a time and looks a little way ahead for the rest of its
 * sample; if that does not complete the sample, the part waits. The look-ahead depends only on the position, so
 * `position`, `taken` and the waiting parts decide all that follows, and a resume needs nothing else.
 */
export class Pairing {
  /** Parts that have been read but not passed, including those that an earlier sample took. */
  private readonly ahead: Part[] = [];
  private ended = false;
  private failure?: { error: unknown; key: string | undefined };

  constructor(
    private readonly parts: AsyncIterator<Part>,
    private readonly waiting: WaitingRoom,
    private readonly suffices: (parts: Part[]) => Promise<boolean>,
    /** All before it is finished or waiting. */
    public position: number,
    /** The offsets of the finished parts after `position`. */
    readonly taken: Set<number>,
  ) {}

  /** `crowdedOut` marks a sample that had to stop waiting before the tar ended. */
  async *samples(): AsyncGenerator<{ parts: Part[]; crowdedOut: boolean }> {
    for (;;) {
      while (this.waiting.isFull()) yield { parts: this.waiting.takeOldest()!, crowdedOut: true };
      await this.lookAhead();
      const head = this.ahead[0];
      // The samples before a fault are still delivered, except the one that the fault may have cut.
      if (this.failure && (!head || head.key === this.failure.key)) throw this.failure.error;
      if (!head) break;
      const parts = this.taken.has(head.offset) ? undefined : await this.complete(head);
      for (const part of parts ?? [head]) if (part.offset >= head.offset) this.taken.add(part.offset);
      while (this.ahead[0] && this.taken.delete(this.ahead[0].offset)) this.position = endOf(this.ahead.shift()!);
      if (parts) yield { parts, crowdedOut: false };
    }
    for (let parts = this.waiting.takeOldest(); parts; parts = this.waiting.takeOldest()) {
      yield { parts, crowdedOut: false };
    }
  }

  private async lookAhead(): Promise<void> {
    while (!this.ended && !this.seesEnough()) {
      try {
        const next = await this.parts.next();
        if (next.done) this.ended = true;
        else this.ahead.push(next.value);
      } catch (error) {
        this.ended = true;
        this.failure = { error, key: this.ahead.at(-1)?.key };
      }
    }
  }

  /** The largest part is not counted, so that a long recording still meets the metadata on both sides of it. */
  private seesEnough(): boolean {
    let bytes = 0;
    let largest = 0;
    for (const { size } of this.ahead) {
      bytes += size;
      largest = Math.max(largest, size);
    }
    return this.ahead.length >= AHEAD_PARTS || bytes - largest >= AHEAD_BYTES;
  }

  /** The sample that `head` completes. Otherwise `head` is left waiting. */
  private async complete(head: Part): Promise<Part[] | undefined> {
    const mates = this.ahead.filter((part) => part.key === head.key && !this.taken.has(part.offset));
    const earlier = this.waiting.samplesOf(head.key);

    // A key may repeat. Files packed together are then a sample of their own; others pair in the order they came.
    const clashes = (sample: Part[]) => mates.some((mate) => hasEnding(sample, mate));
    if (earlier.length > 0 && earlier.every(clashes) && mates.length > 1) {
      const together = mates.every((mate, index) => mate === this.ahead[index]);
      if (together && extend([], mates).length === mates.length && (await this.isWhole(mates))) return mates;
    }
    const begun = earlier.find((sample) => !hasEnding(sample, head));
    if (begun === earlier[0]) {
      const parts = extend(begun ?? [], mates);
      const isLast = this.ended && !this.failure && parts.includes(mates.at(-1)!);
      if (isLast || (await this.isWhole(parts))) {
        if (begun) this.waiting.remove(begun);
        return parts;
      }
    }
    this.waiting.add(head, begun);
    return undefined;
  }

  /** Nothing in a tar says that a sample is over, so this also judges whether another part is likely to come. */
  private async isWhole(parts: Part[]): Promise<boolean> {
    const kinds = new Set(parts.map((part) => part.kind));
    // Where files of a kind that this sample lacks lie apart from their audio, its own may be elsewhere too.
    const loose = this.ahead.filter((part, index) => !kinds.has(part.kind) && !this.isBesideAudio(index));
    const packedTogether = parts.every((part) => this.ahead.slice(0, NEAR_PARTS).includes(part));
    const looksFinal = packedTogether ? loose.length <= 2 : loose.length === 0 && kinds.has('json');
    return looksFinal && this.suffices(parts);
  }

  private isBesideAudio(index: number): boolean {
    const { key } = this.ahead[index]!;
    return this.ahead
      .slice(Math.max(0, index - 2), index + 3)
      .some((part) => part.key === key && part.kind === 'audio');
  }
}

const hasEnding = (sample: Part[], { ending }: Part): boolean => sample.some((part) => part.ending === ending);

/** Adds mates until an ending repeats, which begins the next sample. */
function extend(sample: Part[], mates: Part[]): Part[] {
  const parts = [...sample];
  for (const mate of mates) {
    if (hasEnding(parts, mate)) break;
    parts.push(mate);
  }
  return parts;
}
