import { applies, type Checkpoint } from '../compaction/checkpoint.js';
import { locate } from '../messages/fingerprint.js';
import type { Message } from '../messages/message.js';
import { StoreError } from '../store/store.js';
import type { Slot } from '../support/cache.js';
import type { Events } from '../support/events.js';
import { shortHash } from '../support/hash.js';
import { sum } from '../support/numbers.js';
import { droppedCount, isLost, overlapAt } from './align.js';
import { NewerFormat } from './encoding.js';
import { beginsWith, originOf } from './history-index.js';
import { isSalvaged } from './salvage.js';
import { folderOf, keyOf, newSession, openingOwner, type Session, withCheckpoint } from './session.js';
import type { Opened } from './sessions.js';
import type { SessionStorage } from './storage.js';
import { extendsHead } from './transcripts.js';
import { UNUSED, type Usage } from './usage.js';

type Services = SessionStorage & { readonly events: Events };

/** What a chat goes on from while the store fails: its session's key, and a fold that the store would not take. */
const FALLBACK: Slot<{ key: string; checkpoint: Checkpoint | undefined }> = {
  bytes: ({ checkpoint }) => sum(checkpoint?.folds ?? [], ({ text }) => 500 + 2 * text.length),
};

/**
 * One request's access to its session, which may not be stored yet. If the store fails, the request
 * goes on with what this process last saw, and asks the store no more.
 */
export class SessionHandle {
  readonly #services: Services;
  readonly #transcript: readonly Message[];
  readonly #fallbackPart: string | undefined;
  readonly #cacheKey: string | undefined;
  readonly isNamed: boolean;
  /** Names the chat in the cache. Chats without an id may share it, so what is kept there proves its own history. */
  readonly owner: string;
  key: string;
  session: Session;
  usage: Usage = UNUSED;
  isStored = false;
  /** The client sends no id, and has dropped its oldest messages since its last request. */
  isSliding = false;
  /** The oldest stored messages, which the client no longer sends. */
  dropped: readonly Message[] = [];
  /** Why the store is of no use to this request. */
  fault: 'store_unavailable' | 'newer_format' | undefined;
  /** The session is the one that the request's cache key names. */
  #isKeyed = false;
  #isLinked = false;
  #isSalvaged = false;
  /** The latest fold, until the store has taken it. */
  #unsaved: Checkpoint | undefined;

  /** A chat without an id is named after its history. */
  constructor(
    services: Services,
    tenant: string,
    { sessionId: id, cacheKey }: Record<'sessionId' | 'cacheKey', string | undefined>,
    transcript: readonly Message[],
  ) {
    const origin = id ? null : originOf(transcript);
    this.#services = services;
    this.#transcript = transcript;
    this.#fallbackPart = id ? undefined : transcript[1]?.hash;
    this.#cacheKey = cacheKey;
    this.isNamed = id !== undefined;
    this.session = newSession(tenant, id ?? `chat-${shortHash(JSON.stringify(origin))}`, origin);
    this.key = keyOf(this.session);
    this.owner = id ? folderOf(this.key) : openingOwner(tenant, transcript[0]?.hash);
  }

  /** False for a chat without an id for which nothing is stored. */
  get exists(): boolean {
    return this.isNamed || this.#isKeyed || this.isStored;
  }

  async find(): Promise<void> {
    await this.#guarded(() => (this.isNamed ? this.#findNamed() : this.#findByHistory()));
    const { key, checkpoint } = this.#services.cache.get(FALLBACK, this.owner, this.#fallbackPart) ?? {};
    if (this.fault) this.#takeLastSeen(key);
    if (checkpoint && this.#isLatest(checkpoint)) {
      this.#unsaved = checkpoint;
      this.session = withCheckpoint(this.session, checkpoint);
    }
    if (this.isStored) this.#keepFallback(checkpoint);
  }

