import type { AddressInfo } from 'node:net';
import Fastify, { type FastifyBaseLogger, type FastifyInstance, LogController } from 'fastify';
import type { Services } from '../pipeline/services.js';
import { assertSafeToListen, registerAccess } from './access.js';
import { registerAdmin } from './admin/index.js';
import { registerChat } from './chat.js';
import { registerErrors } from './errors.js';
import { registerHealth } from './health.js';
import { registerMetrics } from './metrics.js';
import { registerModels } from './models.js';
import { originOf } from './origin.js';
import { registerPassthrough } from './passthrough.js';
import { registerRequestLog } from './request-log.js';
import { registerUi } from './ui.js';

export interface RunningProxy {
  /** Where a client on this machine finds it, without `/v1`. */
  readonly origin: string;
  /** Lets running replies finish, and closes the services. */
  close(): Promise<void>;
}

const IDLE_SWEEP_MS = 50;

function buildApp(services: Services): FastifyInstance {
  const loggerInstance: FastifyBaseLogger = services.log;
  const logController = new LogController({ disableRequestLogging: true });
  const app = Fastify({ loggerInstance, logController, routerOptions: { ignoreTrailingSlash: true } });
  registerErrors(app, services);
  registerRequestLog(app, services);
  registerAccess(app, services.settings);
  registerHealth(app, services);
  registerMetrics(app, services);
  registerChat(app, services);
  registerModels(app, services.upstreams);
  registerAdmin(app, services);
  registerUi(app);
  registerPassthrough(app, services);
  return app;
}

export async function startProxy(services: Services): Promise<RunningProxy> {
  const { host, port } = services.settings;
  const app = buildApp(services);
  try {
    assertSafeToListen(services.settings);
    await app.listen({ host, port, listenTextResolver: (address) => `Listening on ${address}` });
  } catch (error) {
    await services.close();
    if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw error;
    throw new Error(`Port ${port} on ${host} is in use. Stop what listens there, or choose another with --port.`);
  }
  return {
    origin: originOf(host, (app.server.address() as AddressInfo).port),
    async close() {
      // A connection whose reply ends from now on would else be kept alive for over a minute.
      const sweep = setInterval(() => app.server.closeIdleConnections(), IDLE_SWEEP_MS);
      await app.close().finally(() => clearInterval(sweep));
      await services.close();
    },
  };
}
