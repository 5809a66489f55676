import { z } from 'zod';
import { type StoredMessage, storedMessageSchema } from '../formats/index.js';
import { decode, encode } from '../session/encoding.js';
import { BACKUP } from '../session/salvage.js';
import { folderOf, type Session } from '../session/session.js';
import type { Opened } from '../session/sessions.js';
import type { SessionStorage } from '../session/storage.js';
import { messageName } from '../session/transcripts.js';
import { UNUSED, usageSchema } from '../session/usage.js';
import type { Changes, Store } from '../store/store.js';
import { type Archive, ArchiveError, hasOwnField, readArchive, writeArchive } from './archive-file.js';
import { markdownOf } from './markdown.js';
import { presencesOf, readSent, requestIn } from './sent.js';

/** An import would overwrite a session, and nobody asked for that. */
export class SessionExists extends ArchiveError {}

const foldersSchema = z.array(z.string());

async function linksOf(store: Store, key: string, listed: string | undefined): Promise<Archive['anchors']> {
  const links = (decode(foldersSchema, listed) ?? []).map(async (folder) => {
    const [link] = await store.read(folder, [key]);
    return link === undefined ? [] : [[folder, link] as const];
  });
  return Object.fromEntries((await Promise.all(links)).flat());
}

/** The whole session, for `importJson`. Undefined if there is none. */
export async function exportJson(
  { store, sessions }: Pick<SessionStorage, 'store' | 'sessions'>,
  key: string,
): Promise<string | undefined> {
  const opened = await sessions.open(key);
  if (!opened) return undefined;
  // From one reading, so that the messages agree with their count while the chat goes on.
  const records = await store.readAll(folderOf(key));
  const usage = decode(usageSchema, records.get('usage')) ?? UNUSED;
  const messageAt = (index: number): StoredMessage | null =>
    decode(storedMessageSchema, records.get(messageName(index))) ?? null;
  return writeArchive({
    key,
    session: opened.session,
    usage,
    messages: Array.from({ length: usage.shelf?.length ?? 0 }, (_, index) => messageAt(index)),
    anchors: await linksOf(store, key, records.get('anchors')),
    records: Object.fromEntries([...records].filter(([name]) => !hasOwnField(name) && name !== BACKUP)),
  });
}

/** The session for a person to read. Undefined if there is none. */
export async function exportMarkdown(storage: SessionStorage, key: string): Promise<string | undefined> {
  const opened = await storage.sessions.open(key);
  if (!opened) return undefined;
  const [transcript, sent] = [await storage.transcripts.load(key, opened.usage.shelf), await readSent(storage, opened)];
  return markdownOf(opened, transcript, presencesOf(sent, opened, transcript), (await requestIn(sent))?.messages ?? []);
}

/** All of a folder but what `Sessions` writes: the head, its checkpoints and its chapters. */
function contentsOf({ usage, messages, anchors, records }: Archive, before: Iterable<string>): Changes {
  const stale = [...before].filter((name) => name.startsWith('message:') || !hasOwnField(name));
  return {
    ...Object.fromEntries(stale.map((name) => [name, null])),
    ...records,
    ...Object.fromEntries(messages.map((json, index) => [messageName(index), json === null ? null : encode(json)])),
    anchors: encode(Object.keys(anchors)),
    usage: encode(usage),
  };
}

/** Stores what `exportJson` gave. Throws an ArchiveError, with nothing written, for a file that it cannot take. */
export async function importJson(
  { store, sessions }: Pick<SessionStorage, 'store' | 'sessions'>,
  text: string,
  { replace = false }: { readonly replace?: boolean } = {},
): Promise<Opened> {
  const archive = readArchive(text);
  const { key, session, usage } = archive;
  const exists = new SessionExists(`The store already has the session "${session.id}".`);
  if ((await sessions.open(key)) && !replace) throw exists;
  const before = await store.readAll(folderOf(key));
  const link = (folder: string, text: string | null): Promise<boolean> => store.write(folder, { [key]: text });
  // A link to a session that is not there does no harm, so these go first. The session then changes in one write.
  await Promise.all(Object.entries(archive.anchors).map(([folder, text]) => link(folder, text)));
  const change = (old: Session | undefined): Session => {
    if (old && !replace) throw exists;
    return session;
  };
  await sessions.update(key, change, { records: () => contentsOf(archive, before.keys()), listed: true });
  // The import is done even if an old link stays, since links expire.
  const stale = (decode(foldersSchema, before.get('anchors')) ?? []).filter((folder) => !archive.anchors[folder]);
  await Promise.allSettled(stale.map((folder) => link(folder, null)));
  return { key, session, usage };
}