  /** Stores the session with a change, which may be called more than once. */
  async update(change: (session: Session) => Session = (session) => session): Promise<void> {
    const { sessions, historyIndex } = this.#services;
    const [own, unsaved] = [this.session, this.#unsaved];
    const caughtUp = (session: Session): Session => (unsaved ? withCheckpoint(session, unsaved) : session);
    this.session = change(own);
    await this.#guarded(async () => {
      this.session = (await sessions.update(this.key, (stored) => change(caughtUp(this.#named(stored ?? own))))) ?? own;
      this.isStored = true;
      this.#isSalvaged = false;
      this.#unsaved = undefined;
      if (this.#needsLink) await historyIndex.link(this.key, own.tenant, this.#transcript);
      this.#isLinked = true;
    });
    if (unsaved) this.#keepFallback(this.#unsaved);
  }

  /** Stores a new fold. If the store fails, this process keeps it, so that the prompt's start stays still. */
  fold(checkpoint: Checkpoint): Promise<void> {
    this.#unsaved = checkpoint;
    this.session = withCheckpoint(this.session, checkpoint);
    return this.update();
  }

  /** Whether the store lacks something that this request can give it. */
  get isAhead(): boolean {
    return this.#unsaved !== undefined || (this.isStored && (this.#isSalvaged || this.#needsLink));
  }

  get #needsLink(): boolean {
    return !this.isNamed && !this.#isKeyed && !this.#isLinked;
  }

  /** Lets the chat's next request find the session, even if it has dropped its beginning by then. */
  indexTail(): void {
    if (this.isStored && !this.isNamed)
      this.#services.historyIndex.rememberTail(this.key, this.session.tenant, this.#transcript);
  }

  async refresh(): Promise<void> {
    await this.#guarded(async () => this.#take(await this.#services.sessions.open(this.key)));
  }

  #keepFallback(checkpoint: Checkpoint | undefined): void {
    this.#services.cache.set(FALLBACK, this.owner, { key: this.key, checkpoint }, this.#fallbackPart);
  }

  async #findNamed(): Promise<void> {
    this.#take(await this.#services.sessions.open(this.key));
    const { shelf: head } = this.usage;
    if (!head || extendsHead(this.#transcript, head)) return;
    const stored = await this.#services.transcripts.load(this.key, head);
    const dropped = stored.slice(0, droppedCount(stored, this.#transcript));
    // Pleat does not translate between formats.
    if (dropped.every((old) => isLost(old) || old.format === this.#transcript[0]?.format)) this.dropped = dropped;
  }

  async #findByHistory(): Promise<void> {
    const { historyIndex, sessions } = this.#services;
    const { tenant } = this.session;
    const named = this.#cacheKey === undefined ? undefined : newSession(tenant, this.#cacheKey);
    const keyed = named && (await sessions.open(keyOf(named)));
    if (named && keyed && (await this.#continues(keyed))) return this.#takeKeyed(named, keyed);

    const { found, isLinked, relative = keyed?.session } = await historyIndex.find(tenant, this.#transcript);
    const tailKey = found ? undefined : historyIndex.findByTail(tenant, this.#transcript);
    const followed = tailKey === undefined ? undefined : await sessions.open(tailKey);
    this.isSliding = followed !== undefined;
    // A beginning that changes on every turn is not worth linking.
    this.#isLinked = isLinked || this.isSliding;
    if (found ?? followed) return this.#take(found ?? followed);
    if (named && !keyed) this.#takeKeyed(named, undefined);
    if (relative) this.session = { ...this.session, chapters: locate(this.#transcript, relative.chapters) };
  }

  /** Whether the request is the chat that this session was made for. Its latest message may have been edited. */
  async #continues({ key, session: { checkpoints }, usage: { shelf: head } }: Opened): Promise<boolean> {
    // A fold that was made ahead does not hold for the request before it, so it tells nothing yet.
    const sent = checkpoints.filter(({ length }) => !head || length <= head.received);
    if (sent.length > 0) return sent.some((checkpoint) => applies(checkpoint, this.#transcript));
    if (!head || extendsHead(this.#transcript, head)) return true;
    const stored = await this.#services.transcripts.load(key, head);
    return overlapAt(stored, this.#transcript, 0) >= Math.max(1, head.received - 1);
  }

  /** A cache key names the session of the first chat that sends it. All others are found by their history. */
  #takeKeyed(session: Session, opened: Opened | undefined): void {
    this.#isKeyed = true;
    this.session = session;
    this.key = keyOf(session);
    this.#take(opened);
  }

  #take(opened: Opened | undefined): void {
    if (!opened) return;
    this.key = opened.key;
    this.session = this.#named(opened.session);
    this.usage = opened.usage;
    this.isStored = true;
    this.#isSalvaged = isSalvaged(opened.session);
  }

  #takeLastSeen(key: string | undefined): void {
    const seen = this.#services.sessions.lastSeen(key ?? this.key);
    if (seen && (this.isNamed || this.#holdsStartOf(seen.session))) this.#take(seen);
  }

  #holdsStartOf({ origin, checkpoints }: Session): boolean {
    const transcript = this.#transcript;
    return beginsWith(transcript, origin) || checkpoints.some((checkpoint) => applies(checkpoint, transcript));
  }

  /** False if it is another chat's, or another replica has stored a fold since. */
  #isLatest(checkpoint: Checkpoint): boolean {
    const transcript = [...this.dropped, ...this.#transcript];
    const isLater = (other: Checkpoint): boolean =>
      other.key === checkpoint.key && other.length >= checkpoint.length && other.edition >= checkpoint.edition;
    const stored = this.session.checkpoints.filter(isLater);
    return applies(checkpoint, transcript) && !stored.some((other) => applies(other, transcript));
  }

  #named(session: Session): Session {
    const { tenant, id, origin } = this.session;
    return isSalvaged(session) ? { ...session, tenant, id, origin } : session;
  }

  async #guarded(work: () => Promise<void>): Promise<void> {
    if (this.fault) return;
    try {
      await work();
    } catch (error) {
      if (!(error instanceof StoreError)) throw error;
      this.fault = error instanceof NewerFormat ? 'newer_format' : 'store_unavailable';
      this.#services.events.emit('storeError');
    }
  }
}
