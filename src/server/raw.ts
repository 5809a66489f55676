/** For routes that read and write bytes themselves, past fastify's parsers and serialisers. */

import type { IncomingMessage, ServerResponse } from 'node:http';
import type { FastifyInstance, FastifyReply } from 'fastify';
import { type Body, readBody } from '../pipeline/read-body.js';
import type { Head } from '../pipeline/responder.js';
import type { Services } from '../pipeline/services.js';
import { ApiError } from '../support/api-error.js';

/** An upload that has stalled must not keep its share of the memory. */
const SILENCE_MS = 60_000;

export async function bodyOf(raw: IncomingMessage, services: Pick<Services, 'settings' | 'heldBytes'>): Promise<Body> {
  const { socket } = raw;
  const length = Number(raw.headers['content-length'] ?? 0);
  socket.setTimeout(SILENCE_MS);
  try {
    // Not destroyed, since the client has yet to hear why a body was refused.
    return await readBody(raw.iterator({ destroyOnReturn: false }), length, services);
  } catch (error) {
    throw error instanceof ApiError ? error : new ApiError(400, 'bad_request', 'The body broke off before its end.');
  } finally {
    socket.setTimeout(0);
  }
}

export function keepBodiesRaw(scope: FastifyInstance): void {
  scope.removeAllContentTypeParsers();
  scope.addContentTypeParser('*', (_request, _payload, done) => done(null));
}

/** Aborted when the client goes before the reply's end. */
export function hangUpOf({ raw }: FastifyReply): AbortSignal {
  const hangUp = new AbortController();
  if (raw.destroyed) hangUp.abort();
  raw.once('close', () => raw.writableFinished || hangUp.abort());
  return hangUp.signal;
}

/** Pleat's own headers go over the upstream's. */
export function takeOver(reply: FastifyReply, { status, headers }: Head): ServerResponse {
  const { raw } = reply.hijack();
  for (const [name, value] of Object.entries({ ...headers, ...reply.getHeaders() })) {
    if (value !== undefined) raw.setHeader(name, value);
  }
  raw.statusCode = status;
  return raw;
}
