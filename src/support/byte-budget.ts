import { EventEmitter, once } from 'node:events';

/** A part of a budget, held until it is released. */
export interface Reservation {
  /** False, with nothing changed, if there is no room. */
  resize(bytes: number): boolean;
  /** Keeps the bytes reserved, even after `release`, until `work` is over. */
  keepFor(work: Promise<unknown>): void;
  release(): void;
}

/** No request is charged more of the budget, so that the largest request can be served, and small ones beside it. */
const LARGEST_SHARE = 0.75;

/** Bounds the memory that work in progress holds together. */
export class ByteBudget {
  readonly limit: number;
  readonly #events = new EventEmitter<{ freed: [] }>().setMaxListeners(0);
  #held = 0;

  constructor(limit: number) {
    this.limit = limit;
  }

  /** Undefined if there is no room now. */
  tryReserve(bytes: number): Reservation | undefined {
    let size = 0;
    const users: Promise<unknown>[] = [];
    const resize = (wanted: number): boolean => {
      const growth = Math.ceil(Math.min(wanted, LARGEST_SHARE * this.limit)) - size;
      if (growth > 0 && this.#held + growth > this.limit) return false;
      this.#held += growth;
      size += growth;
      if (growth < 0) this.#events.emit('freed');
      return true;
    };
    const release = (): void => void (users.length > 0 ? Promise.allSettled(users).then(() => resize(0)) : resize(0));
    return resize(bytes) ? { resize, keepFor: (work) => void users.push(work), release } : undefined;
  }

  /** Undefined if no room comes free within `waitMs`. */
  async reserve(bytes: number, waitMs: number): Promise<Reservation | undefined> {
    let deadline: AbortSignal | undefined;
    for (;;) {
      const reservation = this.tryReserve(bytes);
      if (reservation || deadline?.aborted) return reservation;
      deadline ??= AbortSignal.timeout(waitMs);
      await once(this.#events, 'freed', { signal: deadline }).catch(() => undefined);
    }
  }
}
