import { join } from 'node:path';
import { type Answer, FaultyServer, inMemory, type LoggedRequest, ranged } from './file-server-faults.js';
import { tempFolder } from './files.js';
import { type Commit, type Contents, entries, Repo, type RepoOptions } from './hub-server-repo.js';
import { commit, json, lfsBatch, preupload, refusal } from './hub-server-writes.js';

export type { Repo } from './hub-server-repo.js';

/** The tokens that the stand-in knows. `outsider` is valid, but sees no private repository and passes no gate. */
export const TOKENS = { write: 'hf_standInWrite', read: 'hf_standInRead', outsider: 'hf_standInOutsider' };

export interface HubOptions {
  /** Entries in one page of a listing: 1,000 unless told. */
  pageSize?: number;
  /** A larger blob is uploaded in parts of this size: 8 MiB unless told. */
  partBytes?: number;
  /** Commits beyond this many in a window get the 429 of the hourly quota. */
  commitQuota?: { commits: number; windowMs: number };
}

const API = /^\/api\/(dataset|model)s\/([^/]+\/[^/]+)(?:\/([a-z-]+)(?:\/(refs\/convert\/[^/]+|[^/]+)(?:\/(.*))?)?)?$/;
const SITE = /^\/(?:(dataset)s\/)?([^/]+\/[^/]+?)(?:\.git\/info\/lfs\/objects)?\/(resolve|batch)(?:\/([^/]+)\/(.+))?$/s;

/** Enough of the Hugging Face Hub for @huggingface/hub, huggingface_hub and datasets. It has no Xet. */
export class HubServer extends FaultyServer {
  /** The next this many commits land, and are answered with 500. */
  lostCommitAnswers = 0;
  private readonly repos = new Map<string, Repo>();
  private readonly home = tempFolder();
  private window = { start: -Infinity, commits: 0 };

  /** `options` may be changed at any time. */
  constructor(readonly options: HubOptions) {
    super();
  }

  /** Points a client at this server, with the write token and a cache of its own. */
  get env() {
    return {
      HF_ENDPOINT: this.url,
      HF_TOKEN: TOKENS.write,
      HF_HOME: this.home,
      HF_HUB_CACHE: join(this.home, 'hub'),
      HF_HUB_OFFLINE: '0',
      HF_HUB_DISABLE_XET: '1',
      HF_HUB_DISABLE_TELEMETRY: '1',
      // `datasets` would report each load to a host of its own.
      HF_UPDATE_DOWNLOAD_COUNTS: '0',
    };
  }

  /** Adds a repository: a public dataset unless told. */
  add(name: string, contents: Contents = {}, options: RepoOptions = {}): Repo {
    const repo = new Repo(name, options);
    if (Object.keys(contents).length > 0) repo.write(contents);
    this.repos.set(`${options.type ?? 'dataset'} ${name}`, repo);
    return repo;
  }

  repo(name: string, type = 'dataset'): Repo | undefined {
    return this.repos.get(`${type} ${name}`);
  }

  protected redirects(path: string): boolean {
    const [, type = 'model', name = '', , revision = '', file = ''] = SITE.exec(path) ?? [];
    return Boolean(this.repo(name, type)?.at(revision)?.tree.get(file)?.lfs);
  }

  protected answer(request: LoggedRequest, body: Buffer): Answer {
    const token = request.headers.authorization?.replace('Bearer ', '');
    if (token && !Object.values(TOKENS).includes(token))
      return refusal(401, 'Invalid credentials in Authorization header');
    const member = token === TOKENS.write || token === TOKENS.read;
    const unwritable = token !== TOKENS.write && refusal(token ? 403 : 401, 'You must use a write token.');
    if (request.path === '/api/repos/create') return unwritable || this.create(body);
    if (request.path === '/api/validate-yaml') return json({ errors: [], warnings: [] });
    if (request.path === '/api/whoami-v2')
      return token ? json({ type: 'user', name: 'tester', auth: {} }) : refusal(401, 'No token');

    const route = API.exec(request.path) ?? SITE.exec(request.path);
    if (!route) return refusal(404, 'No such route');
    const [, type = 'model', name = '', action = 'revision', revision = 'main', path = ''] = route;
    const repo = this.repo(name, type);
    if (!repo || (repo.options.private && !member))
      return refusal(token ? 404 : 401, 'Repository not found', 'RepoNotFound');
    const barred = repo.options.gated && !member && refusal(token ? 403 : 401, 'Access is restricted', 'GatedRepo');
    if (action === 'auth-check') return barred || (revision === 'write' && unwritable) || json({});
    const at = repo.at(revision);
    if (!at) return refusal(404, 'Invalid rev id', 'RevisionNotFound');

    switch (action) {
      case 'revision': {
        const { private: hidden = false, gated } = repo.options;
        const siblings = request.query.has('expand')
          ? undefined
          : [...at.tree.keys()].map((rfilename) => ({ rfilename }));
        return json({ id: name, sha: at.oid, private: hidden, gated: gated ? 'auto' : false, siblings });
      }
      case 'tree':
        return this.tree(request, at, path);
      case 'paths-info': {
        const text = body.toString();
        const paths = text.startsWith('{') ? JSON.parse(text).paths : new URLSearchParams(text).getAll('paths');
        return json(entries(at).filter((entry) => paths.includes(entry.path)));
      }
      case 'resolve':
        return barred || this.resolve(request, at, path);
      case 'preupload':
        return unwritable || preupload(body);
      case 'batch':
        return (
          unwritable || lfsBatch(repo, body, this.options.partBytes ?? 2 ** 23, (to, handler) => this.link(to, handler))
        );
      case 'commit':
        return unwritable || this.commit(repo, body);
      default:
        return refusal(404, 'No such route');
    }
  }

