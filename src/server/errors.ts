import type { FastifyError, FastifyInstance } from 'fastify';
import { DEFAULT_FORMAT } from '../formats/index.js';
import type { Services } from '../pipeline/services.js';
import { NewerFormat } from '../session/encoding.js';
import { StoreError } from '../store/store.js';
import { ApiError } from '../support/api-error.js';
import { grouped } from '../support/numbers.js';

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
export function registerErrors(app: FastifyInstance, services: Services): void {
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
