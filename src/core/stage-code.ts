import { readFileSync } from 'node:fs';
import { digest } from './hash.js';
import type { StageSpec } from './stage.js';

/** Gives a user's stage the checksum of its module's own file, or of `open` where it names no module. */
export function withCode<Spec extends Pick<StageSpec, 'module' | 'code'> & { open: unknown }>(
  spec: Spec,
  text = spec.module ? readFileSync(new URL(spec.module), 'utf8') : String(spec.open),
): Spec {
  return { ...spec, code: digest(text).slice(0, 16) };
}
