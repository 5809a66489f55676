import { setImmediate as nextTick } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Store } from '../store/store.js';
import type { Cache, Slot } from '../support/cache.js';
import { backoffMs } from '../support/numbers.js';
import { eachPaced, within } from '../support/pace.js';
import type { Similarity } from './fusion.js';
import { cosine, decodeVector, type Embedder, encodeVector, type Vector, vectorName, vectorsOf } from './vectors.js';

const PAUSE_MS = { first: 15_000, longest: 600_000 } as const;
const ENTRY_BYTES = 400;
const QUERY_MS = 800;
const BATCH_MS = 60_000;
const EMBEDDED_AT_ONCE = 32;
/** How many documents are read or compared between two looks at the clock. */
const AT_ONCE = 500;
/** Within what the smallest embedding models read. A long message's request is mostly at its end. */
const QUERY_CHARACTERS = 500;

/** Documents of any kind, and where their vectors are kept. */
export interface Corpus<Document extends object> extends Embedder {
  readonly folder: string;
  /** The list and its documents are known by their identity, so neither may change. Undefined is a gap. */
  readonly documents: readonly (Document | undefined)[];
  readonly textOf: (document: Document) => string;
}

interface Entry {
  /** Undefined for a text with nothing to embed. */
  readonly name: string | undefined;
  vector: Vector | undefined;
}

/** What is known of one folder's documents. An entry goes with its document. */
interface FolderVectors {
  readonly model: string;
  readonly entries: WeakMap<object, Entry>;
  /** Spares an unchanged list of documents their look-ups. */
  readonly lists: WeakMap<object, readonly Entry[]>;
  /** Of all that it ever took, so it errs on the high side. */
  bytes: number;
}

const VECTORS: Slot<FolderVectors> = { bytes: ({ bytes }) => bytes };
/** By folder, since a failure may be that of one client's key. */
const PAUSE: Slot<{ failures: number; until: number }> = {};

const BLANK: Entry = { name: undefined, vector: undefined };

const isMissing = (entry: Entry): entry is Entry & { name: string } => !entry.vector && entry.name !== undefined;

function* batchesOf<T>(items: readonly T[], size: number): Generator<T[]> {
  for (let at = 0; at < items.length; at += size) yield items.slice(at, at + size);
}

/** Only a document that `known` lacks is read. */
async function entriesOf<T extends object>(
  { documents, textOf, model }: Corpus<T>,
  known: FolderVectors,
): Promise<Entry[]> {
  const enter = (document: T): Entry => {
    const text = textOf(document);
    const entry = text.trim() === '' ? BLANK : { name: vectorName(model, text), vector: undefined };
    known.entries.set(document, entry);
    known.bytes += ENTRY_BYTES;
    return entry;
  };
  const entries: Entry[] = [];
  await eachPaced(batchesOf(documents, AT_ONCE), (batch) => {
    for (const document of batch) entries.push(document ? (known.entries.get(document) ?? enter(document)) : BLANK);
  });
  known.lists.set(documents, entries);
  return entries;
}

/** Search by meaning: vectors are made in the background, once for each text, and stored. No call ever fails. */
export class VectorSearch {
  readonly #store: Store;
  readonly #cache: Cache;
  readonly #log: Logger;
  readonly #catchingUp = new Set<string>();

  constructor(store: Store, cache: Cache, log: Logger) {
    this.#store = store;
    this.#cache = cache;
    this.#log = log;
  }

  /** How near each text is to `query`. Undefined if that cannot be told at once. */
  async similarity<T extends object>(corpus: Corpus<T>, query: string): Promise<Similarity | undefined> {
    if (query.trim() === '') return undefined;
    return this.#attempt(corpus.folder, 'query', () =>
      within(QUERY_MS, (signal) => this.#compare(corpus, query, signal)),
    );
  }

