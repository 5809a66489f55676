import { LRUCache } from 'lru-cache';
import type { Checkpoint } from '../compaction/checkpoint.js';
import { fingerprint } from '../messages/fingerprint.js';
import type { Message } from '../messages/message.js';
import { shortHash } from '../support/hash.js';
import { sum } from '../support/numbers.js';

/** What a chat goes on from while the store fails. */
export interface Fallback {
  /** The session in which it was last found. */
  readonly key: string;
  /** Its latest fold, which the store would not take. */
  readonly checkpoint: Checkpoint | undefined;
}

export type Fallbacks = LRUCache<string, Fallback>;

export function newFallbacks(): Fallbacks {
  return new LRUCache({
    maxSize: 4 * 2 ** 20,
    sizeCalculation: ({ checkpoint }) => 500 + sum(checkpoint?.folds ?? [], ({ text }) => 500 + 2 * text.length),
  });
}

/** Chats without an id that open alike share a name, so whoever uses a stopgap checks it against the history. */
export function fallbackName(tenant: string, id: string | undefined, transcript: readonly Message[]): string {
  return shortHash(JSON.stringify([tenant, id ?? [fingerprint(transcript, { from: 0, to: 2 })]]));
}
