import { segmentFile } from '../../audio/segment.js';
import type { Audio, Clip } from '../../core/clip.js';
import { Rejection } from '../../core/errors.js';

/** Times are rounded, and decoders disagree on a compressed file's length by a frame or two. */
const SLACK_SECONDS = 0.1;

/** In seconds. Without a duration, it lasts to the end of the recording. */
export interface Segment {
  start: number;
  duration: number | null;
}

/** Gives a clip its piece of a recording. The recording is not asked for if the times alone are wrong. */
export async function cutInto(
  clip: Clip,
  { start, duration }: Segment,
  recording: () => Promise<Audio & { path?: string }>,
): Promise<void> {
  const at = (seconds: number) => `${Number(seconds.toFixed(3))} s`;
  if (duration === 0) throw new Rejection('empty_audio', `the segment begins and ends at ${at(start)}`);
  if (duration !== null && duration < 0) {
    throw new Rejection(
      'bad_metadata',
      `the segment ends at ${at(start + duration)}, before its start at ${at(start)}`,
    );
  }
  const { samples, rate, path } = await recording();
  const length = samples.length / rate;
  const end = duration === null ? length : start + duration;
  if (start >= length || end > length + SLACK_SECONDS) {
    const reach = start >= length ? `begins at ${at(start)}` : `ends at ${at(end)}`;
    throw new Rejection('truncated_audio', `the segment ${reach}, but the recording lasts ${at(length)}`);
  }
  const first = Math.round(start * rate);
  const piece = samples.subarray(first, duration === null ? undefined : first + Math.round(duration * rate));
  if (piece.length === 0) throw new Rejection('empty_audio', `the segment at ${at(start)} is shorter than a sample`);
  clip.encoded = segmentFile({ samples: piece, rate });
  clip.duration = piece.length / rate;
  if (path && piece.length === samples.length) clip.path = path;
}
