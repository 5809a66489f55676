import { ApiError } from '../support/api-error.js';
import type { Reservation } from '../support/byte-budget.js';
import { grouped } from '../support/numbers.js';
import type { Services } from './services.js';

const BUSY_WAIT_SECONDS = 5;
/** A body is held as bytes, as the JSON and the text of each message, and again for the upstream and the store. */
const HELD_PER_BYTE = 6;
/** What is derived from one message, however short it is. Each begins with a brace. */
const HELD_PER_OBJECT = 1000;

export interface Body {
  readonly bytes: Buffer;
  /** The memory that serving it takes. The caller releases it. */
  readonly reservation: Reservation;
}

function heldFor(bytes: Buffer, mostObjects: number): number {
  let objects = 0;
  for (let at = bytes.indexOf('{'); at >= 0 && objects < mostObjects; at = bytes.indexOf(0x7b, at + 1)) objects++;
  return HELD_PER_BYTE * bytes.length + HELD_PER_OBJECT * objects;
}

function busy(): ApiError {
  const message = 'Pleat is serving as much as its memory allows (limits.heldBytes). Try again in a few seconds.';
  return new ApiError(503, 'busy', message).withHeader('retry-after', `${BUSY_WAIT_SECONDS}`);
}

/** Reads a request's body once there is memory to serve it. `length` is 0 where the client did not say. */
export async function readBody(
  source: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  length: number,
  { settings: { limits }, heldBytes }: Pick<Services, 'settings' | 'heldBytes'>,
): Promise<Body> {
  const tooLarge = (): ApiError =>
    new ApiError(413, 'body_too_large', `The body is over ${grouped(limits.bodyBytes)} bytes. Raise limits.bodyBytes.`);
  if (length > limits.bodyBytes) throw tooLarge();
  const reservation = await heldBytes.reserve(HELD_PER_BYTE * length, 1000 * BUSY_WAIT_SECONDS);
  if (!reservation) throw busy();
  try {
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of source) {
      size += chunk.length;
      if (size > limits.bodyBytes) throw tooLarge();
      if (size > length && !reservation.resize(HELD_PER_BYTE * size)) throw busy();
      chunks.push(chunk);
    }
    const bytes = Buffer.concat(chunks);
    if (!reservation.resize(heldFor(bytes, limits.messages))) throw busy();
    return { bytes, reservation };
  } catch (error) {
    reservation.release();
    throw error;
  }
}
