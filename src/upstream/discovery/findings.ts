import { ApiError } from '../../support/api-error.js';
import type { Cache, Slot } from '../../support/cache.js';
import { SERVERS, type ServerKind } from '../servers.js';
import type { Finding } from './discover.js';
import { NO_FACTS } from './facts.js';

const FRESH_MS = { local: 30_000, hosted: 600_000, refused: 30_000, hanging: 10_000, loading: 1000 } as const;

interface Verdict {
  readonly finding: Finding;
  readonly freshMs: number;
  /** Whether a chat may go ahead on this finding while the server is asked again. */
  readonly usableStale: boolean;
  /** The account that the server would not tell. Another may have better luck. */
  readonly refused?: string;
}

interface Entry {
  verdict: Verdict;
  since: number;
  pending?: Promise<void> | undefined;
}

/** A lookup that brings no window leaves the last one standing: it is the best guess there is. */
function afterAnswer(last: Finding, found: Finding, account: string): Verdict {
  const { local, cutsSilently } = SERVERS[found.kind];
  if (found.served !== undefined || (found.complete && !local)) {
    // Where too large a window gets a refusal, nothing is lost by trusting it once more.
    return { finding: found, freshMs: local ? FRESH_MS.local : FRESH_MS.hosted, usableStale: !cutsSilently };
  }
  const finding = last.served === undefined ? found : last;
  // A local server that names no window is about to load the model.
  if (found.complete) return { finding, freshMs: FRESH_MS.loading, usableStale: false };
  return { finding, freshMs: FRESH_MS.refused, usableStale: true, refused: account };
}

function afterFailure(last: Finding, error: unknown): Verdict {
  const hanging = error instanceof ApiError && error.status === 504;
  // Any other failure is quick, and the first chat after it must not go unfitted.
  return { finding: last, freshMs: hanging ? FRESH_MS.hanging : 0, usableStale: hanging };
}

const expired = (finding: Finding): Entry => ({ verdict: { finding, freshMs: 0, usableStale: false }, since: 0 });

const FINDING: Slot<Entry> = {};

/** What one server said of each model, and when to ask it again. */
export class Findings {
  readonly #cache: Cache;
  readonly #ownerOf: (model: string) => string;
  readonly #nothing: Finding;

  constructor(kind: ServerKind, cache: Cache, ownerOf: (model: string) => string) {
    this.#cache = cache;
    this.#ownerOf = ownerOf;
    this.#nothing = { ...NO_FACTS, kind, answered: false, complete: false };
  }

  /** `lookUp` gets the last finding, which it may confirm, unless that was expired on purpose. */
  async get(model: string, account: string, lookUp: (last?: Finding) => Promise<Finding>): Promise<Finding> {
    const owner = this.#ownerOf(model);
    const entry = this.#cache.get(FINDING, owner) ?? expired(this.#nothing);
    this.#cache.set(FINDING, owner, entry);
    const { finding, freshMs, usableStale, refused = account } = entry.verdict;
    const applies = refused === account;
    if (applies && Date.now() < entry.since + freshMs) return finding;
    entry.pending ??= lookUp(freshMs > 0 ? finding : undefined)
      .then(
        (found) => afterAnswer(finding, found, account),
        (error: unknown) => afterFailure(finding, error),
      )
      .then((verdict) => void Object.assign(entry, { verdict, since: Date.now(), pending: undefined }));
    if (!(applies && usableStale)) await entry.pending;
    return entry.verdict.finding;
  }

  /** The next `get` waits for a new lookup, even if an older one is under way. */
  expire(model: string): void {
    const owner = this.#ownerOf(model);
    const entry = this.#cache.get(FINDING, owner);
    if (entry) this.#cache.set(FINDING, owner, expired(entry.verdict.finding));
  }
}
