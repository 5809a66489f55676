import { LRUCache } from 'lru-cache';
import { fingerprint } from '../messages/fingerprint.js';
import type { Message } from '../messages/message.js';

/** So many messages in a row are the same chat, and no accident. */
const TAIL_LENGTH = 8;
/** The most that a client adds between two requests. */
const LONGEST_STEP = 12;

function nameOf(tenant: string, transcript: readonly Message[], to: number): string {
  return `${fingerprint(transcript, { from: to - TAIL_LENGTH, to })} ${tenant}`;
}

/**
 * How each chat without an id ended at its last request. A client that drops its oldest messages has a new
 * beginning on every turn, and is known by this alone. Else each turn would be a session, summarised anew.
 */
export class TailIndex {
  readonly #keys = new LRUCache<string, string>({
    maxSize: 2 ** 20,
    sizeCalculation: (_, name) => 200 + 2 * name.length,
  });

  leave(tenant: string, transcript: readonly Message[], key: string): void {
    if (transcript.length >= TAIL_LENGTH) this.#keys.set(nameOf(tenant, transcript, transcript.length), key);
  }

  /** The key of the session that this transcript goes on from. */
  follow(tenant: string, transcript: readonly Message[]): string | undefined {
    for (let to = transcript.length; to >= Math.max(TAIL_LENGTH, transcript.length - LONGEST_STEP); to--) {
      const key = this.#keys.get(nameOf(tenant, transcript, to));
      if (key) return key;
    }
    return undefined;
  }
}
