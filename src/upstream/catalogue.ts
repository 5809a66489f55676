import { plainName } from './model-name.js';
import type { Upstream } from './upstream.js';

const FRESH_MS = 10_000;

/** The names that an upstream lists. They outlast an outage, so that a chat fails there and goes nowhere else. */
export class Catalogue {
  readonly upstream: Upstream;
  #names = new Set<string>();
  #refreshed: Promise<void> = Promise.resolve();
  #freshUntil = 0;

  constructor(upstream: Upstream) {
    this.upstream = upstream;
  }

  has(model: string): boolean {
    return this.#names.has(plainName(model));
  }

  /** Asks the server unless it was asked lately. Never rejects. */
  refresh(): Promise<void> {
    if (Date.now() >= this.#freshUntil) {
      this.#freshUntil = Date.now() + FRESH_MS;
      this.#refreshed = this.upstream.listModels({}).then(
        (models) => {
          this.#names = new Set(models.map(({ id }) => plainName(id)));
        },
        () => undefined,
      );
    }
    return this.#refreshed;
  }
}
