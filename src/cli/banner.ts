import type { Services } from '../chat/services.js';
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

/** What a person needs to know at the start. */
export async function banner({ upstreams, store, file }: Services, origin: string): Promise<string[]> {
  const all = await upstreams.all();
  const none =
    'none yet. Start Ollama, LM Studio or llama.cpp, or name a server with --upstream URL or PLEAT_UPSTREAM.';
  return [
    'Pleat is ready.',
    row('Base URL', `${origin}/v1`),
    ...(all.length > 0 ? (await Promise.all(all.map(describe))).flat() : [row('Upstream', none)]),
    row('Store', store.description),
    ...(file ? [row('Config', file)] : []),
  ];
}
