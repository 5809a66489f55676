import { EventEmitter } from 'node:events';
import { getHeapStatistics } from 'node:v8';
import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import type { Config } from '../config/load.js';
import { Memories } from '../memory/memories.js';
import { Rules } from '../memory/rules.js';
import { Embeddings } from '../recall/embeddings.js';
import { RecallIndexes } from '../recall/indexes.js';
import { Anchors } from '../session/anchors.js';
import { Sessions } from '../session/sessions.js';
import { newStopgaps, type Stopgaps } from '../session/stopgaps.js';
import { Trails } from '../session/trails.js';
import { Transcripts } from '../session/transcripts.js';
import type { Additions } from '../session/usage.js';
import { openStore } from '../store/open.js';
import { type Store, StoreError } from '../store/store.js';
import { SummaryQueue } from '../summary/queue.js';
import { ByteBudget } from '../support/byte-budget.js';
import { Upstreams, type UpstreamsOptions } from '../upstream/upstreams.js';
import { type Counts, newCounts } from './counts.js';
import type { Events } from './events.js';
import { Scribe } from './scribe.js';

/** All that lives longer than a request. */
export interface Services extends Config {
  readonly log: Logger;
  readonly events: EventEmitter<Events>;
  readonly store: Store;
  readonly upstreams: Upstreams;
  readonly sessions: Sessions;
  readonly anchors: Anchors;
  readonly transcripts: Transcripts;
  /** The memory of requests under way and of summaries that wait. */
  readonly heldBytes: ByteBudget;
  readonly queue: SummaryQueue;
  readonly scribe: Scribe;
  readonly indexes: RecallIndexes;
  readonly embeddings: Embeddings;
  readonly rules: Rules;
  readonly memories: Memories;
  /** What a session would remember, for chats that are none yet, or whose store is down. */
  readonly counts: Counts;
  readonly additions: LRUCache<string, Additions>;
  readonly stopgaps: Stopgaps;
  readonly trails: Trails;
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
    scribe: new Scribe(shared),
    anchors: new Anchors(store, sessions),
    transcripts: new Transcripts(store),
    stopgaps: newStopgaps(),
    indexes: new RecallIndexes(),
    embeddings: new Embeddings(store, log),
    rules: new Rules(settings, log),
    counts: newCounts(),
    trails: new Trails(),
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
