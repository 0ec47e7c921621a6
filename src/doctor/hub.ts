import type { Context } from '../core/context.js';
import { messageOf } from '../core/errors.js';
import { bytesOf, type Call, Refused, send } from '../io/http/send.js';
import { hubEndpoint, hubOffline, hubToken } from '../io/hub/settings.js';
import { type Finding, fails, works } from './finding.js';

const LOGIN = 'set HF_TOKEN or run `hf auth login`';
const ROLES: Record<string, string> = {
  write: 'a token that can write',
  read: 'a read-only token, which cannot upload',
  fineGrained: 'a fine-grained token',
};

interface Account {
  name?: unknown;
  auth?: { accessToken?: { role?: string } };
}

/** Asks once, without retries. A page that is no JSON gives an account without a name. */
async function whoami(endpoint: string, token: string | undefined, context: Context): Promise<Account> {
  const call: Call = {
    url: new URL(`${endpoint}/api/whoami-v2`),
    label: endpoint,
    credentials: token ? { authorization: `Bearer ${token}` } : {},
    remedy: () => '',
    context,
    signal: context.signal,
    stallSeconds: 10,
  };
  const body = await bytesOf(await send(call), 2 ** 20);
  try {
    return JSON.parse(body.toString()) ?? {};
  } catch {
    return {};
  }
}

async function checkLogin(context: Context): Promise<Finding> {
  const [endpoint, token] = [hubEndpoint(), hubToken()];
  const source = process.env.HF_TOKEN?.trim() ? 'in HF_TOKEN' : 'that `hf auth login` stored';
  try {
    const { name, auth } = await whoami(endpoint, token, context);
    if (typeof name !== 'string') return fails('hub', `${endpoint} does not answer like the Hub`, 'Check HF_ENDPOINT.');
    const role = ROLES[auth?.accessToken?.role ?? ''] ?? 'the token';
    return works('hub', `logged in to ${endpoint} as ${name}, with ${role} ${source}`);
  } catch (error) {
    if (!(error instanceof Refused)) {
      const remedy = 'Check HF_ENDPOINT, the network and any proxy (HTTPS_PROXY, NO_PROXY).';
      return fails('hub', `cannot reach ${endpoint}: ${messageOf(error)}`, remedy);
    }
    const { status } = error.answer;
    if (!token) return fails('hub', `not logged in to ${endpoint}`, `For gated or private data and uploads, ${LOGIN}.`);
    if (status !== 401) {
      return fails('hub', `${endpoint} answered ${status} when asked whose the token is`, 'Check HF_ENDPOINT.');
    }
    const remedy = `Make a new one at ${endpoint}/settings/tokens, then ${LOGIN}.`;
    return fails('hub', `${endpoint} refuses the token ${source}`, remedy);
  }
}

export async function checkHub(context: Context): Promise<Finding> {
  if (hubOffline()) {
    return fails('hub', 'not tried, because HF_HUB_OFFLINE is set', 'To download models:', '  unset HF_HUB_OFFLINE');
  }
  // The message of a bad setting holds its own remedy.
  return checkLogin(context).catch((error) => fails('hub', messageOf(error)));
}
