import { EventEmitter } from 'node:events';
import { getHeapStatistics } from 'node:v8';
import type { Logger } from 'pino';
import type { Config } from '../config/load.js';
import { LiveWording } from '../config/prompts.js';
import { Memories } from '../memory/memories.js';
import { Rules } from '../rules/rules.js';
import { LocalModel } from '../search/model/local-model.js';
import { VectorSearch } from '../search/vector-search.js';
import type { Embedder } from '../search/vectors.js';
import { type SessionStorage, sessionStorage } from '../session/storage.js';
import { MemoryData, MemoryStore } from '../store/memory.js';
import { idleMsOf, openStore } from '../store/open.js';
import { type Store, StoreError } from '../store/store.js';
import { IdleQueue } from '../summarizer/queue.js';
import { StoppedModels } from '../summarizer/stopped.js';
import { SummaryWorker } from '../summarizer/worker.js';
import { ByteBudget } from '../support/byte-budget.js';
import { Cache } from '../support/cache.js';
import { type Clock, systemClock } from '../support/clock.js';
import type { Events } from '../support/events.js';
import { Upstreams, type UpstreamsOptions } from '../upstream/upstreams.js';
import { Embeddings } from './embeddings.js';
import { Indexes } from './indexes.js';

/** All that lives longer than a request. */
export interface Services extends Config, SessionStorage {
  readonly log: Logger;
  readonly events: Events;
  readonly upstreams: Upstreams;
  /** The memory of requests under way and of summaries that wait. */
  readonly heldBytes: ByteBudget;
  readonly queue: IdleQueue;
  readonly summaryWorker: SummaryWorker;
  readonly indexes: Indexes;
  readonly embeddings: Embeddings;
  readonly localModel: Pick<LocalModel, 'embedder' | 'close'>;
  readonly toolVectors: VectorSearch;
  readonly rules: Rules;
  readonly wording: LiveWording;
  readonly memories: Memories;
  /** The work under way that nobody waits for. */
  readonly background: Set<Promise<unknown>>;
  /** Resolves once no summary, vector or record is left to write. */
  idle(): Promise<void>;
  /** Closes the store too, unless it was given. */
  close(): Promise<void>;
}

export interface ServiceOptions extends Pick<UpstreamsOptions, 'candidates' | 'fetch'> {
  readonly store?: Store | undefined;
  readonly clock?: Clock;
  /** Takes the place of the model that Pleat runs itself. Whoever gives it closes it. */
  readonly embedder?: Embedder | undefined;
}

const USUAL_CACHE_BYTES = 192 * 2 ** 20;
const TOOL_VECTOR_BYTES = 32 * 2 ** 20;

export function openServices(config: Config, log: Logger, options: ServiceOptions = {}): Services {
  const { settings } = config;
  const { clock = systemClock, embedder } = options;
  // First, so that a broken file stops the start before anything is open.
  const rules = new Rules(settings, log);
  const heap = getHeapStatistics().heap_size_limit;
  const store = options.store ?? openStore(settings, log);
  const cache = new Cache(settings.limits.cacheBytes ?? Math.min(Math.floor(heap / 4), USUAL_CACHE_BYTES));
  const heldBytes = new ByteBudget(settings.limits.heldBytes ?? heap / 2);
  const shared = {
    ...sessionStorage(store, cache, log),
    log,
    events: new EventEmitter() as Events,
    upstreams: new Upstreams({ ...options, settings, log, cache }),
    queue: new IdleQueue(settings.limits.queuedSummaries, heldBytes, clock, settings.redis.url ? store : undefined),
    localModel: embedder ? { embedder, close: async () => undefined } : new LocalModel(settings, log),
    background: new Set<Promise<unknown>>(),
    memories: new Memories(settings, store, cache, log),
  };
  const stoppedModels = new StoppedModels(store);
  return {
    ...config,
    ...shared,
    heldBytes,
    summaryWorker: new SummaryWorker({ ...shared, clock, stoppedModels }),
    indexes: new Indexes(cache),
    embeddings: new Embeddings(store, cache, log, heldBytes.limit),
    // Tools belong to no session, so deleting sessions would never rid the store of their vectors.
    toolVectors: new VectorSearch(new MemoryStore(idleMsOf(settings), new MemoryData(TOOL_VECTOR_BYTES)), cache, log),
    rules,
    wording: new LiveWording(config, log),
    async idle() {
      do await Promise.all([...shared.background, shared.queue.drained()]);
      while (shared.background.size > 0);
    },
    async close() {
      await shared.queue.close();
      await stoppedModels.close();
      await shared.localModel.close();
      await shared.sessions.drained();
      await shared.memories.close();
      await shared.upstreams.close();
      if (!options.store) await store.close();
      cache.close();
    },
  };
}

/** For work that nobody waits for. The store reports its own outages, so only other faults are logged. */
export function inBackground({ log, events, background }: Services, work: Promise<unknown>): void {
  const done = work
    .catch((error: unknown) => {
      if (error instanceof StoreError) events.emit('storeError');
      else log.error({ err: error }, 'Background work failed');
    })
    .finally(() => background.delete(done));
  background.add(done);
}
