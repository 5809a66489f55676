import type { Logger } from 'pino';
import type { Similarity } from '../search/fusion.js';
import { type Corpus, VectorSearch } from '../search/vector-search.js';
import type { Embed } from '../search/vectors.js';
import type { Store } from '../store/store.js';
import type { Cache } from '../support/cache.js';
import { textOf } from './excerpts.js';
import type { ConversationIndex, Passage } from './indexes.js';

export type { Embed, Similarity };

const SESSION_RECORD = 'session';

export interface EmbeddingInput {
  /** The session's folder in the store. */
  readonly folder: string;
  readonly index: ConversationIndex;
  readonly model: string;
  readonly embed: Embed;
}

function corpusOf({ folder, index, model, embed }: EmbeddingInput): Corpus<Passage> {
  return { folder, documents: index.passages, textOf: (passage) => textOf(index.transcript, passage), model, embed };
}

/** The vectors of conversations' passages, each kept with its session. No call ever fails. */
export class Embeddings {
  readonly #store: Store;
  readonly #search: VectorSearch;

  constructor(store: Store, cache: Cache, log: Logger) {
    this.#store = store;
    this.#search = new VectorSearch(store, cache, log);
  }

  /** How near each passage is to `query`. Undefined if that cannot be told at once; search then goes by words. */
  similarity(input: EmbeddingInput & { readonly query: string }): Promise<Similarity | undefined> {
    return this.#search.similarity(corpusOf(input), input.query);
  }

  /** Makes and stores the vectors that are missing, unless the session is gone. */
  catchUp(input: EmbeddingInput): Promise<void> {
    return this.#search.catchUp(corpusOf(input), async () => {
      const [session] = await this.#store.read(input.folder, [SESSION_RECORD]);
      return session !== undefined;
    });
  }
}
