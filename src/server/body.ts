import type { IncomingMessage } from 'node:http';
import { type Body, readBody } from '../pipeline/read-body.js';
import type { Services } from '../pipeline/services.js';
import { ApiError } from '../support/api-error.js';

/** An upload that has stalled must not keep its share of the memory. */
const SILENCE_MS = 60_000;

export async function bodyOf(raw: IncomingMessage, services: Pick<Services, 'settings' | 'heldBytes'>): Promise<Body> {
  const { socket } = raw;
  socket.setTimeout(SILENCE_MS);
  try {
    // Not destroyed, since the client has yet to hear why a body was refused.
    return await readBody(
      raw.iterator({ destroyOnReturn: false }),
      Number(raw.headers['content-length'] ?? 0),
      services,
    );
  } catch (error) {
    throw error instanceof ApiError ? error : new ApiError(400, 'bad_request', 'The body broke off before its end.');
  } finally {
    socket.setTimeout(0);
  }
}
