import type { Sight } from '../compaction/chapter.js';
import { applies, type Checkpoint } from '../compaction/checkpoint.js';
import { type Conversation, withEarlier } from '../messages/conversation.js';
import type { Message } from '../messages/message.js';
import { withReplacedPast } from '../messages/recap.js';
import type { Changes } from '../store/store.js';
import type { Bookmark } from './bookmarks.js';
import { carriedInto, type Kept, keep } from './carried.js';
import { encode } from './encoding.js';
import { type Found, findSession, type Identity } from './find.js';
import { anchorsOf } from './history-index.js';
import { type Services, SessionReader } from './reader.js';
import { isSalvaged } from './salvage.js';
import { type BoundCheckpoint, keyOf, type Session, withCheckpoint } from './session.js';
import type { Opened } from './sessions.js';
import {
  bound,
  type Extras,
  hasSpeakersOf,
  inheritance,
  type Surroundings,
  sightOf,
  surroundingsOf,
  usableBy,
} from './sources.js';
import { type Arrivals, arrivalsOf, hasMovedUp, isAside } from './trail.js';
import { type Carried, UNUSED, type Usage } from './usage.js';

export async function openSession(
  services: Services,
  identity: Identity,
  sent: Conversation,
  extras: Extras,
): Promise<SessionHandle> {
  const reader = new SessionReader(services);
  return new SessionHandle(services, reader, await findSession(reader, identity, sent.transcript), sent, extras);
}

/** One request's access to its session, which may not be stored yet. */
export class SessionHandle {
  readonly #services: Services;
  readonly #reader: SessionReader;
  readonly #sent: Conversation;
  /** Unset where an id names the session. */
  readonly #names: Found['bookmarks'];
  #session: Session;
  #usable: { of: Session; session: Session } | undefined;
  #kept: Kept;
  #isSalvaged = false;
  key: string;
  usage: Usage = UNUSED;
  isStored = false;
  /** The client sends no id, and has dropped its oldest messages since its last request. */
  readonly isSliding: boolean;
  /** The oldest stored messages, which the client no longer sends, and the conversation with those put back. */
  readonly dropped: readonly Message[];
  readonly whole: Conversation;
  /** How many of those the client has replaced with the model's recap. */
  readonly replaced: number;
  readonly surroundings: Surroundings;