  /** Makes and stores the vectors that are missing, for as long as `isWanted` holds. */
  async catchUp<T extends object>(corpus: Corpus<T>, isWanted: () => Promise<boolean>): Promise<void> {
    const { folder } = corpus;
    if (this.#catchingUp.has(folder)) return;
    this.#catchingUp.add(folder);
    await this.#attempt(folder, 'texts', () => this.#embedMissing(corpus, isWanted));
    this.#catchingUp.delete(folder);
  }

  /** Undefined if `work` fails, or is not tried because the same kind has just failed. */
  async #attempt<T>(folder: string, kind: 'query' | 'texts', work: () => Promise<T>): Promise<T | undefined> {
    const { failures = 0, until = 0 } = this.#cache.get(PAUSE, folder, kind) ?? {};
    if (Date.now() < until) return undefined;
    try {
      const result = await work();
      this.#cache.set(PAUSE, folder, undefined, kind);
      return result;
    } catch (error) {
      const pauseMs = backoffMs(failures + 1, PAUSE_MS.first, PAUSE_MS.longest);
      this.#cache.set(PAUSE, folder, { failures: failures + 1, until: Date.now() + pauseMs }, kind);
      // The kind of error alone: a server's message may quote the text that it was sent.
      const cause = error instanceof Error ? error.name : 'unknown';
      this.#log.warn({ cause, pauseMs }, 'Embeddings failed, so search goes by words for now');
      return undefined;
    }
  }

  async #compare<T extends object>(
    corpus: Corpus<T>,
    query: string,
    signal: AbortSignal,
  ): Promise<Similarity | undefined> {
    const entries = await this.#load(corpus);
    // While most are still being made, the few that have a vector would win for that alone.
    const made = entries.filter(({ vector }) => vector).length;
    if (signal.aborted || made <= entries.filter(isMissing).length) return undefined;
    if (corpus.local?.isLoaded() === false) return void corpus.local.load();
    const [sought] = await vectorsOf([query.slice(-QUERY_CHARACTERS)], corpus.embed, signal);
    if (!sought?.norm) return undefined;
    const similarity = new Float32Array(entries.length);
    let at = 0;
    await eachPaced(batchesOf(entries, AT_ONCE), (batch) => {
      for (const { vector } of batch) similarity[at++] = cosine(sought, vector);
    });
    return similarity;
  }

  async #embedMissing<T extends object>(corpus: Corpus<T>, isWanted: () => Promise<boolean>): Promise<void> {
    const distinct = new Map<string, T>();
    (await this.#load(corpus)).forEach((entry, at) => {
      const document = corpus.documents[at];
      if (document && isMissing(entry)) distinct.set(entry.name, document);
    });
    if (distinct.size > 0 && (await corpus.local?.load()) === false) return;
    for (const batch of batchesOf([...distinct], EMBEDDED_AT_ONCE)) {
      if (!(await isWanted())) return;
      const texts = batch.map(([, document]) => corpus.textOf(document));
      const vectors = await within(BATCH_MS, (signal) => vectorsOf(texts, corpus.embed, signal));
      // Asked again, since a write would bring back a folder that was deleted meanwhile.
      if (!(await isWanted())) return;
      const records = vectors.map((vector, at) => [batch[at]?.[0], encodeVector(vector)]);
      await this.#store.write(corpus.folder, Object.fromEntries(records));
    }
  }

  /** An entry for each document, with its vector if there is one in memory or in the store. */
  async #load<T extends object>(corpus: Corpus<T>): Promise<readonly Entry[]> {
    const { folder, documents, model } = corpus;
    const kept = this.#cache.get(VECTORS, folder);
    const known: FolderVectors =
      kept?.model === model ? kept : { model, entries: new WeakMap(), lists: new WeakMap(), bytes: ENTRY_BYTES };
    this.#cache.set(VECTORS, folder, known);
    try {
      const entries = known.lists.get(documents) ?? (await entriesOf(corpus, known));
      await this.#read(folder, known, entries);
      return entries;
    } finally {
      // Set again, for its new size. A folder that was forgotten stays so.
      if (this.#cache.get(VECTORS, folder) === known) this.#cache.set(VECTORS, folder, known);
    }
  }

  /** Gives the entries that lack a vector the one in the store, which another replica may have made. */
  async #read(folder: string, known: FolderVectors, entries: readonly Entry[]): Promise<void> {
    for (const batch of batchesOf(entries.filter(isMissing), AT_ONCE)) {
      const names = batch.map(({ name }) => name);
      const records = await this.#store.read(folder, names);
      batch.forEach((entry, at) => {
        if (records[at] === undefined || entry.vector) return;
        entry.vector = decodeVector(records[at]);
        known.bytes += entry.vector.dimensions;
      });
      // An embedded store answers without letting other work in.
      await nextTick();
    }
  }
}
