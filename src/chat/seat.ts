import { droppedCount } from '../session/align.js';
import { NewerFormat } from '../session/format.js';
import { keyOf, newSession, type Session } from '../session/session.js';
import type { Opened } from '../session/sessions.js';
import { UNUSED, type Usage } from '../session/usage.js';
import { StoreError } from '../store/store.js';
import { locate, spanOf } from '../transcript/fingerprint.js';
import type { Message } from '../transcript/message.js';
import type { Services } from './services.js';

/**
 * A request's hold on its session, which may not be stored yet. If the store fails, the request
 * goes on with what this process last saw, and asks the store no more.
 */
export class Seat {
  readonly #services: Services;
  readonly #transcript: readonly Message[];
  readonly isNamed: boolean;
  key: string;
  session: Session;
  usage: Usage = UNUSED;
  isStored = false;
  /** The oldest stored messages, which the client no longer sends. */
  dropped: readonly Message[] = [];
  /** Why the store is of no use to this request. */
  fault: 'store_unavailable' | 'newer_format' | undefined;
  #isLinked = false;

  /** A chat without an id is named after its history, less the last message, which may yet be edited. */
  constructor(services: Services, tenant: string, id: string | undefined, transcript: readonly Message[]) {
    const origin = id ? null : spanOf(transcript, { from: 0, to: Math.max(1, transcript.length - 1) });
    this.#services = services;
    this.#transcript = transcript;
    this.isNamed = id !== undefined;
    this.session = newSession(tenant, id ?? `chat-${origin?.fingerprint}`, origin);
    this.key = keyOf(this.session);
  }

  /** Whether there is a session to speak of. */
  get exists(): boolean {
    return this.isNamed || this.isStored;
  }

  async find(): Promise<void> {
    await this.#guarded(() => (this.isNamed ? this.#findNamed() : this.#findByHistory()));
    if (this.fault) this.#take(this.#services.sessions.lastSeen(this.key));
  }

  /** Stores the session with a change, which may be called more than once. */
  async update(change: (session: Session) => Session = (session) => session): Promise<void> {
    const { sessions, anchors } = this.#services;
    const own = this.session;
    this.session = change(own);
    await this.#guarded(async () => {
      this.session = (await sessions.update(this.key, (stored) => change(this.#named(stored ?? own)))) ?? own;
      this.isStored = true;
      if (this.needsLink) await anchors.link(this.key, own.tenant, this.#transcript);
      this.#isLinked = true;
    });
  }

  /** Whether it must be stored again to be found as quickly next time. */
  get needsLink(): boolean {
    return !this.isNamed && !this.#isLinked;
  }

  async refresh(): Promise<void> {
    await this.#guarded(async () => this.#take(await this.#services.sessions.open(this.key)));
  }

  async #findNamed(): Promise<void> {
    this.#take(await this.#services.sessions.open(this.key));
    const { shelf } = this.usage;
    if (!shelf || shelf.opening === this.#transcript[0]?.hash) return;
    const stored = await this.#services.transcripts.load(this.key, shelf);
    this.dropped = stored.slice(0, droppedCount(stored, this.#transcript));
  }

  async #findByHistory(): Promise<void> {
    const { found, isLinked, relative } = await this.#services.anchors.find(this.session.tenant, this.#transcript);
    this.#isLinked = isLinked;
    this.#take(found);
    if (relative) this.session = { ...this.session, chapters: locate(this.#transcript, relative.chapters) };
  }

  #take(opened: Opened | undefined): void {
    if (!opened) return;
    this.key = opened.key;
    this.session = this.#named(opened.session);
    this.usage = opened.usage;
    this.isStored = true;
  }

  /** A session that was rebuilt after damage has lost its name. */
  #named(session: Session): Session {
    const { tenant, id, origin } = this.session;
    return session.id === '' ? { ...session, tenant, id, origin } : session;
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
