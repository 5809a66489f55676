import { LRUCache } from 'lru-cache';

const FIRST_PAUSE_MS = 15_000;
const LONGEST_PAUSE_MS = 600_000;
const REMEMBERED_KEYS = 1000;

/** Fails once `ms` have passed, whether or not `work` heeds its signal. */
export function within<T>(ms: number, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => {
      reject(new DOMException(`No answer in ${ms} ms.`, 'TimeoutError'));
      controller.abort();
    }, ms).unref();
    work(controller.signal)
      .then(resolve, reject)
      .finally(() => clearTimeout(timer));
  });
}

/** Leaves alone what has just failed, for twice as long after each failure in a row. */
export class Backoff {
  readonly #pauses = new LRUCache<string, { ms: number; until: number }>({ max: REMEMBERED_KEYS });
  readonly #onFailure: (error: unknown, pauseMs: number) => void;

  constructor(onFailure: (error: unknown, pauseMs: number) => void) {
    this.#onFailure = onFailure;
  }

  /** Undefined if `work` fails, or is not tried because `key` is paused. */
  async attempt<T>(key: string, work: () => Promise<T>): Promise<T | undefined> {
    const last = this.#pauses.get(key);
    if (last && Date.now() < last.until) return undefined;
    try {
      const result = await work();
      this.#pauses.delete(key);
      return result;
    } catch (error) {
      const ms = last ? Math.min(2 * last.ms, LONGEST_PAUSE_MS) : FIRST_PAUSE_MS;
      this.#pauses.set(key, { ms, until: Date.now() + ms });
      this.#onFailure(error, ms);
      return undefined;
    }
  }
}
