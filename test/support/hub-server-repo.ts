import { createHash } from 'node:crypto';

const LARGE = /\.(arrow|bin|flac|gz|mp3|model|npy|ogg|onnx|parquet|pt|pth|safetensors|tar|wav|zst)$/;

export const sha256 = (bytes: Uint8Array): string => createHash('sha256').update(bytes).digest('hex');
const gitId = (bytes: Uint8Array) => createHash('sha1').update(`blob ${bytes.length}\0`).update(bytes).digest('hex');

/** Whether the Hub keeps such a file outside git. */
export const needsLfs = (path: string, size: number): boolean => size > 0 && (LARGE.test(path) || size > 10e6);

export interface StoredFile {
  bytes: Uint8Array;
  /** The git blob id: of the content, or of the pointer to it. */
  oid: string;
  lfs?: { oid: string; size: number; pointerSize: number };
}

export function stored(bytes: Uint8Array, lfs: boolean): StoredFile {
  if (!lfs) return { bytes, oid: gitId(bytes) };
  const oid = sha256(bytes);
  const pointer = Buffer.from(`version https://git-lfs.github.com/spec/v1\noid sha256:${oid}\nsize ${bytes.length}\n`);
  return { bytes, oid: gitId(pointer), lfs: { oid, size: bytes.length, pointerSize: pointer.length } };
}

export interface Commit {
  oid: string;
  message: string;
  added: string[];
  removed: string[];
  /** From `Date.now()`. */
  time: number;
  tree: Map<string, StoredFile>;
}

export interface RepoOptions {
  type?: 'dataset' | 'model';
  private?: boolean;
  /** Files can be listed by anyone, but downloaded only with the read or write token. */
  gated?: boolean;
}

export type Contents = Record<string, Uint8Array | string>;

/** A repository of the Hub stand-in. */
export class Repo {
  /** Oldest first, starting with the one that created the repository. */
  readonly commits: Commit[] = [];
  /** Branches and tags other than `main`, and their commits. */
  readonly refs = new Map<string, string>();
  /** Uploaded blobs by SHA-256, committed or not. */
  readonly blobs = new Map<string, Uint8Array>();

  constructor(
    readonly name: string,
    readonly options: RepoOptions,
  ) {
    this.write({ '.gitattributes': '*.parquet filter=lfs diff=lfs merge=lfs -text\n' }, [], 'initial commit');
  }

  get head(): Commit {
    return this.commits.at(-1)!;
  }

  /** The files at the head. */
  get files(): Map<string, Uint8Array> {
    return new Map([...this.head.tree].map(([path, { bytes }]) => [path, bytes]));
  }

  /** Commits directly, as another user would. */
  write(contents: Contents, remove: string[] = [], message = 'Edit'): Commit {
    const add = Object.entries(contents).map(([path, content]): [string, StoredFile] => {
      const bytes = typeof content === 'string' ? Buffer.from(content) : content;
      return [path, stored(bytes, needsLfs(path, bytes.length))];
    });
    return this.commit(new Map(add), remove, message);
  }

  commit(add: Map<string, StoredFile>, removed: string[], message: string): Commit {
    const parent = this.commits.at(-1);
    const tree = new Map([...(parent?.tree ?? []), ...add]);
    for (const path of removed) tree.delete(path);
    const oid = gitId(
      Buffer.from(
        JSON.stringify([this.name, parent?.oid, message, removed, [...add].map(([path, file]) => path + file.oid)]),
      ),
    );
    this.commits.push({ oid, message, added: [...add.keys()], removed, time: Date.now(), tree });
    return this.head;
  }

  at(revision: string): Commit | undefined {
    const oid = this.refs.get(revision) ?? revision;
    return revision === 'main' ? this.head : this.commits.findLast((commit) => commit.oid === oid);
  }
}

/** A commit's files and folders, as the Hub's API describes them. */
export function entries({ tree }: Commit): { type: string; path: string }[] {
  const folders = new Set<string>();
  const files = [...tree].map(([path, { bytes, oid, lfs }]) => {
    for (const slash of path.matchAll(/\//g)) folders.add(path.slice(0, slash.index));
    return { type: 'file', path, size: bytes.length, oid, lfs };
  });
  return [
    ...[...folders].map((path) => ({ type: 'directory', path, size: 0, oid: gitId(Buffer.from(path)) })),
    ...files,
  ];
}
