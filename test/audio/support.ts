import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { pageChecksum } from '../../src/audio/codecs/ogg-pages.js';
import type { Audio, Clip } from '../../src/core/clip.js';
import { Rejection } from '../../src/core/errors.js';
import type { RejectReason } from '../../src/core/reasons.js';
import type { StageSpec } from '../../src/core/stage.js';
import decode from '../../src/stages/decode.js';
import { repoPath } from '../support/files.js';

export const FIXTURES = repoPath('test/fixtures/audio');

export const fixture = (name: string): Buffer => readFileSync(`${FIXTURES}/${name}`);

export function clipOf(fields: Partial<Clip>): Clip {
  return { id: 'clip', shard: 'shard', text: null, speaker: null, duration: null, meta: {}, columns: {}, ...fields };
}

/** Passes one clip through a stage, given its options as a pipeline file would. */
export async function runStage<Options, Assets>(
  stage: StageSpec<Options, Assets | undefined>,
  options: object,
  fields: Partial<Clip>,
) {
  const processor = await stage.open(stage.options.parse(options), undefined, { provider: 'cpu', index: 0 });
  assert('each' in processor);
  const clip = clipOf(fields);
  await processor.each(clip);
  return clip;
}

export async function decoded(encoded: Uint8Array, channel?: number): Promise<Audio> {
  return (await runStage(decode, { channel }, { encoded })).audio!;
}

export function assertRejected(work: Promise<unknown>, reason: RejectReason, detail = /./): Promise<void> {
  return assert.rejects(work, (error) => {
    assert(error instanceof Rejection, String(error));
    assert.equal(error.reason, reason, error.message);
    assert.match(error.message, detail);
    return true;
  });
}

/** A fixture, changed in place by `change`. */
export function edited(name: string, change: (bytes: Buffer) => unknown): Buffer {
  const bytes = fixture(name);
  change(bytes);
  return bytes;
}

/** Views of an Ogg file's pages. */
export function oggPages(bytes: Buffer): Buffer[] {
  const pages = [];
  for (let start = 0; start < bytes.length; ) {
    const next = bytes.indexOf('OggS', start + 1);
    const end = next < 0 ? bytes.length : next;
    pages.push(bytes.subarray(start, end));
    start = end;
  }
  return pages;
}

/** Makes an edited Ogg file's checksums right again. */
export function resealed(bytes: Buffer): Buffer {
  for (const page of oggPages(bytes)) if (page.length >= 27) page.writeUInt32LE(pageChecksum(page), 22);
  return bytes;
}
