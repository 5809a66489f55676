import { z } from 'zod';
import { fingerprint, locate, spanOf } from '../messages/fingerprint.js';
import type { Message } from '../messages/message.js';
import type { Store } from '../store/store.js';
import type { Cache, Slot } from '../support/cache.js';
import { shortHash } from '../support/hash.js';
import { decode, encode, unlessNewer } from './encoding.js';
import { folderOf, type Origin, type Session } from './session.js';
import type { Opened, Sessions } from './sessions.js';

/** A session's entry in an anchor: when it was made, and the fingerprint of all that came before. */
const linkSchema = z.object({ at: z.number(), history: z.string() });
type Link = z.output<typeof linkSchema>;
const foldersSchema = z.array(z.string());

const WIDEST = 8;
/** From this depth on, two chats that agree at an anchor after differing before it are one chat, edited. */
const TELLING_DEPTH = 16;
/** Clients put their notes among so many of the newest messages. */
const UNSETTLED = 12;
const CANDIDATES = 4;
const KEPT_LINKS = 32;
/** Links are written again this often, so that they expire no sooner than their session. */
const RENEW_MS = 3_600_000;

/** So many messages in a row are the same chat, and no accident. */
const TAIL_LENGTH = 8;
/** The most that a client adds between two requests. */
const LONGEST_STEP = 12;
/** A session's key, by how its last request ended. */
const BY_TAIL: Slot<string> = {};

function tailOf(tenant: string, transcript: readonly Message[], to: number): string {
  return `${fingerprint(transcript, { from: to - TAIL_LENGTH, to })} ${tenant}`;
}

interface Entry {
  readonly folder: string;
  readonly depth: number;
}

export interface Search {
  readonly found?: Opened;
  /** False if the session must be linked again to be found as quickly next time. */
  readonly isLinked: boolean;
  /** Failing that, another chat that opened alike, some of whose chapters hold for this one too. */
  readonly relative?: Session;
}

/** The few messages before the 2nd, 4th, 8th... place, deepest first. An edit changes one anchor at most. */
function entriesOf(tenant: string, transcript: readonly Message[]): Entry[] {
  const anchors: Entry[] = [];
  for (let depth = 2; depth <= transcript.length; depth *= 2) {
    const nearby = fingerprint(transcript, { from: depth - Math.min(WIDEST, depth), to: depth });
    anchors.unshift({ folder: `anchor:${shortHash(JSON.stringify([tenant, depth, nearby]))}`, depth });
  }
  return anchors;
}

function repliesIn(messages: readonly Message[]): string[] {
  return messages.filter(({ role }) => role !== 'user').map(({ hash }) => hash);
}

/**
 * The history by which a chat is known again. Its latest messages may yet be edited, so they are left out. In a long
 * chat the user messages shortly before them are left out too, since one may be or hold a note that will move.
 */
export function originOf(transcript: readonly Message[]): Origin {
  const answered = transcript.findLastIndex(({ role }) => role !== 'user') + 1;
  const end = Math.max(1, Math.min(transcript.length - 1, answered || transcript.length));
  const to = Math.min(end, Math.max(TELLING_DEPTH, end - UNSETTLED));
  return { ...spanOf(transcript, { from: 0, to }), ...(to < end && { replies: repliesIn(transcript.slice(to, end)) }) };
}

export function beginsWith(transcript: readonly Message[], origin: Origin | null): boolean {
  if (origin === null || fingerprint(transcript, origin) !== origin.fingerprint) return false;
  const replies = repliesIn(transcript.slice(origin.to, origin.to + 2 * UNSETTLED));
  return (origin.replies ?? []).every((hash, at) => hash === replies[at]);
}

/** An anchor is shared by chats that open alike, so one entry of a later release must not shut out the others. */
function linkOf(text: string): Link | undefined {
  try {
    return decode(linkSchema, text);
  } catch (error) {
    return unlessNewer(error);
  }
}

/** Finds the sessions of chats that send no id, by what they say. */
export class HistoryIndex {
  readonly #store: Store;
  readonly #sessions: Sessions;
  readonly #cache: Cache;

  constructor(store: Store, sessions: Sessions, cache: Cache) {
    this.#cache = cache;
    this.#store = store;
    this.#sessions = sessions;
  }

  async find(tenant: string, transcript: readonly Message[]): Promise<Search> {
    const tried = new Set<string>();
    let relative: Session | undefined;
    for (const [position, { folder, depth }] of entriesOf(tenant, transcript).entries()) {
      for (const [key, link] of (await this.#links(folder)).slice(0, CANDIDATES)) {
        const found = tried.has(key) ? undefined : await this.#sessions.open(key).catch(unlessNewer);
        tried.add(key);
        if (!found) continue;
        const rejoins = depth >= TELLING_DEPTH && link.history !== fingerprint(transcript, { from: 0, to: depth });
        if (rejoins || beginsWith(transcript, found.session.origin)) {
          return { found, isLinked: position === 0 && Date.now() - link.at < RENEW_MS };
        }
        if (locate(transcript, found.session.chapters).length > 0) relative ??= found.session;
      }
    }
    return { isLinked: false, ...(relative && { relative }) };
  }

  /** A client that drops its oldest messages has a new beginning on every turn, and is known by its end alone. */
  findByTail(tenant: string, transcript: readonly Message[]): string | undefined {
    for (let to = transcript.length; to >= Math.max(TAIL_LENGTH, transcript.length - LONGEST_STEP); to--) {
      const key = this.#cache.get(BY_TAIL, tailOf(tenant, transcript, to));
      if (key) return key;
    }
    return undefined;
  }

  rememberTail(key: string, tenant: string, transcript: readonly Message[]): void {
    if (transcript.length >= TAIL_LENGTH) this.#cache.set(BY_TAIL, tailOf(tenant, transcript, transcript.length), key);
  }

  /** A link that exists keeps its history, which is how an edit is told later. */
  async link(key: string, tenant: string, transcript: readonly Message[]): Promise<void> {
    const anchors = entriesOf(tenant, transcript);
    const writes = anchors.map(async ({ folder, depth }) => {
      const links = await this.#links(folder);
      const own = links.find(([other]) => other === key)?.[1];
      const history = own?.history ?? fingerprint(transcript, { from: 0, to: depth });
      const crowdedOut = links.slice(KEPT_LINKS).map(([other]) => [other, null]);
      await this.#store.write(folder, {
        ...Object.fromEntries(crowdedOut),
        [key]: encode({ at: Date.now(), history }),
      });
    });
    await Promise.all(writes);
    const [head, listed] = await this.#store.read(folderOf(key), ['session', 'anchors']);
    const folders = new Set([...(decode(foldersSchema, listed) ?? []), ...anchors.map(({ folder }) => folder)]);
    if (head) await this.#store.write(folderOf(key), { anchors: encode([...folders]) });
  }

  async unlink(key: string): Promise<void> {
    const [listed] = await this.#store.read(folderOf(key), ['anchors']);
    await Promise.all(
      (decode(foldersSchema, listed) ?? []).map((folder) => this.#store.write(folder, { [key]: null })),
    );
  }

  /** Newest first. */
  async #links(folder: string): Promise<[string, Link][]> {
    const links = [...(await this.#store.readAll(folder))].flatMap(([key, text]) => {
      const link = linkOf(text);
      return link ? [[key, link] as [string, Link]] : [];
    });
    return links.sort(([, a], [, b]) => b.at - a.at);
  }
}
