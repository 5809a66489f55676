import { LRUCache } from 'lru-cache';
import { ApiError } from '../../openai/errors.js';
import { shortHash } from '../../support/hash.js';
import { SERVERS, type ServerKind } from '../servers.js';
import type { Finding } from './discover.js';
import { NO_FACTS } from './facts.js';

const FRESH_MS = { local: 30_000, hosted: 600_000, failed: 1000, hanging: 10_000 } as const;

interface Entry {
  finding: Finding;
  freshUntil: number;
  /** Whether a chat may go ahead on the old finding while the server is asked again. */
  usableStale: boolean;
  /** The account whose lookup was refused. Another may have better luck. */
  refused?: string | undefined;
  pending?: Promise<void> | undefined;
}

/** What one server said of each model, and when to ask it again. */
export class Findings {
  /** Keys are hashes and entries have a fixed size, so the count bounds the bytes. */
  readonly #entries = new LRUCache<string, Entry>({ max: 1024 });
  readonly #nothing: Finding;

  constructor(kind: ServerKind) {
    this.#nothing = { ...NO_FACTS, kind, complete: false };
  }

  async get(model: string, account: string, lookUp: () => Promise<Finding>): Promise<Finding> {
    const key = shortHash(model);
    const entry = this.#entries.get(key) ?? { finding: this.#nothing, freshUntil: 0, usableStale: false };
    this.#entries.set(key, entry);
    if (Date.now() < entry.freshUntil && (entry.refused ?? account) === account) return entry.finding;
    entry.pending ??= this.#refresh(entry, account, lookUp);
    if (!entry.usableStale) await entry.pending;
    return entry.finding;
  }

  /** The next `get` waits for a new lookup. The old finding stays, in case that fails. */
  expire(model: string): void {
    const key = shortHash(model);
    const finding = this.#entries.get(key)?.finding;
    if (finding) this.#entries.set(key, { finding, freshUntil: 0, usableStale: false });
  }

  async #refresh(entry: Entry, account: string, lookUp: () => Promise<Finding>): Promise<void> {
    let freshMs: number = FRESH_MS.failed;
    try {
      const found = await lookUp();
      const { local, cutsSilently } = SERVERS[found.kind];
      // A local server that names no window has yet to load the model.
      const settled = found.served !== undefined || (found.complete && !local);
      if (settled || entry.finding.served === undefined || found.complete) entry.finding = found;
      if (settled) freshMs = local ? FRESH_MS.local : FRESH_MS.hosted;
      // Where too large a window gets a refusal, nothing is lost by trusting it once more.
      entry.usableStale = entry.finding.served === undefined ? settled : !cutsSilently;
      entry.refused = settled || found.complete ? undefined : account;
    } catch (error) {
      const hanging = error instanceof ApiError && error.status === 504;
      if (hanging) freshMs = FRESH_MS.hanging;
      entry.usableStale = hanging;
      entry.refused = undefined;
    }
    entry.freshUntil = Date.now() + freshMs;
    entry.pending = undefined;
  }
}
