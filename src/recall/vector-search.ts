import { setImmediate as nextTick } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import type { Store } from '../store/store.js';
import { eachPaced } from '../support/pace.js';
import type { Similarity } from './fusion.js';
import { Backoff, within } from './patience.js';
import { cosine, decodeVector, type Embed, encodeVector, type Vector, vectorName, vectorsOf } from './vectors.js';

const CACHE_BYTES = 32 * 2 ** 20;
const ENTRY_BYTES = 400;
const QUERY_MS = 800;
const BATCH_MS = 60_000;
const EMBEDDED_AT_ONCE = 32;
const READ_AT_ONCE = 500;
/** Within what the smallest embedding models read. A long message's request is mostly at its end. */
const QUERY_CHARACTERS = 500;

/** Documents of any kind, and where their vectors are kept. */
export interface Corpus {
  readonly folder: string;
  /** Read once, in slices of time. */
  readonly texts: Iterable<string>;
  readonly model: string;
  readonly embed: Embed;
}

interface Entry {
  readonly name: string;
  readonly text: string;
  vector: Vector | undefined;
}

function* batchesOf<T>(items: readonly T[], size: number): Generator<T[]> {
  for (let at = 0; at < items.length; at += size) yield items.slice(at, at + size);
}

/** Search by meaning: vectors are made in the background, once for each text, and stored. No call ever fails. */
export class VectorSearch {
  readonly #store: Store;
  /** Keyed by folder, since a failure may be that of one client's key. */
  readonly #backoff: Backoff;
  readonly #catchingUp = new Set<string>();
  readonly #cache = new LRUCache<string, Vector>({
    maxSize: CACHE_BYTES,
    sizeCalculation: (vector) => vector.length + ENTRY_BYTES,
  });

  constructor(store: Store, log: Logger) {
    this.#store = store;
    this.#backoff = new Backoff((error, pauseMs) => {
      // The kind of error alone: a server's message may quote the text that it was sent.
      const cause = error instanceof Error ? error.name : 'unknown';
      log.warn({ cause, pauseMs }, 'Embeddings failed, so search goes by words for now');
    });
  }

  /** How near each text is to `query`. Undefined if that cannot be told at once. */
  async similarity(corpus: Corpus, query: string): Promise<Similarity | undefined> {
    if (query.trim() === '') return undefined;
    return this.#backoff.attempt(`query ${corpus.folder}`, () =>
      within(QUERY_MS, (signal) => this.#compare(corpus, query, signal)),
    );
  }

  /** Makes and stores the vectors that are missing, for as long as `isWanted` holds. */
  async catchUp(corpus: Corpus, isWanted: () => Promise<boolean>): Promise<void> {
    const { folder } = corpus;
    if (this.#catchingUp.has(folder)) return;
    this.#catchingUp.add(folder);
    await this.#backoff.attempt(`texts ${folder}`, () => this.#embedMissing(corpus, isWanted));
    this.#catchingUp.delete(folder);
  }

  /** Drops a folder's vectors from memory. */
  forget(folder: string): void {
    for (const slot of [...this.#cache.keys()]) if (slot.startsWith(`${folder} `)) this.#cache.delete(slot);
  }

  async #compare(corpus: Corpus, query: string, signal: AbortSignal): Promise<Similarity | undefined> {
    const entries = await this.#load(corpus);
    if (signal.aborted || !entries.some(({ vector }) => vector)) return undefined;
    const [sought] = await vectorsOf([query.slice(-QUERY_CHARACTERS)], corpus.embed, signal);
    if (!sought) return undefined;
    const similarity = new Float32Array(entries.length);
    await eachPaced(entries.entries(), ([at, { vector }]) => {
      similarity[at] = cosine(sought, vector);
    });
    return similarity;
  }

  async #embedMissing(corpus: Corpus, isWanted: () => Promise<boolean>): Promise<void> {
    const missing = (await this.#load(corpus)).filter(({ vector, text }) => !vector && text.trim() !== '');
    const distinct = new Map(missing.map(({ name, text }) => [name, text]));
    for (const batch of batchesOf([...distinct], EMBEDDED_AT_ONCE)) {
      if (!(await isWanted())) return;
      const texts = batch.map(([, text]) => text);
      const vectors = await within(BATCH_MS, (signal) => vectorsOf(texts, corpus.embed, signal));
      // Asked again, since a write would bring back a folder that was deleted meanwhile.
      if (!(await isWanted())) return;
      const records = vectors.map((vector, at) => [batch[at]?.[0], encodeVector(vector)]);
      await this.#store.write(corpus.folder, Object.fromEntries(records));
    }
  }

  /** An entry for each text, with its vector if there is one in memory or in the store. */
  async #load({ folder, texts, model }: Corpus): Promise<Entry[]> {
    const entries: Entry[] = [];
    await eachPaced(texts, (text) => {
      const name = vectorName(model, text);
      entries.push({ name, text, vector: this.#cache.get(`${folder} ${name}`) });
    });
    const unknown = entries.filter(({ vector }) => !vector);
    for (const batch of batchesOf(unknown, READ_AT_ONCE)) {
      const names = batch.map(({ name }) => name);
      const records = await this.#store.read(folder, names);
      batch.forEach((entry, at) => {
        if (records[at] === undefined) return;
        entry.vector = decodeVector(records[at]);
        this.#cache.set(`${folder} ${entry.name}`, entry.vector);
      });
      // An embedded store answers without letting other work in.
      await nextTick();
    }
    return entries;
  }
}
