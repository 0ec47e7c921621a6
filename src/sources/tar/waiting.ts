import type { Part } from './samples.js';

const MiB = 2 ** 20;
/** Content kept although it could be fetched again. Audio gets half, so that small files need no request. */
const CACHE_BYTES = 16 * MiB;
/** All that the waiting parts of one tar may take. */
const ROOM_BYTES = 128 * MiB;

/** Roughly what it takes to remember a part. */
const overheadOf = (part: Part): number => 400 + 2 * part.name.length;

/** The samples of a tar that still lack a part, oldest first. */
export class WaitingRoom {
  /** How many parts wait. */
  count = 0;
  private readonly samples = new Set<Part[]>();
  /** Kept, since a new iterator would step over every deleted sample again. */
  private oldestFirst?: Iterator<Part[]>;
  private readonly byKey = new Map<string, Part[][]>();
  private overhead = 0;
  private content = 0;

  /** Where parts can be fetched again, most of them wait without their content. */
  constructor(private readonly canRefetch: () => boolean) {}

  samplesOf(key: string): Part[][] {
    return this.byKey.get(key) ?? [];
  }

  all(): Part[][] {
    return [...this.samples];
  }

  /** Adds a part to a waiting sample, or to a new one, and returns that sample. */
  add(part: Part, sample: Part[] = []): Part[] {
    if (sample.length === 0) {
      this.samples.add(sample);
      this.byKey.set(part.key, [...this.samplesOf(part.key), sample]);
    }
    const budget = part.kind === 'audio' ? CACHE_BYTES / 2 : CACHE_BYTES;
    if (this.canRefetch() && this.content + part.size > budget) part.data = undefined;
    sample.push(part);
    this.account(part, 1);
    return sample;
  }

  remove(sample: Part[]): void {
    const { key } = sample[0]!;
    const others = this.samplesOf(key).filter((other) => other !== sample);
    if (others.length > 0) this.byKey.set(key, others);
    else this.byKey.delete(key);
    this.samples.delete(sample);
    for (const part of sample) this.account(part, -1);
  }

  /** What happens to be cached does not count, because a resumed read must fill up at the same part. */
  isFull(): boolean {
    return this.overhead + (this.canRefetch() ? 0 : this.content) > ROOM_BYTES;
  }

  takeOldest(): Part[] | undefined {
    if (this.samples.size === 0) return undefined;
    this.oldestFirst ??= this.samples.values();
    const sample: Part[] = this.oldestFirst.next().value;
    this.remove(sample);
    return sample;
  }

  private account(part: Part, sign: 1 | -1): void {
    this.count += sign;
    this.overhead += sign * overheadOf(part);
    this.content += sign * (part.data?.length ?? 0);
  }
}