  private address({ name, options }: Repo): string {
    return `${this.url}/${options.type === 'model' ? '' : 'datasets/'}${name}`;
  }

  private create(body: Buffer): Answer {
    const { organization, name, type = 'model', visibility } = JSON.parse(body.toString());
    const id = `${organization}/${name}`;
    const existing = this.repo(id, type);
    if (existing) return json({ error: `You already created this ${type} repo`, url: this.address(existing) }, 409);
    return json({ id, url: this.address(this.add(id, {}, { type, private: visibility === 'private' })) });
  }

  private tree({ path: route, query }: LoggedRequest, at: Commit, folder: string): Answer {
    const prefix = folder && `${folder}/`;
    const deep = query.get('recursive')?.toLowerCase() === 'true';
    const all = entries(at).filter(
      ({ path }) => path.startsWith(prefix) && (deep || !path.includes('/', prefix.length)),
    );
    if (folder && all.length === 0) return refusal(404, `${folder} does not exist`, 'EntryNotFound');
    const start = Number(query.get('cursor'));
    const end = start + (this.options.pageSize ?? 1000);
    const next = `${this.url}${route.split('/').map(encodeURIComponent).join('/')}?recursive=${deep}&cursor=${end}`;
    return json(all.slice(start, end), 200, end < all.length ? { link: `<${next}>; rel="next"` } : {});
  }

  private resolve(request: LoggedRequest, at: Commit, path: string): Answer {
    const file = at.tree.get(path);
    if (!file) return refusal(404, 'Entry not found', 'EntryNotFound');
    const { bytes, oid, lfs } = file;
    const headers = { 'x-repo-commit': at.oid };
    if (!lfs) return ranged(inMemory(bytes), request.headers.range, { ...headers, etag: `"${oid}"` });
    const location = this.link(`/blobs/${path}`, ({ headers }) =>
      ranged(inMemory(bytes), headers.range, { etag: `"${oid}"` }),
    );
    return {
      status: 302,
      headers: { ...headers, location, 'x-linked-etag': `"${lfs.oid}"`, 'x-linked-size': String(lfs.size) },
    };
  }

  private commit(repo: Repo, body: Buffer): Answer {
    const { commits = Infinity, windowMs = Infinity } = this.options.commitQuota ?? {};
    if (performance.now() - this.window.start >= windowMs) this.window = { start: performance.now(), commits: 0 };
    if (this.window.commits >= commits) {
      // As on the Hub, the header speaks of another limit, which ends sooner.
      const seconds = Math.ceil((this.window.start + windowMs - performance.now()) / 1000);
      const wait = seconds > 3000 ? 'about 1 hour' : `${seconds} seconds`;
      const error = `You have exceeded the rate limit for repository commits (${commits} per hour). You can retry this action in ${wait}.`;
      return json({ error }, 429, { ratelimit: '"api";r=0;t=1' });
    }
    const answer = commit(repo, body, this.address(repo));
    if (answer.status !== 200) return answer;
    this.window.commits++;
    if (this.lostCommitAnswers === 0) return answer;
    this.lostCommitAnswers--;
    return refusal(500, 'Internal Error');
  }
}

/** Starts an empty Hub on loopback. Give a client `server.env`, and close the server when done. */
export const serveHub = (options: HubOptions = {}): Promise<HubServer> => new HubServer(options).listen();
