import { Refused } from './http.js';
import type { HubRepo } from './hub-repo.js';
import { retrying, Transient } from './retry.js';

/** The client hashes a blob piece by piece on the main thread, so no piece may be large. */
const PIECE = 2 ** 20;

function blobOf(bytes: Uint8Array): Blob {
  const count = Math.ceil(bytes.length / PIECE);
  return new Blob(Array.from({ length: count }, (_, index) => bytes.subarray(index * PIECE, (index + 1) * PIECE)));
}

/**
 * Uploads a file and returns the line that adds it to a commit: a pointer to the uploaded blob, or the content itself
 * if the Hub keeps such a file in git.
 *
 * @huggingface/hub can only upload and commit in one go. So it is run for this file alone, and its last request, the
 * commit, is kept instead of sent.
 */
export async function upload(repo: HubRepo, path: string, bytes: Uint8Array): Promise<string> {
  const { uploadFile } = await import('@huggingface/hub');
  const commit = repo.api('commit/main');
  const file = { path, content: blobOf(bytes) };
  let line = '';
  const fetch: typeof repo.fetch = async (input, init) => {
    if (new URL(String(input)).href !== commit.url.href) return repo.fetch(input, init);
    line = String(init?.body).split('\n')[1]!;
    return Response.json({});
  };

  await retrying({ ...commit, label: `${repo.label}/${path}` }, async () => {
    try {
      // The Hub moves LFS uploads to Xet by itself. Xet's chunking would run on the main thread, for bytes that never repeat.
      await uploadFile({ ...repo.client, fetch, file, useXet: false });
    } catch (error) {
      // Starting over gets new links, and skips the upload if only the answer to its last step was lost.
      if (!(error instanceof Refused) || error.origin === commit.url.origin) throw error;
      throw new Transient('expired', `the storage service answered ${error.answer.status} to the upload link`);
    }
  });
  return line;
}
