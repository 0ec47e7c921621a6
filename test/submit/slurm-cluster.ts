import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { hostname, userInfo } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { tempFolder } from '../support/files.js';
import { until } from '../support/run.js';

async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  for (const server of servers) server.close();
  return ports;
}

/** A real Slurm of one node with four CPUs, on loopback, with its own key, ports and configuration. */
export async function startSlurm() {
  const folder = tempFolder();
  const at = (name: string) => join(folder, name);
  const [node] = hostname().split('.');
  const [controllerPort, nodePort] = await freePorts(2);
  const settings = {
    ClusterName: 'test',
    SlurmctldHost: `${node}(127.0.0.1)`,
    SlurmctldPort: controllerPort,
    SlurmdPort: nodePort,
    CommunicationParameters: 'NoCtldInAddrAny,NoInAddrAny',
    SlurmUser: userInfo().username,
    SlurmdUser: userInfo().username,
    AuthInfo: `socket=${at('munge.sock')}`,
    StateSaveLocation: tempFolder(),
    SlurmdSpoolDir: tempFolder(),
    SlurmctldPidFile: at('controller.pid'),
    SlurmdPidFile: at('node.pid'),
    ProctrackType: 'proctrack/linuxproc',
    SelectType: 'select/cons_tres',
    SelectTypeParameters: 'CR_CPU',
    SchedulerParameters: 'sched_interval=1,batch_sched_delay=0',
    SlurmdParameters: 'config_overrides',
    NodeName: `${node} NodeAddr=127.0.0.1 CPUs=4`,
    PartitionName: 'main Nodes=ALL Default=YES',
  };
  const env = { SLURM_CONF: at('slurm.conf') };
  const lines = Object.entries(settings).map(([name, value]) => `${name}=${value}\n`);
  writeFileSync(env.SLURM_CONF, lines.join(''));

  const options = { cwd: folder, env: { PATH: `${process.env.PATH}:/usr/sbin`, ...env } };
  const run = async (program: string, ...args: string[]) => (await promisify(execFile)(program, args, options)).stdout;
  const daemons: ChildProcess[] = [];
  let log = '';
  function daemon(program: string, ...args: string[]): void {
    const child = spawn(program, args, { ...options, stdio: ['ignore', 'ignore', 'pipe'] });
    child.stderr.on('data', (text) => {
      log += text;
    });
    daemons.push(child.on('error', (error) => (log += error.message)));
  }
  const alive = (child: ChildProcess) => child.exitCode === null && child.signalCode === null;

  /** Polls a client's answer, at a pace that leaves the CPUs to the jobs. */
  const shows = (pattern: RegExp, program: string, ...args: string[]) =>
    until(async () => {
      await sleep(200);
      if (!daemons.every(alive)) throw new Error(`Slurm has stopped:\n${log}`);
      return pattern.test(await run(program, ...args));
    });
  const drained = () => shows(/^$/, 'squeue', '--noheader');

  async function stop(): Promise<void> {
    if (daemons.length === 3 && daemons.every(alive)) await run('scancel', '--partition=main').then(drained, () => {});
    for (const child of daemons.toReversed()) if (alive(child) && child.kill()) await once(child, 'exit');
  }

  try {
    await run('mungekey', '--create', `--keyfile=${at('munge.key')}`);
    const files = ['key', 'pid', 'seed'].map((name) => `--${name}-file=${at(`munge.${name}`)}`);
    // It would refuse a socket in a folder that other users cannot enter.
    daemon('munged', '--foreground', '--force', `--socket=${at('munge.sock')}`, ...files);
    await until(() => existsSync(at('munge.sock')));
    daemon('slurmctld', '-D', '-c');
    daemon('slurmd', '-D');
    await shows(/^idle$/m, 'sinfo', '--noheader', '--format=%T');
  } catch (error) {
    await stop();
    throw error;
  }
  return { env, run, shows, drained, stop };
}
