import { createHash } from 'node:crypto';
import { createReadStream, statSync } from 'node:fs';
import { join } from 'node:path';
import { type Answer, type Content, FaultyServer, inMemory, type LoggedRequest, ranged } from './file-server-faults.js';

export type { Fault, FaultKind, LoggedRequest, RandomFaults } from './file-server-faults.js';

/** A folder, or bytes by path (no leading slash). Either may change while it is served. */
export type Files = string | Map<string, Uint8Array> | Record<string, Uint8Array>;

export interface FileServerOptions {
  /** Answers every request with the whole file. */
  ignoreRanges?: boolean;
  /** Sends each request on to a second origin, by a signed link that works once. */
  redirect?: boolean;
  /** What tells a file's version. A strong ETag unless told. */
  validator?: 'etag' | 'weak' | 'none';
  /** Leaves out Content-Length. */
  chunked?: boolean;
  /** Answers 401 to a request without these headers (names in lower case). */
  require?: Record<string, string>;
  /** Added to every answer that holds a file. */
  headers?: Record<string, string>;
}

export class FileServer extends FaultyServer {
  private readonly tags = new WeakMap<Uint8Array, string>();

  constructor(
    private readonly files: Files,
    /** May be changed at any time. */
    readonly options: FileServerOptions,
  ) {
    super();
  }

  protected redirects(): boolean {
    return this.options.redirect ?? false;
  }

  protected answer({ path, headers }: LoggedRequest): Answer {
    const { ignoreRanges, redirect, validator = 'etag', chunked, require = {} } = this.options;
    if (Object.entries(require).some(([name, value]) => headers[name] !== value)) return { status: 401 };
    const file = this.find(path.slice(1));
    if (!file) return { status: 404 };
    const etag = `${validator === 'weak' ? 'W/' : ''}"${file.tag}"`;
    const extra = { ...(validator !== 'none' && { etag }), ...this.options.headers };
    const serve = (range?: string) => ({ ...ranged(file, ignoreRanges ? undefined : range, extra), chunked });
    if (!redirect) return serve(headers.range);
    return { status: 302, headers: { location: this.link(path, (request) => serve(request.headers.range)) } };
  }

  private find(name: string): (Content & { tag: string }) | undefined {
    if (typeof this.files === 'string') {
      const path = join(this.files, join('/', name));
      const stats = statSync(path, { throwIfNoEntry: false });
      if (!stats?.isFile()) return undefined;
      const read = (start: number, end: number) => createReadStream(path, { start, end: end - 1 });
      return { size: stats.size, tag: `${stats.size}-${stats.mtimeMs}`, read };
    }
    const bytes = this.files instanceof Map ? this.files.get(name) : this.files[name];
    if (!bytes) return undefined;
    const tag = this.tags.get(bytes) ?? createHash('md5').update(bytes).digest('hex');
    this.tags.set(bytes, tag);
    return { ...inMemory(bytes), tag };
  }
}

/** Serves files on loopback at `${server.url}/path`, with ranges and ETags. Close it when done. */
export const serveFiles = (files: Files, options: FileServerOptions = {}): Promise<FileServer> =>
  new FileServer(files, options).listen();
