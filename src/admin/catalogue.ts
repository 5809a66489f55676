import { unlessNewer } from '../session/encoding.js';
import type { HistoryIndex } from '../session/history-index.js';
import { folderOf } from '../session/session.js';
import type { Opened, Sessions } from '../session/sessions.js';
import type { Transcripts } from '../session/transcripts.js';
import type { Store } from '../store/store.js';

interface Cache {
  forget(key: string): void;
}

/** What holds sessions. */
export interface SessionStorage {
  readonly store: Store;
  readonly sessions: Sessions;
  readonly historyIndex: HistoryIndex;
  readonly transcripts: Transcripts;
  /** Only a process that serves chats has these. */
  readonly indexes?: Cache;
  readonly embeddings?: Cache;
  readonly additions?: { delete(turn: string): unknown };
}

type Listing = Pick<SessionStorage, 'store' | 'sessions'>;

const PREFIX = folderOf('');
const OPENED_AT_ONCE = 50;

async function* sessionsFrom({ store, sessions }: Listing, offset: number, limit: number): AsyncGenerator<Opened> {
  const folders = await store.recent(offset, limit);
  const keys = folders.filter((folder) => folder.startsWith(PREFIX)).map((folder) => folder.slice(PREFIX.length));
  for (let from = 0; from < keys.length; from += OPENED_AT_ONCE) {
    const batch = keys.slice(from, from + OPENED_AT_ONCE).map((key) => sessions.open(key).catch(unlessNewer));
    for (const opened of await Promise.all(batch)) if (opened) yield opened;
  }
}

/** Newest first. A session that a later release wrote is left out, so a short page need not be the last. */
export async function listSessions(storage: Listing, offset: number, limit: number): Promise<Opened[]> {
  const found: Opened[] = [];
  for await (const opened of sessionsFrom(storage, offset, limit)) found.push(opened);
  return found;
}

/** The session with this key, else every tenant's session with this id. */
export async function findSessions(storage: Listing, name: string): Promise<Opened[]> {
  const byKey = /^[\w-]{22}$/.test(name) ? await storage.sessions.open(name) : undefined;
  if (byKey) return [byKey];
  const found: Opened[] = [];
  for await (const opened of sessionsFrom(storage, 0, Number.POSITIVE_INFINITY)) {
    if (opened.session.id === name) found.push(opened);
  }
  return found;
}

/** Removes all that was stored for a session. False if there was none. */
export async function deleteSession(storage: SessionStorage, key: string): Promise<boolean> {
  const { sessions, historyIndex, transcripts, indexes, embeddings, additions } = storage;
  const opened = await sessions.open(key);
  // First, since the list of its anchors goes with its folder.
  await historyIndex.unlink(key);
  await sessions.remove(key);
  transcripts.forget(key);
  indexes?.forget(key);
  embeddings?.forget(folderOf(key));
  if (opened?.usage.additions) additions?.delete(opened.usage.additions.turn);
  return opened !== undefined;
}
