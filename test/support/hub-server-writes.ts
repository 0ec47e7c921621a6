import { createHash } from 'node:crypto';
import { type Answer, type Handler, inMemory } from './file-server-faults.js';
import { needsLfs, type Repo, type StoredFile, sha256, stored } from './hub-server-repo.js';

export function json(value: unknown, status = 200, headers: Record<string, string> = {}): Answer {
  const body = inMemory(Buffer.from(JSON.stringify(value)));
  return { status, headers: { 'content-type': 'application/json', ...headers }, body };
}

export const refusal = (status: number, error: string, code?: string): Answer =>
  json({ error }, status, {
    'x-error-message': encodeURI(error).replaceAll('%20', ' '),
    ...(code && { 'x-error-code': code }),
  });

export function preupload(body: Buffer): Answer {
  const { files } = JSON.parse(body.toString()) as { files: { path: string; size: number }[] };
  const mode = (path: string, size: number) => (needsLfs(path, size) ? 'lfs' : 'regular');
  return json({ files: files.map(({ path, size }) => ({ path, uploadMode: mode(path, size), shouldIgnore: false })) });
}

const etagOf = (bytes: Uint8Array) => `"${createHash('md5').update(bytes).digest('hex')}"`;

/** Says where to send each blob that the repository lacks: in one piece, or in parts of `partBytes`. */
export function lfsBatch(
  repo: Repo,
  body: Buffer,
  partBytes: number,
  link: (path: string, to: Handler) => string,
): Answer {
  const { objects } = JSON.parse(body.toString()) as { objects: { oid: string; size: number }[] };

  function upload(oid: string, size: number) {
    const keep = (bytes: Uint8Array): Answer => {
      if (sha256(bytes) !== oid) return { status: 400 };
      repo.blobs.set(oid, bytes);
      return { status: 200 };
    };
    if (size <= partBytes) return { href: link(`/upload/${oid}`, (_, bytes) => keep(bytes)) };

    const parts: Buffer[] = [];
    const header: Record<string, string> = { chunk_size: String(partBytes) };
    for (let index = 0; index * partBytes < size; index++) {
      header[String(index + 1).padStart(5, '0')] = link(`/upload/${oid}/${index + 1}`, (_, bytes) => {
        parts[index] = bytes;
        return { status: 200, headers: { etag: etagOf(bytes) } };
      });
    }
    const href = link(`/complete/${oid}`, (_, completion) => {
      const named = JSON.parse(completion.toString()).parts as { partNumber: number; etag: string }[];
      const known = named.every(
        ({ partNumber, etag }) => parts[partNumber - 1] && etagOf(parts[partNumber - 1]!) === etag,
      );
      // Like S3, it forgets the parts once they are joined.
      return known ? keep(Buffer.concat(parts.splice(0))) : { status: 404 };
    });
    return { href, header };
  }

  const describe = ({ oid, size }: { oid: string; size: number }) =>
    repo.blobs.has(oid) ? { oid, size } : { oid, size, actions: { upload: upload(oid, size) } };
  return json({ transfer: 'basic', objects: objects.map(describe) });
}

interface Line {
  key: 'header' | 'file' | 'lfsFile' | 'deletedFile';
  value: { summary: string; parentCommit?: string; path: string; content: string; oid: string };
}

export function commit(repo: Repo, body: Buffer, address: string): Answer {
  const lines = body.toString().split('\n').filter(Boolean);
  const [header, ...operations] = lines.map((line) => JSON.parse(line) as Line);
  if (header?.key !== 'header' || !header.value.summary) return refusal(400, 'A commit starts with a header');
  const { parentCommit = repo.head.oid, summary } = header.value;
  if (parentCommit !== repo.head.oid) return refusal(412, 'A commit has happened since. Please refresh and try again.');

  const add = new Map<string, StoredFile>();
  const remove: string[] = [];
  for (const { key, value } of operations) {
    if (key === 'deletedFile') {
      if (!repo.head.tree.has(value.path)) return refusal(404, 'A file with this name does not exist', 'EntryNotFound');
      remove.push(value.path);
    } else {
      const bytes = key === 'lfsFile' ? repo.blobs.get(value.oid) : Buffer.from(value.content, 'base64');
      if (!bytes) return refusal(400, 'An LFS pointer pointed to a file that does not exist');
      if (key === 'file' && needsLfs(value.path, bytes.length))
        return refusal(400, `${value.path} must go through LFS`);
      add.set(value.path, stored(bytes, key === 'lfsFile'));
    }
  }
  const { oid } = repo.commit(add, remove, summary);
  return json({ success: true, commitOid: oid, commitUrl: `${address}/commit/${oid}`, hookOutput: '' });
}
