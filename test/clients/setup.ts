import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, vi } from 'vitest';
import { textOf } from '../support/chats.js';

export const has = (program) => spawnSync('sh', ['-c', 'command -v "$0"', program]).status === 0;

/** The conversation took several windows, and the model was sent a summary of it and nothing too long. */
export function expectCompacted(server, tokensSaid) {
  const largest = Math.max(...server.chats.map(({ tokens }) => tokens));
  console.log(
    `${server.chats.length} requests, ${tokensSaid} tokens said, largest prompt ${largest} of ${server.window}`,
  );
  expect(server.faults).toEqual([]);
  expect(tokensSaid).toBeGreaterThan(3 * server.window);
  expect(
    server.chats.some(({ body }) => body.messages.some((message) => textOf(message).includes('Prior context'))),
  ).toBe(true);
}

/** A client that is a server itself, with a fresh home and nothing else of this environment. */
export async function startApp([program, ...args], home, env, readyUrl) {
  const stdio = process.env.VERBOSE ? 'inherit' : 'ignore';
  const app = spawn(program, args, { cwd: home, env: { PATH: process.env.PATH, HOME: home, ...env }, stdio });
  onTestFinished(async () => void (app.kill('SIGKILL') && (await once(app, 'exit'))));
  await vi.waitFor(async () => expect((await fetch(readyUrl)).status).toBe(200), { timeout: 400_000, interval: 1000 });
}
