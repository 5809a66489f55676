import { plainName } from './model-name.js';
import type { Upstream } from './upstream.js';

const FRESH_MS = 10_000;

/** The names that an upstream lists. They outlast an outage, so that a chat fails there and goes nowhere else. */
export class Catalogue {
  readonly upstream: Upstream;
  /** Each name as it is listed, by its plain form. */
  #names = new Map<string, string>();
  #refreshed: Promise<void> = Promise.resolve();
  #freshUntil = 0;

  constructor(upstream: Upstream) {
    this.upstream = upstream;
  }

  listedAs(model: string): string | undefined {
    return this.#names.get(plainName(model));
  }

  /** Asks the server unless it was asked lately. Never rejects. */
  refresh(): Promise<void> {
    if (Date.now() >= this.#freshUntil) {
      this.#freshUntil = Date.now() + FRESH_MS;
      this.#refreshed = this.upstream.listModels({}).then(
        (models) => {
          this.#names = new Map(models.map(({ id }) => [plainName(id), id]));
        },
        () => undefined,
      );
    }
    return this.#refreshed;
  }
}
