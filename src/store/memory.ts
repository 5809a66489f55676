import { type Changes, type Lease, type Store, StoreError, type WriteOptions } from './store.js';

interface Folder {
  readonly records: Map<string, string>;
  readonly until: number;
}

/** What one or more MemoryStores hold. */
export class MemoryData {
  readonly folders = new Map<string, Folder>();
  /** Oldest first. */
  readonly listed = new Set<string>();
  readonly leases = new Map<string, { until: number }>();
}

const SWEEP_MS = 60_000;

/** A store that ends with its process. */
export class MemoryStore implements Store {
  readonly description = "this process's memory";
  readonly #idleMs: number;
  #data: MemoryData | undefined;
  #sweptAt = Date.now();

  constructor(idleMs: number, data = new MemoryData()) {
    this.#idleMs = idleMs;
    this.#data = data;
  }

  async read(folder: string, names: readonly string[]): Promise<(string | undefined)[]> {
    const records = this.#living(folder)?.records;
    return names.map((name) => records?.get(name));
  }

  async readAll(folder: string): Promise<Map<string, string>> {
    return new Map(this.#living(folder)?.records);
  }

  async write(folder: string, changes: Changes, { guard, listed, lasting }: WriteOptions = {}): Promise<boolean> {
    const { records = new Map<string, string>(), until } = this.#living(folder) ?? {};
    if (guard && records.get(guard.name) !== guard.expected) return false;
    for (const [name, text] of Object.entries(changes)) text === null ? records.delete(name) : records.set(name, text);
    const [data, now] = [this.#open, Date.now()];
    data.folders.set(folder, { records, until: lasting || until === Infinity ? Infinity : now + this.#idleMs });
    if (listed) data.listed.delete(folder);
    if (listed) data.listed.add(folder);
    if (records.size === 0) this.#drop(folder);
    if (now - this.#sweptAt < SWEEP_MS) return true;
    this.#sweptAt = now;
    for (const name of data.folders.keys()) this.#living(name);
    return true;
  }

  async remove(folder: string): Promise<void> {
    this.#drop(folder);
  }

  async recent(offset: number, limit: number): Promise<string[]> {
    const living = [...this.#open.listed].filter((folder) => this.#living(folder));
    return living.reverse().slice(offset, offset + limit);
  }

  async lease(name: string, ms: number): Promise<Lease | undefined> {
    const { leases } = this.#open;
    if ((leases.get(name)?.until ?? 0) > Date.now()) return undefined;
    const own = { until: Date.now() + ms };
    leases.set(name, own);
    const isHeld = (): boolean => leases.get(name) === own && own.until > Date.now();
    return {
      renew: async () => isHeld() && Boolean(Object.assign(own, { until: Date.now() + ms })),
      release: async () => void (isHeld() && leases.delete(name)),
    };
  }

  async check(): Promise<void> {
    this.#living('');
  }

  async close(): Promise<void> {
    this.#data = undefined;
  }

  get #open(): MemoryData {
    if (!this.#data) throw new StoreError('The store is closed');
    return this.#data;
  }

  /** Drops the folder if it has expired. */
  #living(folder: string): Folder | undefined {
    const found = this.#open.folders.get(folder);
    return found && found.until <= Date.now() ? this.#drop(folder) : found;
  }

  #drop(folder: string): undefined {
    this.#open.folders.delete(folder);
    this.#open.listed.delete(folder);
  }
}
