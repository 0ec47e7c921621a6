import { RunError } from '../../core/errors.js';
import { retrying, Transient } from '../http/retry.js';
import { Refused } from '../http/send.js';
import { redact } from '../redact.js';
import { MemoryBlob } from './memory-blob.js';
import type { HubRepo } from './repo.js';

/**
 * Uploads a file and returns the line that adds it to a commit: a pointer to the uploaded blob, or the content itself
 * if the Hub keeps such a file in git.
 *
 * The client can only upload and commit in one go. So it is run for this file alone, and its last request, the commit,
 * is kept instead of sent.
 */
export async function upload(repo: HubRepo, path: string, bytes: Uint8Array): Promise<string> {
  const { uploadFile, HubApiError } = await import('@huggingface/hub');
  const commit = repo.api('commit/main', { label: `${repo.label}/${path}` });
  let line = '';

  const fetch: typeof repo.fetch = async (input, init) => {
    const address = String(input);
    if (address === commit.url.href) {
      line = String(init?.body).split('\n')[1]!;
      return Response.json({});
    }
    const signedLink = !/\/(preupload\/main|objects\/batch)$/.test(address);
    return repo.fetch(input, init).catch((error) => {
      if (!(signedLink && error instanceof Refused)) throw error;
      // Starting over gets new links, and skips the upload if only the answer to its last step was lost.
      throw new Transient('expired', `the upload link was refused with ${error.answer.status}`);
    });
  };

  // The Hub moves LFS uploads to Xet by itself. Xet's chunking would run on the main thread, for bytes that never repeat.
  const request = { ...repo.client, fetch, file: { path, content: new MemoryBlob(bytes) }, useXet: false };
  await retrying(commit, () => uploadFile(request)).catch((error) => {
    throw error instanceof HubApiError ? new RunError(redact(`${commit.label}: ${error.message}`)) : error;
  });
  return line;
}
