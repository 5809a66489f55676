// Starts what is measured, each as a process of its own on a free loopback port.
import { execFileSync, fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Pool } from 'undici';

const PORTKEY = '@portkey-ai/gateway@1.15.2';
const here = (path) => fileURLToPath(new URL(path, import.meta.url));

async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Waits until `child` listens, and gives what stops it. */
async function listening(child, port) {
  const exited = once(child, 'exit');
  for (let isUp = false; !isUp; await sleep(50)) {
    if (child.exitCode !== null) throw new Error(`${child.spawnargs.join(' ')} ended with ${child.exitCode}`);
    const socket = connect(port, '127.0.0.1');
    isUp = await once(socket, 'connect').catch(() => false);
    socket.destroy();
  }
  return () => child.kill('SIGTERM') && exited;
}

async function start(script, argsFor, { env = {}, headers = {}, cleanUp = () => {} } = {}) {
  const port = await freePort();
  const execArgv = ['--expose-gc', '--require', here('probe.cjs'), ...(process.env.BENCH_NODE_FLAGS?.split(' ') ?? [])];
  const child = fork(script, argsFor(port), { execArgv, env, stdio: ['ignore', 'ignore', 'ignore', 'ipc'] });
  const kill = await listening(child, port);
  const origin = `http://127.0.0.1:${port}`;
  const pool = new Pool(origin);
  const post = async (body, more = {}, path = '/v1/chat/completions') => {
    const all = { 'content-type': 'application/json', authorization: 'Bearer bench', ...headers, ...more };
    const response = await pool.request({ method: 'POST', path, headers: all, body });
    if (response.statusCode !== 200) throw new Error(`Status ${response.statusCode}: ${await response.body.text()}`);
    if (response.headers['x-context-warning']) throw new Error(`Degraded: ${response.headers['x-context-warning']}`);
    return response;
  };
  return {
    origin,
    post,
    /** Gives the milliseconds that the whole reply took. */
    async time(body, more, path) {
      const began = performance.now();
      await (await post(body, more, path)).body.dump();
      return performance.now() - began;
    },
    /** One of the questions in probe.cjs. */
    ask: (question) => child.send(question) && once(child, 'message').then(([answer]) => answer),
    async stop() {
      await pool.destroy();
      await kill();
      await cleanUp();
    },
  };
}

export const startUpstream = () => start(here('upstream.mjs'), (port) => [port]);

export const startPipe = (upstream) => start(here('pipe.mjs'), (port) => [port, upstream.origin]);

export function startPortkey(upstream) {
  const prefix = here('../../node_modules/.cache/portkey');
  const script = join(prefix, 'node_modules/@portkey-ai/gateway/build/start-server.js');
  if (!existsSync(script))
    execFileSync('npm', ['install', '--prefix', prefix, '--ignore-scripts', '--silent', PORTKEY]);
  const headers = { 'x-portkey-provider': 'openai', 'x-portkey-custom-host': `${upstream.origin}/v1` };
  return start(script, (port) => [`--port=${port}`, '--headless'], { headers });
}

async function startRedis(dir) {
  const port = await freePort();
  const args = ['--port', port, '--bind', '127.0.0.1', '--dir', dir, '--save', '', '--appendonly', 'yes'];
  const stop = await listening(spawn('redis-server', args, { stdio: 'ignore' }), port);
  return { url: `redis://127.0.0.1:${port}`, stop };
}

/** With a window of 16,384, no summary model, and search by words alone unless `byMeaning`. `store` is "embedded" or "redis". */
export async function startPleat(upstream, store, byMeaning = false) {
  const dir = mkdtempSync(join(tmpdir(), 'pleat-bench-'));
  const redis = store === 'redis' ? await startRedis(dir) : undefined;
  const flags = ['--upstream', upstream.origin, '--window', '16384', '--summary-model', 'none', '--data-dir', dir];
  return start(here('../../dist/cli/main.js'), (port) => ['--port', port, ...flags], {
    env: { HOME: process.env.HOME, PLEAT_EMBEDDING_MODEL: byMeaning ? '' : 'none', PLEAT_REDIS_URL: redis?.url },
    async cleanUp() {
      await redis?.stop();
      rmSync(dir, { recursive: true });
    },
  });
}