  constructor(services: Services, reader: SessionReader, found: Found, sent: Conversation, extras: Extras) {
    const { own, fresh, bookmarks, dropped = [], replaced = 0, relatives = [] } = found;
    this.#services = services;
    this.#reader = reader;
    this.#sent = sent;
    this.#names = bookmarks;
    this.dropped = dropped;
    this.replaced = replaced;
    this.whole = dropped.length > 0 ? withReplacedPast(withEarlier(sent, dropped), replaced) : sent;
    this.surroundings = surroundingsOf(this.whole, extras);
    this.isSliding = bookmarks !== undefined && own?.match !== undefined && hasMovedUp(own.match);

    const { transcript } = this.whole;
    this.#session = { ...fresh, ...inheritance(relatives, transcript, this.surroundings) };
    this.key = keyOf(fresh);
    this.#take(own?.opened);

    const { unsaved } = own?.kept ?? {};
    this.#kept = { carried: carriedInto(transcript, this.surroundings, own, found.dating) };
    if (unsaved && this.#isLatest(unsaved)) this.#withFold(unsaved);
  }

  /** Why the store is of no use to this request. */
  get fault(): SessionReader['fault'] {
    return this.#reader.fault;
  }

  /** False for a chat that nothing names and for which nothing is stored. */
  get exists(): boolean {
    return this.isStored || this.#session.origin === null;
  }

  /** The session, without the text that this request may not be sent. */
  get session(): Session {
    if (this.#session.chapters.length + this.#session.checkpoints.length === 0) return this.#session;
    if (this.#usable?.of !== this.#session) {
      const { checkpoints, ...rest } = usableBy(this.#session, this.whole.transcript, this.surroundings);
      // Only `compact` plans with the dropped messages.
      const isFor = (checkpoint: BoundCheckpoint): boolean =>
        [this.whole, this.#sent].some(({ transcript }) => hasSpeakersOf(transcript, checkpoint));
      this.#usable = { of: this.#session, session: { ...rest, checkpoints: checkpoints.filter(isFor) } };
    }
    return this.#usable.session;
  }

  /** What the chat's last request left for this one, with what this one has changed. */
  get carried(): Carried {
    return this.#kept.carried;
  }

  /** This request as its model reads it. */
  get sight(): Sight {
    return sightOf(this.whole.transcript, this.surroundings);
  }

  /** Whether the chat's next request is likely to hold all of this one. */
  get isSteady(): boolean {
    return this.carried.sight?.isSteady ?? false;
  }

  /** When each message of `whole.transcript` arrived. */
  arrivals(): Arrivals {
    return this.carried.trail ? arrivalsOf(this.carried.trail) : [];
  }

  /** Changes what the chat's next request gets. This process has it at once, and the store when the request is recorded. */
  carry(changes: Carried = {}): void {
    this.#kept = { ...this.#kept, carried: { ...this.carried, ...changes } };
    const { cache, bookmarks } = this.#services;
    if (this.exists) keep(cache, this.key, this.#names ? undefined : this.whole.transcript[0]?.hash, this.#kept);
    if (this.#names) bookmarks.remember(this.#bookmarks, this.#names.passed);
  }

  /** What to write over the stored record: nothing if that is of a later request, or this one is no part of the chat. */
  carriedOver({ trail }: Carried): Carried {
    const stays = trail && (trail.at > (this.carried.trail?.at ?? 0) || isAside(trail, this.whole.transcript));
    return stays ? {} : this.carried;
  }

  /** Lets any replica find the chat from its next request. */
  async bookmark(): Promise<void> {
    if (this.fault || !this.#names) return;
    await Promise.all([this.#services.bookmarks.store(this.#bookmarks, this.#names.passed), this.#link()]);
  }

  /** Stores the session with a change, which may be called more than once. */
  async update(change: (session: Session) => Session = (session) => session): Promise<void> {
    const [own, { unsaved }, isNew] = [this.#session, this.#kept, !this.isStored];
    const caughtUp = (session: Session): Session => (unsaved ? withCheckpoint(session, unsaved) : session);
    this.#session = change(own);
    await this.#reader.guarded(async () => {
      const changed = (stored = own): Session => change(caughtUp(this.#named(stored)));
      // With its trail from the start, a new session can be found before its first request has been recorded.
      const records = (before?: Session): Changes =>
        before ? {} : { usage: encode({ ...UNUSED, trail: this.carried.trail }) };
      this.#session = (await this.#services.sessions.update(this.key, changed, { records })) ?? own;
      this.#kept = { carried: this.carried };
      this.#isSalvaged = false;
      this.isStored = true;
      if (isNew) await this.#link();
    });
    this.carry();
  }

  /** Stores a new fold. If the store fails, this process keeps it, so that the prompt's start stays still. */
  fold(checkpoint: Checkpoint, transcript: readonly Message[]): Promise<void> {
    this.#withFold(bound(checkpoint, this.session, transcript));
    return this.update();
  }

  /** Stores a fold for the chat's next request. False if that failed, or the session has changed meanwhile. */
  async foldAhead(checkpoint: Checkpoint, transcript: readonly Message[]): Promise<boolean> {
    const made = bound(checkpoint, this.session, transcript);
    if (!this.isStored) await this.update();
    if (this.fault) return false;
    const known = this.#session.checkpoints.at(-1)?.id;
    const isStill = (now: Session): boolean => now.edition === made.edition && now.checkpoints.at(-1)?.id === known;
    const stored = await this.#services.sessions.update(this.key, (now) =>
      now && isStill(now) ? withCheckpoint(now, made) : now,
    );
    return stored?.checkpoints.at(-1)?.id === made.id;
  }

  /** Whether the store lacks something that this request can give it. */
  get isAhead(): boolean {
    const { checkpoints, leftOut = [] } = this.#session;
    const hasInherited = !this.isStored && checkpoints.length + leftOut.length > 0;
    return this.#kept.unsaved !== undefined || this.#isSalvaged || hasInherited;
  }

  async refresh(): Promise<void> {
    await this.#reader.guarded(async () => this.#take(await this.#services.sessions.open(this.key)));
  }

  get #bookmarks(): Bookmark[] {
    return this.#names?.own.map((name) => ({ name, chat: this.exists ? this.key : this.#kept })) ?? [];
  }

  /** A beginning that changes on every turn is not worth linking. */
  async #link(): Promise<void> {
    if (!this.#names || !this.isStored || this.isSliding) return;
    await this.#services.historyIndex.link(this.key, anchorsOf(this.#session.tenant, this.#sent.transcript));
  }

  #withFold(unsaved: BoundCheckpoint): void {
    this.#kept = { ...this.#kept, unsaved };
    this.#session = withCheckpoint(this.#session, unsaved);
  }

  #take(opened: Opened | undefined): void {
    if (!opened) return;
    this.key = opened.key;
    this.#session = this.#named(opened.session);
    this.usage = opened.usage;
    this.isStored = true;
    this.#isSalvaged = isSalvaged(opened.session);
  }

  /** False if it is another chat's, or another replica has stored a fold since. */
  #isLatest(checkpoint: Checkpoint): boolean {
    const { transcript } = this.whole;
    const isLater = (other: Checkpoint): boolean =>
      other.key === checkpoint.key && other.length >= checkpoint.length && other.edition >= checkpoint.edition;
    const stored = this.session.checkpoints.filter(isLater);
    return applies(checkpoint, transcript) && !stored.some((other) => applies(other, transcript));
  }

  #named(session: Session): Session {
    const { tenant, id, origin } = this.#session;
    return isSalvaged(session) ? { ...session, tenant, id, origin } : session;
  }
}
