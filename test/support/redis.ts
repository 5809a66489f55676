import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freePort } from './ports.js';
import { findProgram } from './programs.js';

export const hasRedis = findProgram('redis-server') !== undefined;

export interface RedisOptions {
  program?: string;
  password?: string;
  /** Paths of a self-signed certificate and its key. The server then speaks TLS only. */
  tls?: { cert: string; key: string };
  sentinel?: boolean;
  /** More lines for the server's config file. */
  config?: string[];
}

export interface TestRedis {
  url: string;
  port: number;
  /** Ends the server and deletes its data. */
  stop(): Promise<void>;
  /** kill -9. Every write that it acknowledged is on disk. */
  kill(): Promise<void>;
  /** Kills it if it runs, then starts it on the same port and data. */
  restart(): Promise<void>;
  freeze(): void;
  thaw(): void;
}

function configFile(port: number, { password, tls, sentinel, config = [] }: RedisOptions): string {
  const lines = ['bind 127.0.0.1', `port ${tls ? 0 : port}`];
  if (!sentinel) lines.push('save ""', 'appendonly yes', 'appendfsync no');
  if (password) lines.push(`requirepass "${password}"`);
  if (tls) {
    lines.push(`tls-port ${port}`, `tls-cert-file "${tls.cert}"`, `tls-key-file "${tls.key}"`);
    lines.push(`tls-ca-cert-file "${tls.cert}"`, 'tls-auth-clients no', 'tls-replication yes', 'tls-cluster yes');
  }
  return [...lines, ...config, ''].join('\n');
}

function launch(dir: string, { program = 'redis-server', sentinel }: RedisOptions): Promise<ChildProcess> {
  const args = [join(dir, 'redis.conf'), ...(sentinel ? ['--sentinel'] : [])];
  const child = spawn(program, args, { cwd: dir, stdio: ['ignore', 'pipe', 'inherit'] });
  let output = '';
  return new Promise((resolve, reject) => {
    child.stdout.on('data', (chunk) => {
      output += chunk;
      if (/Ready to accept connections|Sentinel ID is/i.test(output)) resolve(child);
    });
    child.on('error', reject);
    child.on('close', () => reject(new Error(`${program} did not start:\n${output}`)));
  });
}

/** A server of the test's own, on a free loopback port. */
export async function startRedis(options: RedisOptions = {}): Promise<TestRedis> {
  const dir = await mkdtemp(join(tmpdir(), 'pleat-redis-'));
  const port = await freePort();
  await writeFile(join(dir, 'redis.conf'), configFile(port, options));
  let child = await launch(dir, options);
  const kill = async (): Promise<void> => {
    if (child.kill('SIGKILL')) await once(child, 'exit');
  };
  const credentials = options.password ? `:${encodeURIComponent(options.password)}@` : '';
  return {
    url: `${options.tls ? 'rediss' : 'redis'}://${credentials}127.0.0.1:${port}`,
    port,
    kill,
    async stop() {
      await kill();
      await rm(dir, { recursive: true, force: true, maxRetries: 3 });
    },
    async restart() {
      await kill();
      child = await launch(dir, options);
    },
    freeze: () => void child.kill('SIGSTOP'),
    thaw: () => void child.kill('SIGCONT'),
  };
}
