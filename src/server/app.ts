import type { AddressInfo } from 'node:net';
import Fastify, { type FastifyBaseLogger, type FastifyError, type FastifyInstance, LogController } from 'fastify';
import { DEFAULT_FORMAT } from '../formats/index.js';
import type { Services } from '../pipeline/services.js';
import { NewerFormat } from '../session/encoding.js';
import { StoreError } from '../store/store.js';
import { ApiError } from '../support/api-error.js';
import { grouped } from '../support/numbers.js';
import { assertSafeToListen, registerAccess } from './access.js';
import { registerAdmin } from './admin/index.js';
import { registerChat } from './chat.js';
import { registerHealth, registerMetrics, registerRequestLog } from './monitoring.js';
import { originOf } from './origin.js';
import { registerModels, registerPassthrough } from './passthrough.js';
import { registerRoot } from './root.js';
import { registerUi } from './ui.js';

function apiErrorOf(error: FastifyError, { settings, log }: Services): ApiError {
  if (error instanceof ApiError) return error;
  if (error instanceof NewerFormat) {
    return new ApiError(409, 'newer_format', `A later version of Pleat wrote this: ${error.message}.`);
  }
  if (error instanceof StoreError) return new ApiError(503, 'store_unavailable', error.message);
  if (error.code === 'FST_ERR_CTP_BODY_TOO_LARGE') {
    const message = `The body is over ${grouped(settings.limits.bodyBytes)} bytes. Raise limits.bodyBytes.`;
    return new ApiError(413, 'body_too_large', message);
  }
  if (error.statusCode && error.statusCode < 500) return new ApiError(error.statusCode, 'bad_request', error.message);
  // The message may quote the chat, and the frames do not.
  const frames = error.stack?.split('\n').filter((line) => /^\s+at /.test(line));
  log.error({ kind: error.name, code: error.code, frames }, 'A request failed');
  return new ApiError(500, 'internal_error', 'Pleat failed on this request. Its log says where.');
}

/** Every error of Pleat's own has the shape of its route's format. */
function registerErrors(app: FastifyInstance, services: Services): void {
  app.setErrorHandler<FastifyError>((error, request, reply) => {
    const known = apiErrorOf(error, services);
    if (known.status === 413 || known.code === 'busy') {
      // A client whose connection is closed while it sends sees only a broken pipe, so the rest is read and dropped.
      reply.removeHeader('connection');
      request.raw.resume();
    }
    const { format = DEFAULT_FORMAT } = request.routeOptions.config;
    return reply.status(known.status).headers(known.headers).type('application/json').send(format.writeError(known));
  });
}

export interface RunningProxy {
  /** Where a client on this machine finds it, without `/v1`. */
  readonly origin: string;
  /** Lets running replies finish, and closes the services. */
  close(): Promise<void>;
}

const IDLE_SWEEP_MS = 50;
/** Room for the name of any memory folder, which may be longer than the router's default. */
const PARAMETER_CHARACTERS = 255;

function buildApp(services: Services): FastifyInstance {
  const loggerInstance: FastifyBaseLogger = services.log;
  const logController = new LogController({ disableRequestLogging: true });
  const routerOptions = { ignoreTrailingSlash: true, maxParamLength: PARAMETER_CHARACTERS };
  const app = Fastify({ loggerInstance, logController, routerOptions });
  registerErrors(app, services);
  registerRequestLog(app, services);
  registerAccess(app, services.settings);
  registerHealth(app, services);
  registerMetrics(app, services);
  registerChat(app, services);
  registerModels(app, services.upstreams);
  registerAdmin(app, services);
  registerUi(app);
  registerRoot(app, services);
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
