import { unlessNewer } from '../session/encoding.js';
import { folderOf } from '../session/session.js';
import type { Opened } from '../session/sessions.js';
import type { SessionStorage } from '../session/storage.js';
import { searchable } from '../support/text.js';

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

/** The same for sessions whose title, id, tenant or model holds each word of `query`. */
export async function searchSessions(
  storage: Listing,
  query: string,
  offset: number,
  limit: number,
): Promise<Opened[]> {
  const words = searchable(query).split(/\s+/);
  const found: Opened[] = [];
  for await (const opened of sessionsFrom(storage, 0, Number.POSITIVE_INFINITY)) {
    const { session, usage } = opened;
    // The list names no tenant for a client without a key.
    const tenant = session.tenant === 'anonymous' ? '' : session.tenant;
    const text = searchable([usage.title, session.id, tenant, usage.latest?.model].join('\n'));
    if (words.every((word) => text.includes(word)) && found.push(opened) === offset + limit) break;
  }
  return found.slice(offset);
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
  const { sessions, historyIndex } = storage;
  const opened = await sessions.open(key);
  // First, since the list of its anchors goes with its folder.
  await historyIndex.unlink(key);
  await sessions.remove(key);
  return opened !== undefined;
}
