import { STATUS_CODES } from 'node:http';
import { RunError } from '../../core/errors.js';
import { redact } from '../redact.js';
import { exchange, type Reply } from './exchange.js';
import { originOf, scaled, type Task, Transient, Unavailable, unpaused } from './retry.js';

const MAX_REDIRECTS = 10;
const STALL_SECONDS = 30;
const LONGEST_PAUSE_SECONDS = 900;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const REFUSALS = new Set([401, 403, 404]);
/** What storage services answer to a signed link that is no longer good. */
const LINK_REFUSALS = new Set([400, 401, 403, 404, 410]);

/** What a server said when it did not do as asked. */
export interface Answer {
  status: number;
  /** The Hub's name for the error, such as `GatedRepo`. */
  code: string | undefined;
  message: string;
}

/** The server said no, and asking again will not help. */
export class Refused extends RunError {
  constructor(
    message: string,
    readonly answer: Answer,
  ) {
    super(redact(message));
  }

  /** The fault lies with the user's credentials or the address. */
  get denied(): boolean {
    return REFUSALS.has(this.answer.status);
  }
}

/** Something on a server, and how to get at it. */
export interface Resource {
  url: URL;
  label: string;
  /** Headers that go to the origin of `url` and nowhere else. */
  credentials: Record<string, string>;
  /** What to tell the user after a 401, 403 or 404. */
  remedy(answer: Answer): string;
  /** Is shown each address before it is asked, redirects included, and throws to refuse it. */
  admit?(url: URL): Promise<void>;
}

export interface Call extends Resource, Task {
  method?: string;
  headers?: Record<string, string>;
  body?: Uint8Array;
  stallSeconds?: number;
  /** A 429 concerns this kind of request only, so other requests to the server need not wait. */
  ownQuota?: boolean;
}

/** Reads a body, or its beginning if it is longer than `limit`. */
export async function bytesOf(reply: Reply, limit = Infinity): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of reply.body) {
    chunks.push(chunk);
    length += chunk.length;
    if (length > limit) break;
  }
  return Buffer.concat(chunks);
}

/** Reads a short body that does not matter, which keeps the connection open for the next request. */
export const drain = (reply: Reply): Promise<Buffer> => bytesOf(reply, 16_384).catch(() => Buffer.alloc(0));

/** Only the Hub's kind of explanation is repeated. Other error pages may echo the request, secrets included. */
async function answerOf(reply: Reply): Promise<Answer> {
  const text = (await drain(reply)).toString();
  const message = /"error"\s*:\s*"((?:[^"\\]|\\.)*)"/.exec(text)?.[1] ?? reply.headers['x-error-message'] ?? '';
  return { status: reply.status, code: reply.headers['x-error-code'], message };
}

/** The longest wait that an answer asks for, in seconds: the headers can name a shorter one than the message. */
export function requestedWait(headers: Reply['headers'], message: string): number {
  const after = headers['retry-after'] ?? '';
  const now = Date.parse(headers.date ?? '') || Date.now();
  const waits = [/^[\d.]+$/.test(after) ? Number(after) : (Date.parse(after) - now) / 1000];
  for (const policy of (headers.ratelimit ?? '').split(',')) {
    if (/\br=0\b/.test(policy)) waits.push(Number(/\bt=(\d+)/.exec(policy)?.[1]));
  }
  for (const [, count, unit] of message.matchAll(/retry[^.]{0,40}? (\d+|an?) (second|minute|hour)/gi)) {
    waits.push((Number(count) || 1) * (unit === 'hour' ? 3600 : unit === 'minute' ? 60 : 1));
  }
  return Math.max(0, ...waits.filter(Number.isFinite));
}

async function failure(call: Call, url: URL, reply: Reply): Promise<Error> {
  const answer = await answerOf(reply);
  const { status } = answer;
  const said = `${url.host} answered ${status} ${STATUS_CODES[status] ?? ''}`.trim();
  const seconds = requestedWait(reply.headers, answer.message);
  if (status === 429) return new Transient('throttled', said, { seconds });
  if (status >= 500 || status === 408) return new Transient('server', said, { seconds });

  // A redirect that merely moves within the site, or from http to https, hands out no link that could expire.
  const moved = url.origin === call.url.origin || url.href === call.url.href.replace('http:', 'https:');
  const link = url !== call.url && !answer.code && !(moved && (status === 401 || status === 404));
  if (link && LINK_REFUSALS.has(status)) return new Transient('expired', `${said} to the download link`);
  const advice = REFUSALS.has(status) ? call.remedy(answer) : answer.message.slice(0, 500);
  return new Refused(`${call.label}: ${said}. ${advice}`.trim(), answer);
}

/** Makes every request to the server wait out a 429. It is done before the body is read, so that none slips by. */
function pause(url: URL, reply: Reply): void {
  const origin = originOf(url);
  const seconds = Math.min(LONGEST_PAUSE_SECONDS, requestedWait(reply.headers, '') || 1);
  origin.pausedUntil = Math.max(origin.pausedUntil, performance.now() + scaled(seconds));
}

/**
 * Tries a call once, following redirects. Returns a success or a 416; throws a `Transient` if another try may help.
 * Redirects are followed here because undici would pass custom credential headers on to other hosts.
 */
export async function send(call: Call): Promise<Reply> {
  const { method = 'GET', body, stallSeconds = STALL_SECONDS, signal } = call;
  let { url } = call;
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    await call.admit?.(url);
    const credentials = url.origin === call.url.origin ? call.credentials : {};
    const headers = { 'user-agent': 'wavemill', ...credentials, ...call.headers, 'accept-encoding': 'identity' };
    await unpaused(originOf(url), signal);
    const reply = await exchange({ url, method, headers, body, stallSeconds, signal });
    if (reply.status < 300 || reply.status === 416) return reply;
    if (reply.status === 429 && !call.ownQuota) pause(url, reply);
    const { location } = reply.headers;
    if (!REDIRECTS.has(reply.status) || !location) throw await failure(call, url, reply);
    await drain(reply);
    const target = URL.canParse(location, url.href) ? new URL(location, url) : undefined;
    if (!target || !/^https?:$/.test(target.protocol)) {
      throw new Unavailable(`${call.label}: ${url.host} redirects to something that is no HTTP address`);
    }
    url = target;
  }
  throw new Unavailable(`${call.label}: more than ${MAX_REDIRECTS} redirects. The server may want a login.`);
}
