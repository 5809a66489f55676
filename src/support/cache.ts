import { LRUCache } from 'lru-cache';
import { sum } from './numbers.js';

/** One kind of value in the cache. Each module declares those that it keeps. */
export interface Slot<T> {
  /** About the memory that a value takes beyond its entry, given the most that one value may take. */
  readonly bytes?: (value: T, most: number) => number;
  /** It is dropped this long after it was set, or after it was last read. */
  readonly lifeMs?: number;
  readonly idleMs?: number;
}

interface Entry {
  readonly slot: object;
  readonly part: string;
  readonly value: unknown;
  readonly bytes: number;
  until: number;
}

const ENTRY_BYTES = 500;
/** Of one slot and owner, such as the indexes of a chat and of its side requests. */
const MOST_PARTS = 8;
const SWEEP_MS = 60_000;

/**
 * All that a process remembers between requests, under one budget in bytes. Values belong to an owner, which is
 * mostly a conversation, and the owner that was used longest ago goes first, as a whole.
 */
export class Cache {
  readonly #owners: LRUCache<string, readonly Entry[]>;
  readonly #sweeper = setInterval(() => this.#sweep(), SWEEP_MS).unref();

  constructor(bytes = 64 * 2 ** 20) {
    const bytesOf = (entries: readonly Entry[]): number => sum(entries, (entry) => entry.bytes);
    const sizeCalculation = (entries: readonly Entry[]): number => Math.ceil(Math.min(0.75 * bytes, bytesOf(entries)));
    this.#owners = new LRUCache({ maxSize: bytes, sizeCalculation });
  }

  get<T>(slot: Slot<T>, owner: string, part = ''): T | undefined {
    const entry = this.#owners.get(owner)?.find((entry) => entry.slot === slot && entry.part === part);
    if (!entry || entry.until <= Date.now()) return undefined;
    if (slot.idleMs) entry.until = Date.now() + slot.idleMs;
    return entry.value as T;
  }

  /** Undefined deletes. A value that would take over half of the budget is not kept. */
  set<T>(slot: Slot<T>, owner: string, value: T | undefined, part = ''): void {
    const most = this.#owners.maxSize / 2;
    const bytes = value === undefined ? Infinity : (slot.bytes?.(value, most) ?? 0);
    const until = Date.now() + (slot.lifeMs ?? slot.idleMs ?? Infinity);
    const entries = this.#owners.get(owner) ?? [];
    const parts = entries.filter((entry) => entry.slot === slot && entry.part !== part);
    if (bytes <= most) parts.push({ slot, part, value, bytes: ENTRY_BYTES + bytes, until });
    this.#put(owner, [...entries.filter((entry) => entry.slot !== slot), ...parts.slice(-MOST_PARTS)]);
  }

  forget(owner: string): void {
    this.#owners.delete(owner);
  }

  close(): void {
    clearInterval(this.#sweeper);
    this.#owners.clear();
  }

  #put(owner: string, entries: readonly Entry[]): void {
    this.#owners.set(owner, entries.length > 0 ? entries : undefined);
  }

  /** So that an idle process lets go of what has expired. */
  #sweep(): void {
    const now = Date.now();
    for (const [owner, entries] of [...this.#owners.rentries()] as [string, Entry[]][]) {
      const living = entries.filter(({ until }) => until > now);
      if (living.length < entries.length) this.#put(owner, living);
    }
  }
}
