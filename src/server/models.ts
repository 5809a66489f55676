import type { FastifyBaseLogger, FastifyInstance } from 'fastify';
import { type ClientHeaders, withoutKeys } from '../upstream/headers.js';
import type { ListedModel } from '../upstream/probe.js';
import type { Upstream } from '../upstream/upstream.js';
import type { Upstreams } from '../upstream/upstreams.js';
import { relay } from './passthrough.js';

/** The models of every upstream that answers, each name once. Throws only if none does. */
async function modelsOf(all: Upstream[], headers: ClientHeaders, log: FastifyBaseLogger): Promise<ListedModel[]> {
  const failures: unknown[] = [];
  const lists = all.map((upstream, index) =>
    // A client's key belongs to one provider, and must not be shown to all the others.
    upstream.listModels(index === 0 ? headers : withoutKeys(headers)).catch((error: Error) => {
      failures.push(error);
      log.warn({ upstream: upstream.name }, error.message);
      return [];
    }),
  );
  const byId = new Map<string, ListedModel>();
  for (const model of (await Promise.all(lists)).flat()) {
    if (!byId.has(model.id)) byId.set(model.id, model);
  }
  if (failures.length === all.length) throw failures[0];
  return [...byId.values()];
}

export function registerModels(app: FastifyInstance, upstreams: Upstreams): void {
  for (const url of ['/v1/models', '/models']) {
    app.get(url, { exposeHeadRoute: false }, async (request, reply) => {
      const all = await upstreams.all();
      if (all.length <= 1) return relay(await upstreams.first(), reply, '/v1/models');
      return { object: 'list', data: await modelsOf(all, request.client.headers, request.log) };
    });
  }
}
