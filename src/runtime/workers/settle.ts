import type { Clip, Value } from '../../core/clip.js';
import { isMap } from '../../core/json.js';

function copyOf(value: unknown): unknown {
  // A Buffer's own `slice` does not copy.
  if (value instanceof Uint8Array) return new Uint8Array(value);
  if (ArrayBuffer.isView(value)) return (value as Float32Array).slice();
  if (Array.isArray(value)) return value.map(copyOf);
  return isMap(value) && 'data' in value ? { ...value, data: copyOf(value.data) } : value;
}

const secondsOf = ({ audio }: Clip) => audio && audio.samples.length / audio.rate;

/**
 * Gives a function to call once a stage of the user's own is through with the clip. The columns that it set may be
 * views of the audio, which is moved and freed, or of an array that it fills again. It may also have cut the audio.
 */
export function settler(clip: Clip): () => void {
  const before = { ...clip.columns };
  const seconds = secondsOf(clip);
  return () => {
    const { columns } = clip;
    for (const [name, value] of Object.entries(columns)) {
      if (value !== before[name]) columns[name] = copyOf(value) as Value;
    }
    const now = secondsOf(clip);
    if (now !== undefined && now !== seconds) clip.duration = now;
  };
}
