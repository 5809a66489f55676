/** A brake lives in its process. So that `pleat doctor` can tell of it, the store has a note of each that is on. */

import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { decodeUnlessNewer, encode } from '../session/encoding.js';
import type { Changes, Store } from '../store/store.js';
import { clip } from '../support/text.js';
import { type Brake, ownerOf } from './brake.js';
import type { SummaryModel } from './model.js';

const FOLDER = 'stopped';
const NAME_CHARACTERS = 200;

const stopSchema = z.object({ model: z.string(), until: z.number() });

export class StoppedModels {
  readonly #store: Store;
  /** Each replica has its own brakes. */
  readonly #process = randomUUID();
  readonly #written = new Set<string>();

  constructor(store: Store) {
    this.#store = store;
  }

  /** For after each answer of the model. */
  async note(summaryModel: SummaryModel, { restMs }: Brake): Promise<void> {
    const name = `${this.#process}:${ownerOf(summaryModel)}`;
    if (restMs > 0) {
      this.#written.add(name);
      const stop = { model: clip(summaryModel.model, NAME_CHARACTERS), until: Date.now() + restMs };
      await this.#write({ [name]: encode(stop) });
    } else if (this.#written.delete(name)) {
      await this.#write({ [name]: null });
    }
  }

  /** The next process asks every model again. */
  async close(): Promise<void> {
    if (this.#written.size > 0) await this.#write(Object.fromEntries([...this.#written].map((name) => [name, null])));
  }

  /** No summary fails for want of a note. */
  async #write(changes: Changes): Promise<void> {
    await this.#store.write(FOLDER, changes).catch(() => undefined);
  }
}

/** The models that a Pleat on this store does not ask, each with the milliseconds until it does again. */
export async function stoppedModels(store: Store): Promise<Map<string, number>> {
  const rests = new Map<string, number>();
  for (const text of (await store.readAll(FOLDER)).values()) {
    const { model = '', until = 0 } = decodeUnlessNewer(stopSchema, text) ?? {};
    const restMs = until - Date.now();
    if (restMs > (rests.get(model) ?? 0)) rests.set(model, restMs);
  }
  return rests;
}
