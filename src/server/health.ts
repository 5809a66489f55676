import type { FastifyInstance } from 'fastify';
import type { Services } from '../pipeline/services.js';

const config = { open: true, quiet: true };

async function stateOf(check: () => Promise<unknown>): Promise<'ok' | 'down'> {
  return check().then(
    () => 'ok',
    () => 'down',
  );
}

/** Both need no key, so they name no address and no cause. `pleat doctor` does. */
export function registerHealth(app: FastifyInstance, { store, upstreams }: Services): void {
  app.get('/healthz', { config }, async () => ({ status: 'ok' }));

  app.get('/readyz', { config }, async (_request, reply) => {
    const checks = (await upstreams.all()).map(async (one) => [one.name, await stateOf(() => one.reach())] as const);
    const [storeState, ...each] = await Promise.all([stateOf(() => store.check()), ...checks]);
    const reachable = each.filter(([, state]) => state === 'ok').length;
    // Chats go on without the store, but not without a model.
    const status = reachable === 0 ? 'down' : storeState === 'ok' && reachable === each.length ? 'ok' : 'degraded';
    reply.status(status === 'down' ? 503 : 200);
    return { status, store: storeState, upstreams: Object.fromEntries(each) };
  });
}
