// Redis as people deploy it: with a password, with TLS, behind Sentinel and as a cluster.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { expect, vi } from 'vitest';
import { freePort } from './ports.js';
import { type RedisOptions, startRedis, type TestRedis } from './redis.js';

export const password = 'secret';
const servers: TestRedis[] = [];

/** Stops every server that was started here. For `afterAll`. */
export const stopServers = () => Promise.all(servers.splice(0).map((server) => server.stop()));

export async function serve(options: RedisOptions): Promise<TestRedis> {
  const server = await startRedis(options);
  servers.push(server);
  return server;
}

export async function command(server: TestRedis, words: string, tls?: RedisOptions['tls']): Promise<unknown> {
  const client = new Redis(server.url, tls ? { tls: { ca: readFileSync(tls.cert) } } : {});
  const [name, ...args] = words.split(' ');
  return client.call(name, args).finally(() => client.disconnect());
}

export function hostsOf(nodes: TestRedis[]): string {
  return nodes.map(({ port }) => `127.0.0.1:${port}`).join(',');
}

export async function startCluster(tls?: RedisOptions['tls']): Promise<TestRedis[]> {
  const nodes: TestRedis[] = [];
  for (const slots of ['0 5460', '5461 10922', '10923 16383']) {
    const bus = await freePort();
    const node = await serve({ password, tls, config: ['cluster-enabled yes', `cluster-port ${bus}`] });
    await command(node, `CLUSTER ADDSLOTSRANGE ${slots}`, tls);
    for (const other of nodes) await command(other, `CLUSTER MEET 127.0.0.1 ${node.port} ${bus}`, tls);
    nodes.push(node);
  }
  for (const node of nodes) {
    const isUp = async () => expect(await command(node, 'CLUSTER INFO', tls)).toContain('cluster_state:ok');
    await vi.waitFor(isUp, { timeout: 40_000 });
  }
  return nodes;
}

export function startSentinel(master: TestRedis, tls?: RedisOptions['tls']): Promise<TestRedis> {
  const config = [
    `sentinel monitor main 127.0.0.1 ${master.port} 1`,
    `sentinel auth-pass main ${password}`,
    'sentinel down-after-milliseconds main 1000',
    'sentinel failover-timeout main 3000',
  ];
  return serve({ sentinel: true, password: 'watch', tls, config });
}

/** A self-signed certificate for the loopback address, in `dir`. */
export function makeCertificate(dir: string): { cert: string; key: string } {
  const tls = { cert: join(dir, 'cert.pem'), key: join(dir, 'key.pem') };
  const request =
    'req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -addext subjectAltName=IP:127.0.0.1,DNS:localhost';
  execFileSync('openssl', [...request.split(' '), '-out', tls.cert, '-keyout', tls.key], { stdio: 'ignore' });
  return tls;
}
