import type { FastifyInstance } from 'fastify';
import type { Services } from '../pipeline/services.js';

declare module 'fastify' {
  interface FastifyContextConfig {
    /** Asked so often, by a probe or the inspector, that it is logged at the debug level alone. */
    quiet?: boolean;
  }
}

/** nginx's status for a client that hung up before the reply began. */
const CLIENT_GONE = 499;

/** One line for each request, once it is over, however it ended. A query may hold a key, so it is left out. */
export function registerRequestLog(app: FastifyInstance, { log, events }: Services): void {
  app.addHook('onRequest', (request, { raw }, done) => {
    const began = performance.now();
    raw.once('close', () => {
      const { activity, method, url, routeOptions } = request;
      const status = raw.headersSent ? raw.statusCode : CLIENT_GONE;
      const { session, model, policy, mode, window, tokensIn, tokensSent, folded, warnings } = activity ?? {};
      const line = {
        status,
        ms: Math.round(performance.now() - began),
        ...(activity && { session: session?.id ?? 'none', model, policy, mode, window, tokensIn, tokensSent }),
        ...(folded && { folded }),
        ...(warnings?.length && { warnings }),
        ...(!raw.writableFinished && { unfinished: true }),
      };
      log[routeOptions.config.quiet ? 'debug' : 'info'](line, `${method} ${url.split('?')[0]}`);
      if (routeOptions.config.format) events.emit('request', status, activity);
    });
    done();
  });
}
