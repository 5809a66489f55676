import { adminToken, inspectorLink } from '../admin/token.js';
import type { Services } from '../pipeline/services.js';
import { grouped } from '../support/numbers.js';
import { SERVERS } from '../upstream/servers.js';
import type { Upstream } from '../upstream/upstream.js';

export const row = (name: string, value: string): string => `  ${name.padEnd(10)} ${value}`;

async function describe(upstream: Upstream): Promise<string[]> {
  const found = await upstream.survey().catch(() => undefined);
  if (!found) return [row('Upstream', `${upstream.url} (it lists no models yet; Pleat asks again with each chat)`)];
  const { kind, model, window } = found;
  const size = window
    ? `${grouped(window)} tokens${model ? ` for ${model}` : ''}`
    : "found with each model's first chat";
  return [row('Upstream', `${upstream.url} (${SERVERS[kind].label})`), row('Window', size)];
}

/** The link holds the token, so it is for a terminal alone: any other output may be a log. */
async function inspector({ settings, store }: Services, origin: string): Promise<string> {
  const token = await adminToken(settings, store).catch(() => undefined);
  if (token === undefined) return 'run `pleat open` for its link once the store answers; `pleat doctor` says why not';
  return process.stdout.isTTY ? inspectorLink(origin, token) : 'run `pleat open` for its link';
}

/** What a person needs to know at the start. */
export async function banner(services: Services, origin: string): Promise<string[]> {
  const { upstreams, store, file } = services;
  const [all, link] = await Promise.all([upstreams.all(), inspector(services, origin)]);
  const none =
    'none yet. Start Ollama, LM Studio or llama.cpp, or name a server with --upstream URL or PLEAT_UPSTREAM.';
  return [
    'Pleat is ready.',
    row('Base URL', `${origin}/v1`),
    ...(all.length > 0 ? (await Promise.all(all.map(describe))).flat() : [row('Upstream', none)]),
    row('Store', store.description),
    ...(file ? [row('Config', file)] : []),
    row('Inspector', link),
  ];
}
