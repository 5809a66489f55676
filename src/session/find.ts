/**
 * Which session a request belongs to.
 *
 * With an id, it is the session of that id. Without one, it is the chat whose last request it goes on from (`choose`),
 * and else a new chat. Cache keys, bookmarks and anchors only suggest where to look. Finding a session gives no right
 * to its text: `sources.ts` decides that for each chapter and checkpoint.
 */

import { randomUUID } from 'node:crypto';
import { applies } from '../compaction/checkpoint.js';
import { goesOnFrom, namedPrint, spanOf } from '../messages/fingerprint.js';
import type { Transcript } from '../messages/message.js';
import { shortHash } from '../support/hash.js';
import { type Bookmark, type BookmarkNames, bookmarkNames } from './bookmarks.js';
import type { Candidate } from './carried.js';
import { anchorsOf } from './history-index.js';
import type { Dropped, SessionReader } from './reader.js';
import { keyOf, newSession, type Session } from './session.js';
import type { Relative } from './sources.js';
import { followsLoosely, goesOn, isRewritten, isWhole, type Match, openingOf } from './trail.js';

/** What a request says of whose chat it is. */
export interface Identity {
  readonly tenant: string;
  readonly sessionId: string | undefined;
  readonly cacheKey: string | undefined;
}

/** Messages can be dropped only under an id. */
export interface Found extends Partial<Dropped> {
  /** The chat that the request belongs to, and the session to make if that has none. */
  readonly own: Candidate | undefined;
  readonly fresh: Session;
  /** The match that dates most of its messages: with its own chat, or with the branch that it has left. */
  readonly dating: Match | undefined;
  /** Without an id: other sessions, those that share most first, and the bookmarks to set and to remove. */
  readonly relatives?: readonly Relative[];
  readonly bookmarks?: Omit<BookmarkNames, 'earlier'>;
}

/** Whether the request holds the chat's last one unchanged, and no other request lies between the two. */
const isNext = ({ match }: Candidate): boolean => match !== undefined && isWhole(match) && match.replies <= 1;

/** Of the chats that a request could go on from, the closest wins. */
function byCloseness(one: Candidate, other: Candidate): number {
  const scoresOf = (candidate: Candidate): number[] => {
    const { match, opened } = candidate;
    const shared = match?.shared ?? opened?.session.origin?.to ?? 0;
    return [Number(!match || isNext(candidate)), shared, Number(opened !== undefined), match?.trail.at ?? 0];
  };
  const [ones, others] = [scoresOf(one), scoresOf(other)];
  return others.map((score, at) => score - (ones[at] ?? 0)).find(Boolean) ?? 0;
}

/** For a session whose last request is not known, since the first release stored it without its messages. */
function opensAs({ origin, checkpoints }: Session, transcript: Transcript): boolean {
  if (origin) return goesOnFrom(transcript, { ...origin, length: origin.to });
  return checkpoints.length === 0 || checkpoints.some((checkpoint) => applies(checkpoint, transcript));
}

/** The rule. Of these chats, closest first, it gives the request's `own`, and the `source` that it is or branches from. */
function choose(chats: readonly Candidate[], sent: Transcript): Record<'own' | 'source', Candidate | undefined> {
  const own = chats.find(({ match, opened }) =>
    match ? goesOn(match, sent) : opened && opensAs(opened.session, sent),
  );
  if (own) return { own, source: own };
  // Other words of the user's among the old messages may be an edit or another person's, so they begin a branch.
  const source = chats.find(({ match }) => match && followsLoosely(match, sent));
  return { own: source?.match && isRewritten(source.match) ? source : undefined, source };
}

/** Named after its history, so that two replicas that get the same request make the same session. */
function sessionFor(tenant: string, transcript: Transcript, salt = ''): Session {
  const id = `chat-${shortHash(namedPrint(transcript, { from: 0, to: transcript.length }) + salt)}`;
  return newSession(tenant, id, spanOf(transcript, { from: 0, to: Math.max(1, transcript.length - 1) }));
}

async function findById(reader: SessionReader, fresh: Session, sent: Transcript): Promise<Found> {
  const key = keyOf(fresh);
  const opened = await reader.open(key);
  const { dropped, replaced } = await reader.dropped(opened, sent);
  const whole = dropped.length > 0 ? [...dropped, ...sent] : sent;
  const own = await reader.candidate(key, opened, whole, whole[0]?.hash);
  return { own, fresh, dating: own.match, dropped, replaced };
}

async function findByHistory(reader: SessionReader, { tenant, cacheKey }: Identity, sent: Transcript): Promise<Found> {
  // A cache key names the first chat that sends it.
  const possible = [...(cacheKey === undefined ? [] : [newSession(tenant, cacheKey)]), sessionFor(tenant, sent)];
  const possibleKeys = possible.map(keyOf);
  const names = bookmarkNames(tenant, sent);

  const chats = new Map<Bookmark['chat'], Candidate | undefined>();
  async function lookAt(leads: readonly Bookmark['chat'][]): Promise<Candidate[]> {
    const unseen = [...new Set(leads)].filter((lead) => !chats.has(lead));
    const found = await Promise.all(unseen.map((lead) => reader.follow(lead, sent)));
    for (const [at, lead] of unseen.entries()) chats.set(lead, found[at]);
    return [...chats.values()].filter((chat) => chat !== undefined).sort(byCloseness);
  }

  // A session that has a name is only for requests that give it.
  const isOpen = ({ opened }: Candidate): boolean =>
    opened?.session.origin !== null || possibleKeys.includes(opened.key);
  const anchored = (): Promise<string[]> => reader.anchored(anchorsOf(tenant, sent));
  const sought = [...names.own, ...names.earlier];
  const remembered = reader.remembered(sought);
  // Asked together, these take one trip to Redis. A chat that has a session seldom needs its anchors.
  const [stored, linked] = await Promise.all([
    reader.bookmarks(sought),
    remembered.some(({ chat }) => typeof chat === 'string') ? undefined : anchored(),
    lookAt([...possibleKeys, ...remembered.map(({ chat }) => chat)]),
  ]);
  const bookmarks = [...remembered, ...stored];
  const near = await lookAt(stored.map(({ chat }) => chat));
  const isSettled = near.some((chat) => chat.opened && isNext(chat) && isOpen(chat));
  const all = isSettled ? near : await lookAt(linked ?? (await anchored()));
  const { own, source } = choose(all.filter(isOpen), sent);

  const isFree = (session: Session): boolean => [undefined, own].includes(chats.get(keyOf(session)));
  const matches = all.flatMap((chat) => (chat.match ? (chat === source ? chat.match : openingOf(chat.match)) : []));
  const relatives = all.flatMap((chat) => (chat.opened ? { ...chat.opened, isFollowed: chat === source } : []));
  const ownBookmarks = bookmarks.filter(({ chat }) => own && chats.get(chat) === own).map(({ name }) => name);
  return {
    own,
    fresh: possible.find(isFree) ?? sessionFor(tenant, sent, randomUUID()),
    dating: matches.sort((one, other) => other.shared - one.shared)[0],
    relatives: own?.opened ? [] : relatives,
    bookmarks: { own: names.own, passed: names.passed.filter((name) => ownBookmarks.includes(name)) },
  };
}

export function findSession(reader: SessionReader, identity: Identity, sent: Transcript): Promise<Found> {
  const { tenant, sessionId } = identity;
  return sessionId ? findById(reader, newSession(tenant, sessionId), sent) : findByHistory(reader, identity, sent);
}
