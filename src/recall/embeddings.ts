import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import type { Store } from '../store/store.js';
import { eachPaced } from '../support/pace.js';
import { textOf } from './excerpts.js';
import type { Similarity } from './fusion.js';
import type { ConversationIndex } from './indexes.js';
import {
  cosine,
  decodeVector,
  type Embed,
  encodeVector,
  type Vector,
  vectorCache,
  vectorName,
  vectorsOf,
} from './vectors.js';

export type { Embed, Similarity };

const QUERY_MS = 800;
const BATCH_MS = 60_000;
const FIRST_PAUSE_MS = 15_000;
const LONGEST_PAUSE_MS = 600_000;
const EMBEDDED_AT_ONCE = 32;
const READ_AT_ONCE = 500;
/** Within what the smallest embedding models read. */
const QUERY_CHARACTERS = 500;
const REMEMBERED_FAILURES = 1000;
const SESSION_RECORD = 'session';

export interface CatchUpInput {
  /** The session's folder in the store. */
  readonly folder: string;
  readonly index: ConversationIndex;
  readonly model: string;
  readonly embed: Embed;
}

export interface SimilarityInput extends CatchUpInput {
  readonly query: string;
}

interface Entry {
  readonly name: string;
  readonly text: string;
  vector: Vector | undefined;
}

function* batchesOf<T>(items: readonly T[], size: number): Generator<T[]> {
  for (let at = 0; at < items.length; at += size) yield items.slice(at, at + size);
}

/** Fails once `ms` have passed, whether or not `work` heeds its signal. */
function within<T>(ms: number, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => {
      controller.abort();
      reject(new DOMException(`No answer in ${ms} ms.`, 'TimeoutError'));
    }, ms).unref();
    work(controller.signal)
      .then(resolve, reject)
      .finally(() => clearTimeout(timer));
  });
}

/** The vectors of conversations' passages: made in the background, kept with the session, compared on request. */
export class Embeddings {
  readonly #store: Store;
  readonly #log: Logger;
  readonly #vectors = vectorCache();
  readonly #catchingUp = new Set<string>();
  /** By folder, since a failure may be that of one client's key. */
  readonly #pauses = new LRUCache<string, { ms: number; until: number }>({ max: REMEMBERED_FAILURES });

  constructor(store: Store, log: Logger) {
    this.#store = store;
    this.#log = log;
  }

  /** How near each passage is to `query`. Undefined if that cannot be told at once; search then goes by words. */
  async similarity(input: SimilarityInput): Promise<Similarity | undefined> {
    if (input.query.trim() === '' || this.#isPaused(input.folder)) return undefined;
    try {
      return await within(QUERY_MS, (signal) => this.#compare(input, signal));
    } catch (error) {
      this.#pause(input.folder, error);
      return undefined;
    }
  }

  /** Makes and stores the vectors that are missing. Never fails. */
  async catchUp(input: CatchUpInput): Promise<void> {
    const { folder } = input;
    if (this.#catchingUp.has(folder) || this.#isPaused(folder)) return;
    this.#catchingUp.add(folder);
    try {
      await this.#embedMissing(input);
    } catch (error) {
      this.#pause(folder, error);
    } finally {
      this.#catchingUp.delete(folder);
    }
  }

  async #compare(input: SimilarityInput, signal: AbortSignal): Promise<Similarity | undefined> {
    const entries = await this.#load(input);
    if (!entries.some(({ vector }) => vector)) return undefined;
    const [query] = await vectorsOf([input.query.slice(-QUERY_CHARACTERS)], input.embed, signal);
    if (!query) return undefined;
    const similarity = new Float32Array(entries.length);
    await eachPaced(entries.entries(), ([at, { vector }]) => {
      similarity[at] = cosine(query, vector);
    });
    return similarity;
  }

  async #embedMissing(input: CatchUpInput): Promise<void> {
    const { folder, embed } = input;
    const missing = (await this.#load(input)).filter(({ vector, text }) => !vector && text.trim() !== '');
    const distinct = new Map(missing.map(({ name, text }) => [name, text]));
    for (const batch of batchesOf([...distinct], EMBEDDED_AT_ONCE)) {
      if (!(await this.#sessionExists(folder))) return;
      const texts = batch.map(([, text]) => text);
      const vectors = await within(BATCH_MS, (signal) => vectorsOf(texts, embed, signal));
      // Asked again, since a write would bring back the folder of a session that was deleted meanwhile.
      if (!(await this.#sessionExists(folder))) return;
      const records = vectors.map((vector, at) => [batch[at]?.[0], encodeVector(vector)]);
      await this.#store.write(folder, Object.fromEntries(records));
      this.#pauses.delete(folder);
    }
  }

  /** An entry for each passage, with its vector if there is one in memory or in the store. */
  async #load({ folder, index, model }: CatchUpInput): Promise<Entry[]> {
    const entries: Entry[] = [];
    await eachPaced(index.passages, (passage) => {
      const text = textOf(index.transcript, passage);
      const name = vectorName(model, text);
      entries.push({ name, text, vector: this.#vectors.get(`${folder} ${name}`) });
    });
    for (const batch of batchesOf(
      entries.filter(({ vector }) => !vector),
      READ_AT_ONCE,
    )) {
      const records = await this.#store.read(
        folder,
        batch.map(({ name }) => name),
      );
      await eachPaced(batch.entries(), ([at, entry]) => {
        if (records[at] === undefined) return;
        entry.vector = decodeVector(records[at]);
        this.#vectors.set(`${folder} ${entry.name}`, entry.vector);
      });
    }
    return entries;
  }

  async #sessionExists(folder: string): Promise<boolean> {
    const [session] = await this.#store.read(folder, [SESSION_RECORD]);
    return session !== undefined;
  }

  #isPaused(folder: string): boolean {
    return Date.now() < (this.#pauses.get(folder)?.until ?? 0);
  }

  #pause(folder: string, error: unknown): void {
    const last = this.#pauses.get(folder);
    const ms = last ? Math.min(2 * last.ms, LONGEST_PAUSE_MS) : FIRST_PAUSE_MS;
    this.#pauses.set(folder, { ms, until: Date.now() + ms });
    // The kind of error alone: a server's message may quote the text that it was sent.
    const cause = error instanceof Error ? error.name : 'unknown';
    this.#log.warn({ cause, pauseMs: ms }, 'Embeddings failed, so recall searches by words for now');
  }
}
