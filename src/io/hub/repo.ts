import type { Context } from '../../core/context.js';
import { RunError } from '../../core/errors.js';
import { RemoteFile } from '../http/remote-file.js';
import { retrying, Unavailable } from '../http/retry.js';
import { type Answer, bytesOf, type Call, Refused, type Resource, send } from '../http/send.js';
import { MemoryBlob } from './memory-blob.js';
import { hubEndpoint, hubToken } from './settings.js';

const NAME = String.raw`\w(?:[\w.-]{0,94}\w)?`;
/** `owner/name`. The Hub forbids `--` and `..`, which also keeps the names of cache folders unambiguous. */
export const REPO_ID = new RegExp(String.raw`^(?!.*(?:--|\.\.))${NAME}/${NAME}$`);
export const COMMIT = /^[\da-f]{40}$/;

/** The Hub works on a commit for up to a minute, and a slow uplink takes a while to empty its buffers. */
const WRITE_STALL_SECONDS = 90;

export interface HubFile {
  path: string;
  size: number;
  /** The SHA-256 of a large file, or the git blob id of a small one. */
  oid: string;
}

export const isMissing = (error: unknown): boolean => error instanceof Refused && error.answer.status === 404;

/** One repository on the Hub, reached through our own retrying requests. */
export class HubRepo {
  readonly endpoint = hubEndpoint();
  readonly token = hubToken();
  /** Its web page. */
  readonly address: string;
  readonly label: string;

  constructor(
    readonly type: 'dataset' | 'model',
    readonly name: string,
    private readonly context: Context,
  ) {
    this.address = `${this.endpoint}/${type === 'dataset' ? 'datasets/' : ''}${name}`;
    this.label = type === 'dataset' ? `hf://datasets/${name}` : name;
  }

  /** A request to the Hub, or to an address that it gave us. Only the former gets the token. */
  call(address: string, options: Partial<Call> = {}): Call {
    const stallSeconds = options.body && WRITE_STALL_SECONDS;
    return { ...this.resource(address), context: this.context, signal: this.context.signal, stallSeconds, ...options };
  }

  api(path: string, options?: Partial<Call>): Call {
    return this.call(`${this.endpoint}/api/${this.type}s/${this.name}/${path}`, options);
  }

  /** Makes a call, with retries, and reads its whole answer. */
  request(call: Call): Promise<{ status: number; headers: Record<string, string | undefined>; bytes: Buffer }> {
    return retrying(call, async () => {
      const reply = await send(call);
      return { status: reply.status, headers: reply.headers, bytes: await bytesOf(reply) };
    });
  }

  /** For @huggingface/hub, which neither retries nor uses a proxy. It throws `Refused` for an error status. */
  readonly fetch = async (input: string | URL | Request, init: RequestInit = {}): Promise<Response> => {
    const { authorization: _, ...headers } = Object.fromEntries(new Headers(init.headers));
    const content = init.body instanceof MemoryBlob ? init.body.view : init.body;
    const body = typeof content === 'string' ? Buffer.from(content) : (content as Uint8Array | undefined);
    // The client aborts the other parts of an upload when one fails.
    const signal = init.signal ? AbortSignal.any([init.signal, this.context.signal]) : this.context.signal;
    const reply = await this.request(this.call(String(input), { method: init.method, headers, body, signal }));
    const { status, bytes } = reply;
    return new Response(bytes.length > 0 ? bytes : null, { status, headers: reply.headers as Record<string, string> });
  };

  /** What each function of @huggingface/hub needs to be told. */
  get client() {
    return { repo: { type: this.type, name: this.name }, hubUrl: this.endpoint, fetch: this.fetch };
  }

  /** The commit that a branch, tag or commit id stands for now. */
  async head(revision: string, options?: Partial<Call>): Promise<{ commit: string; gated: boolean }> {
    // Without `expand`, the answer names every file in the repository.
    const call = this.api(`revision/${encodeURIComponent(revision)}?expand=sha&expand=gated`, options);
    const { bytes } = await this.request(call);
    try {
      const { sha, gated } = JSON.parse(bytes.toString());
      if (COMMIT.test(sha)) return { commit: sha, gated: Boolean(gated) };
    } catch {
      // A captive portal or a wrong endpoint answers with a web page.
    }
    throw new Unavailable(`${this.label}: ${this.endpoint} does not answer like the Hub. Check HF_ENDPOINT.`);
  }

  /** What a folder holds, or undefined if there is no such folder. */
  async list(
    commit: string,
    path: string,
    recursive: boolean,
  ): Promise<{ files: HubFile[]; folders: string[] } | undefined> {
    const { listFiles } = await import('@huggingface/hub');
    const files: HubFile[] = [];
    const folders: string[] = [];
    try {
      for await (const entry of listFiles({ ...this.client, revision: commit, path, recursive })) {
        if (entry.type === 'directory') folders.push(entry.path);
        else files.push({ path: entry.path, size: entry.size, oid: entry.lfs?.oid ?? entry.oid ?? commit });
      }
    } catch (error) {
      if (isMissing(error) && files.length + folders.length === 0) return undefined;
      throw error;
    }
    return { files, folders };
  }

  file(commit: string, { path, size, oid }: Partial<HubFile> & { path: string }): RemoteFile {
    const escaped = path.split('/').map(encodeURIComponent).join('/');
    const resource = {
      ...this.resource(`${this.address}/resolve/${commit}/${escaped}`),
      label: `${this.label}/${path}`,
    };
    return new RemoteFile(resource, this.context, { size: size ?? null, version: oid ?? commit });
  }

  private resource(address: string): Resource {
    if (!URL.canParse(address)) throw new RunError(`${this.label}: the Hub gave an address that is not valid`);
    const url = new URL(address);
    const own = this.token && url.origin === new URL(this.endpoint).origin;
    const credentials: Resource['credentials'] = own ? { authorization: `Bearer ${this.token}` } : {};
    return { url, label: this.label, credentials, remedy: (answer) => this.remedy(answer) };
  }

  private remedy({ status, code, message }: Answer): string {
    const login = 'set HF_TOKEN or run `hf auth login`';
    if (code === 'GatedRepo') {
      const then = this.token ? 'with the account that the token belongs to' : `and then ${login}`;
      return `The ${this.type} is gated: accept its terms at ${this.address} ${then}.`;
    }
    if (code === 'RevisionNotFound') return 'It has no such branch, tag or commit.';
    if (code === 'EntryNotFound') return 'It has no such file.';
    if (!this.token)
      return `Check the name. If the ${this.type} is private${this.type === 'dataset' ? ' or is to be written' : ''}, ${login}.`;
    if (status === 404) return `Check the name, and that the token's account can see the ${this.type}.`;
    if (status === 401) return `The token was not accepted: ${login} with a valid one.`;
    return `${message} Check the token's permissions at ${this.endpoint}/settings/tokens.`.trim();
  }
}
