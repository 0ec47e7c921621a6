import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { RunError } from '../../core/errors.js';
import { absolute } from '../local-file.js';
import { keepSecret } from '../redact.js';

// These follow Python's huggingface_hub, so that one login and one cache serve both.

function pathFrom(variable: string): string | undefined {
  const path = process.env[variable];
  return path ? absolute(path) : undefined;
}

const home = () => pathFrom('HF_HOME') ?? join(pathFrom('XDG_CACHE_HOME') ?? join(homedir(), '.cache'), 'huggingface');

export const hubCache = (): string =>
  pathFrom('HF_HUB_CACHE') ?? pathFrom('HUGGINGFACE_HUB_CACHE') ?? join(home(), 'hub');

export const hubOffline = (): boolean => /^(1|on|yes|true)$/i.test(process.env.HF_HUB_OFFLINE ?? '');

/** Without a final slash. */
export function hubEndpoint(): string {
  const endpoint = process.env.HF_ENDPOINT || 'https://huggingface.co';
  if (!/^https?:\/\//i.test(endpoint) || !URL.canParse(endpoint)) {
    throw new RunError('HF_ENDPOINT is not an http(s) URL. Write it like https://huggingface.co');
  }
  const { origin, pathname } = new URL(endpoint);
  return origin + pathname.replace(/\/+$/, '');
}

function storedToken(): string | undefined {
  try {
    return readFileSync(pathFrom('HF_TOKEN_PATH') ?? join(home(), 'token'), 'utf8');
  } catch {
    return undefined;
  }
}

export function hubToken(): string | undefined {
  const token = process.env.HF_TOKEN?.trim() || storedToken()?.trim();
  if (!token) return undefined;
  keepSecret(token);
  if (/[^\x21-\x7e]/.test(token)) throw new RunError('The Hub token holds a space or an odd character. Copy it again.');
  return token;
}
