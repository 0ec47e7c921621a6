import type { Context } from '../../core/context.js';
import { ShardError } from '../../core/errors.js';
import { changed, checkRange, type InputFile } from '../inputs/input-file.js';
import type { Reply } from './exchange.js';
import { Retries, retrying, Transient, Unavailable } from './retry.js';
import { drain, Refused, type Resource, send } from './send.js';

/** Up to this size, a range can be had from a server without ranges by reading the file from its start. */
const SMALL_FILE = 32 * 2 ** 20;

/** Some servers send a part of a file with status 200. */
const isPartial = ({ status, headers }: Reply) => status === 206 || status === 416 || 'content-range' in headers;

/** Where an answer's body begins in the file, and the file's size if the answer tells. */
function extent(reply: Reply): { start: number; size: number | null } {
  const { headers } = reply;
  const number = (digits?: string) => (digits === undefined ? null : Number(digits));
  if (!isPartial(reply)) return { start: 0, size: number(headers['content-length']) };
  const [, start, size] = /^bytes[ =](?:(\d+)-\d+|\*)\/(?:(\d+)|\*)$/.exec(headers['content-range'] ?? '') ?? [];
  return { start: number(start) ?? Infinity, size: number(size) };
}

/** A file on an HTTP server. Every answer is checked against what earlier ones said about the file. */
export class RemoteFile {
  private size: number | null;
  private readonly validators: Record<string, string | undefined> = {};
  private toldOfSkipping = false;

  constructor(
    private readonly resource: Resource,
    private readonly context: Context,
    /** Given for an address whose content cannot change. The ETags of the mirrors that serve it then mean nothing. */
    private readonly pinned?: { size: number | null; version: string },
  ) {
    this.size = pinned?.size ?? null;
  }

  /** Learns the size and version. It asks for one byte, since signed links often refuse HEAD. */
  async probe(signal: AbortSignal): Promise<void> {
    await retrying({ ...this.resource, context: this.context, signal }, async () => {
      const reply = await this.request(0, 1, signal);
      if (reply.status === 416) this.size ??= 0;
      await drain(reply);
    });
  }

  /** The file as it is known now. */
  input(): Omit<InputFile, 'name'> {
    return {
      place: this.resource,
      size: this.size,
      version: this.pinned?.version ?? this.validators.etag ?? this.validators['last-modified'] ?? null,
      stream: (offset, signal) => this.asShard(offset, undefined, signal),
      range: async (start, end, signal) => {
        checkRange(this.resource.label, start, end, this.size);
        const bytes = new Uint8Array(end - start);
        let at = 0;
        for await (const chunk of this.asShard(start, end, signal)) {
          bytes.set(chunk, at);
          at += chunk.length;
        }
        checkRange(this.resource.label, start, end, start + at);
        return bytes;
      },
    };
  }

  /** The bytes from `offset` to `end` or the end of the file, through as many requests as it takes. */
  async *read(offset: number, end: number | undefined, signal: AbortSignal): AsyncGenerator<Uint8Array> {
    const retries = new Retries({ ...this.resource, context: this.context, signal });
    const goal = () => Math.min(end ?? Infinity, this.size ?? Infinity);
    let position = offset;
    let furthest = 0;
    while (position < goal()) {
      const before = position;
      let reply: Reply | undefined;
      try {
        reply = await this.request(position, end, signal);
        if (reply.status === 416 && (this.size === null || position >= this.size)) break;
        let at = this.startOf(reply, position, end);
        for await (const chunk of reply.body) {
          const wanted = chunk.subarray(Math.max(0, position - at), Math.max(0, goal() - at));
          at += chunk.length;
          // Getting further than ever counts as progress even while skipping.
          if (at > furthest) retries.progressed();
          furthest = Math.max(furthest, at);
          position += wanted.length;
          if (wanted.length > 0) yield wanted;
          if (at > goal()) break;
        }
        // Without a size, a body that ends in good order is all there is to go by.
        if (this.size === null && !isPartial(reply)) this.size = position < goal() ? at : null;
        else if (position === before && position < goal()) throw new Transient('network', 'the answer ended early');
      } catch (error) {
        if (position < goal()) await retries.after(error);
      } finally {
        reply?.close();
      }
    }
    checkRange(this.resource.label, offset, offset, this.size);
  }

  private async *asShard(offset: number, end: number | undefined, signal: AbortSignal): AsyncGenerator<Uint8Array> {
    try {
      yield* this.read(offset, end, signal);
    } catch (error) {
      throw concernsOneFile(error) ? new ShardError(error.message) : error;
    }
  }

  private async request(start: number, end: number | undefined, signal: AbortSignal): Promise<Reply> {
    const headers = { range: `bytes=${start}-${end === undefined ? '' : end - 1}` };
    const reply = await send({ ...this.resource, context: this.context, signal, headers });
    const { size } = extent(reply);
    this.size ??= size;
    if ((size === null || size === this.size) && (this.pinned || reply.status === 416 || this.sameVersion(reply))) {
      return reply;
    }
    reply.close();
    throw changed(this.resource.label);
  }

  /** Replicas of one object share its ETag but not always its date, so the date counts only where there is no ETag. */
  private sameVersion({ headers }: Reply): boolean {
    const name = headers.etag ? 'etag' : 'last-modified';
    const value = headers[name]?.replace(/^W\//, '').replaceAll('"', '');
    this.validators[name] ??= value;
    return value === undefined || value === this.validators[name];
  }

  /** Where the body begins, if the wanted bytes can be had from it. */
  private startOf(reply: Reply, position: number, end: number | undefined): number {
    const { label } = this.resource;
    const { start } = extent(reply);
    if (start > position) throw new ShardError(`${label}: the server answered with other bytes than were asked for`);
    if (isPartial(reply)) return start;
    if (end !== undefined && (this.size ?? end) > SMALL_FILE) {
      throw new ShardError(
        `${label}: the server ignores byte ranges, which this format needs. Download the file, or use another server.`,
      );
    }
    if (position > 0 && !this.toldOfSkipping) {
      this.toldOfSkipping = true;
      this.context.log(`${label}: the server ignores byte ranges, so ${position} bytes are read again and skipped`);
    }
    return 0;
  }
}

/** Whether other files may still be read after this error. */
export const concernsOneFile = (error: unknown): error is Error =>
  error instanceof Unavailable || (error instanceof Refused && !error.denied);
