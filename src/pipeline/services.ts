import { EventEmitter } from 'node:events';
import { getHeapStatistics } from 'node:v8';
import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import type { Config } from '../config/load.js';
import { Memories } from '../memory/memories.js';
import { Embeddings } from '../recall/embeddings.js';
import { RecallIndexes } from '../recall/indexes.js';
import { Rules } from '../rules/rules.js';
import { type Fallbacks, newFallbacks } from '../session/fallback.js';
import { HistoryIndex } from '../session/history-index.js';
import { Sessions } from '../session/sessions.js';
import { TailIndex } from '../session/tail-index.js';
import { Transcripts } from '../session/transcripts.js';
import type { Additions } from '../session/usage.js';
import { openStore } from '../store/open.js';
import { type Store, StoreError } from '../store/store.js';
import { SummaryQueue } from '../summarizer/queue.js';
import { SummaryWorker } from '../summarizer/worker.js';
import { ByteBudget } from '../support/byte-budget.js';
import { Upstreams, type UpstreamsOptions } from '../upstream/upstreams.js';
import type { Events } from './activity.js';
import { type Counts, newCounts } from './counts.js';

/** All that lives longer than a request. */
export interface Services extends Config {
  readonly log: Logger;
  readonly events: EventEmitter<Events>;
  readonly store: Store;
  readonly upstreams: Upstreams;
  readonly sessions: Sessions;
  readonly historyIndex: HistoryIndex;
  readonly transcripts: Transcripts;
  /** The memory of requests under way and of summaries that wait. */
  readonly heldBytes: ByteBudget;
  readonly queue: SummaryQueue;
  readonly summaryWorker: SummaryWorker;
  readonly indexes: RecallIndexes;
  readonly embeddings: Embeddings;
  readonly rules: Rules;
  readonly memories: Memories;
  /** What a session would remember, for chats that are none yet, or whose store is down. */
  readonly counts: Counts;
  readonly additions: LRUCache<string, Additions>;
  readonly fallbacks: Fallbacks;
  readonly tailIndex: TailIndex;
}

export function openServices(config: Config, log: Logger, options: UpstreamsOptions = {}): Services {
  const { settings } = config;
  const store = openStore(settings, log);
  const sessions = new Sessions(store, log);
  const heldBytes = new ByteBudget(settings.limits.heldBytes ?? getHeapStatistics().heap_size_limit / 2);
  const shared = {
    heldBytes,
    log,
    store,
    sessions,
    events: new EventEmitter<Events>(),
    upstreams: new Upstreams(settings, log, options),
    queue: new SummaryQueue(settings.limits.queuedSummaries, heldBytes),
    memories: new Memories(settings, store, log),
  };
  return {
    ...config,
    ...shared,
    summaryWorker: new SummaryWorker(shared),
    historyIndex: new HistoryIndex(store, sessions),
    transcripts: new Transcripts(store),
    fallbacks: newFallbacks(),
    indexes: new RecallIndexes(),
    embeddings: new Embeddings(store, log),
    rules: new Rules(settings, log),
    counts: newCounts(),
    tailIndex: new TailIndex(),
    additions: new LRUCache({
      maxSize: 4 * 2 ** 20,
      sizeCalculation: ({ recalled, memories }) => 300 + 2 * (recalled.length + memories.length),
    }),
  };
}

export async function closeServices({ queue, sessions, memories, upstreams, store }: Services): Promise<void> {
  await queue.close();
  await sessions.drained();
  await memories.close();
  await upstreams.close();
  await store.close();
}

/** For work that nobody waits for. The store reports its own outages, so only other faults are logged. */
export function inBackground({ log, events }: Pick<Services, 'log' | 'events'>, work: Promise<unknown>): void {
  work.catch((error: unknown) => {
    if (error instanceof StoreError) events.emit('storeError');
    else log.error({ err: error }, 'Background work failed');
  });
}
