import type { Context } from '../../core/context.js';
import { RunError } from '../../core/errors.js';
import { concernsOneFile, RemoteFile } from '../http/remote-file.js';
import { Unavailable } from '../http/retry.js';
import type { Answer, Resource } from '../http/send.js';
import { keepSecret, redact } from '../redact.js';
import type { Found } from './input-file.js';
import { expandBraces } from './patterns.js';

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function parseUrl(text: string): URL {
  // A fragment would mean nothing here, so `#` is part of the name, as is a `%` that starts no escape.
  const escaped = text.replaceAll('#', '%23').replace(/^[^?]*/, (path) => path.replace(/%(?![\da-f]{2})/gi, '%25'));
  if (!URL.canParse(escaped)) throw new RunError(`${redact(text)} is not a valid URL`);
  return new URL(escaped);
}

/** Moves a user name and password out of the URL, into a header. */
function takeLogin(url: URL): Record<string, string> {
  if (!url.username && !url.password) return {};
  const authorization = `Basic ${Buffer.from(`${decoded(url.username)}:${decoded(url.password)}`).toString('base64')}`;
  keepSecret(authorization);
  keepSecret(decoded(url.password));
  url.username = '';
  url.password = '';
  return { authorization };
}

function remedy(url: URL, { status, code }: Answer): string {
  if (code && status !== 404) return 'To use your Hub token, name the file as hf://datasets/owner/name/path.';
  if (status === 404 && url.pathname.includes('*')) return 'A URL takes no globs. Use a range, as in {000..099}.tar';
  if (status === 404) return 'Check the address.';
  if (url.search) return 'If the link is signed, it may have expired: run again with a new one.';
  return 'Check the credentials. The `headers` option sends them, as in { Authorization: { env: MY_TOKEN } }.';
}

export function resourceAt(text: string, headers: Record<string, string>): Resource {
  const url = parseUrl(text);
  const credentials = { ...takeLogin(url), ...headers };
  return { url, label: url.origin + url.pathname, credentials, remedy: (answer) => remedy(url, answer) };
}

/** Finds the files behind the URLs of one listing. */
export class HttpInputs {
  /** Why files could not be sized. They are listed all the same, and get another chance when they are read. */
  readonly failures: Error[] = [];
  private readonly servers = new Map<string, { answers: number; down?: Error }>();

  constructor(
    private readonly headers: Record<string, string>,
    private readonly context: Context,
  ) {}

  find(location: string, signal: AbortSignal): Found[] {
    return expandBraces(location, redact(location)).map((text) => {
      const resource = resourceAt(text, this.headers);
      const { url } = resource;
      // An escaped slash stays escaped, or a name could climb out of its folder.
      const segments = url.pathname.split('/').map((part) => (/%2f|%5c/i.test(part) ? part : decoded(part)));
      return {
        key: url.href,
        segments: segments.filter(Boolean),
        open: async () => {
          const file = new RemoteFile(resource, this.context);
          await this.probe(file, url.origin, signal);
          return file.input();
        },
      };
    });
  }

  private async probe(file: RemoteFile, origin: string, signal: AbortSignal): Promise<void> {
    const server = this.servers.get(origin) ?? { answers: 0 };
    this.servers.set(origin, server);
    const before = server.answers;
    try {
      if (server.down) throw server.down;
      await file.probe(signal);
      server.answers++;
    } catch (error) {
      if (!concernsOneFile(error)) throw error;
      // Nothing came from the server through all of one file's tries: thousands more need not each wait as long.
      if (error instanceof Unavailable && server.answers === before) server.down = error;
      this.failures.push(error);
    }
  }
}
