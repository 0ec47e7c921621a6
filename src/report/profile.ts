import { seeded } from '../core/random.js';
import { Codebooks, type CodeUsage } from './codebooks.js';
import { Distribution, type Histogram } from './distribution.js';
import { type SpeakerSummary, Speakers } from './speakers.js';

const SAMPLE_ROWS = 8;
const LONGEST_NAME = 200;

/** A row as text, by column. */
export type SampleRow = Record<string, string>;

export interface RowSummary {
  rows: number;
  duration?: Histogram;
  /** Of the transcripts, in characters. */
  text?: Histogram;
  /** Of the list columns whose length varies. Those that are alike, such as ids and their mask, share an entry. */
  lengths: (Histogram & { columns: string[] })[];
  speakers: SpeakerSummary;
  codes?: CodeUsage;
  samples: SampleRow[];
}

export const shortened = (text: string, most: number): string =>
  text.length > most ? `${text.slice(0, most).toWellFormed()}…` : text;

function characters(text: string): number {
  let count = 0;
  for (const _ of text) count++;
  return count;
}

/** What is learnt from the rows themselves, in memory that does not grow with their number. */
export class Profile {
  readonly codebooks = new Codebooks();
  private rows = 0;
  private readonly duration = new Distribution(0.01);
  private readonly text = new Distribution(1);
  private readonly lengths = new Map<string, Distribution>();
  private readonly speakers = new Speakers();
  private readonly samples: SampleRow[] = [];
  private readonly random = seeded(1);

  /** `show` is called only for a row that becomes a sample. */
  add({ duration, text, speaker }: Record<string, unknown>, show: () => SampleRow): void {
    if (typeof duration === 'number') this.duration.add(duration);
    if (typeof text === 'string') this.text.add(characters(text));
    if (speaker != null) this.speakers.add(shortened(String(speaker), LONGEST_NAME), Number(duration) || 0);
    const place = this.rows < SAMPLE_ROWS ? this.rows : Math.floor(this.random() * (this.rows + 1));
    if (place < SAMPLE_ROWS) this.samples[place] = show();
    this.rows++;
  }

  lengthsOf(column: string): Distribution {
    if (!this.lengths.has(column)) this.lengths.set(column, new Distribution(1));
    return this.lengths.get(column)!;
  }

  summary(): RowSummary {
    const lengths = new Map<string, RowSummary['lengths'][number]>();
    for (const [column, distribution] of this.lengths) {
      const histogram = distribution.histogram();
      const key = JSON.stringify(histogram);
      if (!histogram || histogram.min === histogram.max) continue;
      lengths.set(key, { ...histogram, columns: [...(lengths.get(key)?.columns ?? []), column] });
    }
    return {
      rows: this.rows,
      duration: this.duration.histogram(),
      text: this.text.histogram(),
      lengths: [...lengths.values()],
      speakers: this.speakers.summary(),
      codes: this.codebooks.usage(),
      samples: this.samples,
    };
  }
}
