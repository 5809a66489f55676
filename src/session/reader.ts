import type { Transcript } from '../messages/message.js';
import { replacedCount } from '../messages/recap.js';
import { StoreError } from '../store/store.js';
import type { Events } from '../support/events.js';
import { droppedCount, isLost } from './align.js';
import type { Bookmark } from './bookmarks.js';
import { type Candidate, keptFor } from './carried.js';
import { NewerFormat, unlessNewer } from './encoding.js';
import type { Opened } from './sessions.js';
import type { SessionStorage } from './storage.js';
import { matchOf, type Trail, undatedTrail } from './trail.js';
import { extendsHead } from './transcripts.js';

export type Services = SessionStorage & { readonly events: Events };

/** The oldest stored messages, which the client no longer sends. */
export interface Dropped {
  readonly dropped: Transcript;
  /** How many of them it has replaced with the model's recap. */
  readonly replaced: number;
}

const NONE_DROPPED: Dropped = { dropped: [], replaced: 0 };

/** One request's use of the store. If that fails, the request goes on with what this process last saw, and asks no more. */
export class SessionReader {
  readonly #services: Services;
  fault: 'store_unavailable' | 'newer_format' | undefined;

  constructor(services: Services) {
    this.#services = services;
  }

  /** Undefined once the store has failed. */
  async guarded<T>(work: () => Promise<T>): Promise<T | undefined> {
    try {
      return this.fault ? undefined : await work();
    } catch (error) {
      if (!(error instanceof StoreError)) throw error;
      if (!this.fault) this.#services.events.emit('storeError');
      this.fault = error instanceof NewerFormat ? 'newer_format' : 'store_unavailable';
      return undefined;
    }
  }

  async open(key: string, onError?: (error: unknown) => undefined): Promise<Opened | undefined> {
    const { sessions } = this.#services;
    const opened = await this.guarded(() => sessions.open(key).catch(onError));
    return this.fault ? sessions.lastSeen(key) : opened;
  }

  /** The session's oldest messages, if the request goes on from them without holding them. */
  async dropped(opened: Opened | undefined, sent: Transcript): Promise<Dropped> {
    if (!opened?.usage.shelf || extendsHead(sent, opened.usage.shelf)) return NONE_DROPPED;
    const stored = await this.#messagesOf(opened);
    const replaced = replacedCount(stored, sent);
    const dropped = stored.slice(0, Math.max(replaced, droppedCount(stored, sent)));
    // Pleat does not translate between formats.
    return dropped.every((old) => isLost(old) || old.format === sent[0]?.format) ? { dropped, replaced } : NONE_DROPPED;
  }

  async candidate(
    key: string,
    opened: Opened | undefined,
    transcript: Transcript,
    opening?: string,
  ): Promise<Candidate> {
    const kept = keptFor(this.#services.cache, key, opening, opened?.usage);
    const trail = kept.carried.trail ?? (opened && (await this.#trailFromMessages(opened)));
    return { opened, kept, match: trail && matchOf(trail, transcript) };
  }

  /** The chat that a session's key or a bookmark leads to. It passes over a session that a later release wrote. */
  async follow(lead: Bookmark['chat'], transcript: Transcript): Promise<Candidate | undefined> {
    const found =
      typeof lead === 'string'
        ? await this.candidate(lead, await this.open(lead, unlessNewer), transcript)
        : { opened: undefined, kept: lead, match: lead.carried.trail && matchOf(lead.carried.trail, transcript) };
    return found.opened || found.match ? found : undefined;
  }

  remembered(names: readonly string[]): Bookmark[] {
    return this.#services.bookmarks.remembered(names);
  }

  async bookmarks(names: readonly string[]): Promise<Bookmark[]> {
    return (await this.guarded(() => this.#services.bookmarks.stored(names))) ?? [];
  }

  async anchored(anchors: readonly string[]): Promise<string[]> {
    return (await this.guarded(() => this.#services.historyIndex.keysAt(anchors))) ?? [];
  }

  /** For a session whose usage was damaged, or was stored by the first release. */
  async #trailFromMessages(opened: Opened): Promise<Trail | undefined> {
    const { shelf, lastUsedAt } = opened.usage;
    const received = (await this.#messagesOf(opened)).slice(0, shelf?.received);
    return received.length > 0 ? undatedTrail(received, lastUsedAt || Date.now()) : undefined;
  }

  async #messagesOf({ key, usage }: Opened): Promise<Transcript> {
    return (await this.guarded(() => this.#services.transcripts.load(key, usage.shelf))) ?? [];
  }
}
