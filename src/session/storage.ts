import type { Logger } from 'pino';
import type { Store } from '../store/store.js';
import type { Cache } from '../support/cache.js';
import { HistoryIndex } from './history-index.js';
import { Sessions } from './sessions.js';
import { Transcripts } from './transcripts.js';

/** All that holds sessions. */
export interface SessionStorage {
  readonly store: Store;
  readonly cache: Cache;
  readonly sessions: Sessions;
  readonly historyIndex: HistoryIndex;
  readonly transcripts: Transcripts;
}

export function sessionStorage(store: Store, cache: Cache, log: Logger): SessionStorage {
  const sessions = new Sessions(store, cache, log);
  const [historyIndex, transcripts] = [new HistoryIndex(store, sessions, cache), new Transcripts(store, cache)];
  return { store, cache, sessions, historyIndex, transcripts };
}
