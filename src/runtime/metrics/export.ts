import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import querystring from 'node:querystring';
import { collectDefaultMetrics, type Registry } from 'prom-client';
import { messageOf, RunError, UsageError } from '../../core/errors.js';
import { exchange } from '../../io/http/exchange.js';
import { scaled } from '../../io/http/retry.js';
import { drain } from '../../io/http/send.js';
import { redact } from '../../io/redact.js';

const PUSH_EVERY_SECONDS = 15;
const PUSH_TIMEOUT_MS = 5000;

/** Tells one process's series from those of the others. */
export interface Identity {
  /** The same for all tasks that write one output. */
  run: string;
  task: string;
}

export interface Exporter {
  url: string;
  close(): Promise<void>;
}

/** Memory, CPU time and event-loop delay. Watching those takes a timer, so it starts only once someone is looking. */
function watchProcess(registry: Registry): void {
  if (registry.getSingleMetric('wavemill_process_start_time_seconds')) return;
  collectDefaultMetrics({ register: registry, prefix: 'wavemill_' });
  // These are gauges named like counters, which promtool refuses.
  for (const kind of ['handles', 'requests', 'resources']) {
    registry.removeSingleMetric(`wavemill_nodejs_active_${kind}_total`);
  }
}

export async function serveMetrics(registry: Registry, host: string, port: number): Promise<Exporter> {
  watchProcess(registry);
  const server = createServer((request, response) => {
    if (request.url?.split('?')[0] !== '/metrics') return void response.writeHead(404).end();
    registry.metrics().then(
      (text) => response.writeHead(200, { 'content-type': registry.contentType }).end(text),
      () => response.writeHead(500).end(),
    );
  });
  await once(server.listen(port, host), 'listening').catch((error) => {
    throw new RunError(`Cannot serve metrics on ${host}:${port}: ${messageOf(error)}. Choose another --metrics-port`);
  });
  const { address, family, port: bound } = server.address() as AddressInfo;
  return {
    url: `http://${family === 'IPv6' ? `[${address}]` : address}:${bound}/metrics`,
    close: async () => server.close().closeAllConnections(),
  };
}

/** A gateway that is down costs one line in the log, and never the run. */
export function pushMetrics(
  registry: Registry,
  { run, task }: Identity,
  gateway: string,
  log: (message: string) => void,
): Exporter {
  if (!/^https?:\/\//i.test(gateway) || !URL.canParse(gateway)) {
    throw new UsageError('--push-gateway takes a URL such as http://gateway:9091');
  }
  watchProcess(registry);
  const { origin, pathname, username, password } = new URL(gateway);
  const base = origin + pathname.replace(/\/$/, '');
  const encode = (label: string) => Buffer.from(label).toString('base64url') || '=';
  const url = new URL(`${base}/metrics/job/wavemill/run@base64/${encode(run)}/task@base64/${encode(task)}`);
  const login = Buffer.from(querystring.unescape(`${username}:${password}`)).toString('base64');
  const headers = { 'content-type': registry.contentType, ...(username && { authorization: `Basic ${login}` }) };

  let failing = false;
  async function push(): Promise<void> {
    try {
      const body = Buffer.from(await registry.metrics());
      const signal = AbortSignal.timeout(PUSH_TIMEOUT_MS);
      const reply = await exchange({ url, method: 'PUT', headers, body, stallSeconds: 3600, signal });
      await drain(reply);
      if (reply.status >= 300) throw new Error(`it answered ${reply.status}`);
      failing = false;
    } catch (error) {
      if (!failing) log(redact(`Cannot push metrics to ${base}: ${messageOf(error)}. The run goes on without`));
      failing = true;
    }
  }

  let underWay: Promise<void> | undefined;
  const pushUnlessBusy = () => {
    underWay ??= push().finally(() => {
      underWay = undefined;
    });
  };
  const timer = setInterval(pushUnlessBusy, scaled(PUSH_EVERY_SECONDS)).unref();
  pushUnlessBusy();
  return {
    url: base,
    async close() {
      clearInterval(timer);
      await underWay;
      await push();
    },
  };
}
