import { pino } from 'pino';
import { onTestFinished, vi } from 'vitest';
import { settingsSchema } from '../../src/config/schema.js';
import { Cache } from '../../src/support/cache.js';
import { Upstreams } from '../../src/upstream/upstreams.js';
import { startModelServer } from '../support/model-server.js';

export async function serverOf(options = {}) {
  const server = await startModelServer(options);
  onTestFinished(() => server.stop());
  return server;
}

/** Upstreams that look for no server but the given candidates, with their warnings and errors. */
export function upstreamsOf(given, candidates = []) {
  const warnings = [];
  const log = pino({ level: 'warn' }, { write: (line) => warnings.push(JSON.parse(line).msg) });
  const settings = settingsSchema.parse(given);
  const upstreams = new Upstreams({ settings, log, cache: new Cache(), candidates });
  onTestFinished(() => upstreams.close());
  return { upstreams, settings, log, warnings };
}

export async function connected(options = {}, settings = {}) {
  const server = await serverOf(options);
  const { upstreams, warnings } = upstreamsOf({ upstream: server.url, ...settings });
  return { server, upstream: await upstreams.first(), warnings };
}

/** Stops the calendar, so that only `passTime` makes things expire. Timers run as usual. */
export function stopClock() {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
}

export const passTime = (seconds) => vi.setSystemTime(Date.now() + seconds * 1000);
export const until = (check) => vi.waitFor(check, { timeout: 20_000 });
export const bearer = (key) => ({ authorization: `Bearer ${key}` });
