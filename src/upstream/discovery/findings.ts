import { ApiError } from '../../support/api-error.js';
import type { Cache, Slot } from '../../support/cache.js';
import { NO_FACTS } from '../probe.js';
import { SERVERS, type ServerKind } from '../servers.js';
import type { Finding } from './discover.js';

const FRESH_MS = { local: 30_000, hosted: 600_000, refused: 30_000, hanging: 10_000, loading: 1000 } as const;

interface Verdict {
  readonly finding: Finding;
  readonly freshMs: number;
  /** Whether a chat may go ahead on this finding while the server is asked again. */
  readonly usableStale: boolean;
  /** The account that the server would not tell. Another account may get an answer. */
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
  // Any other failure is quick, and the first chat after it must still be made to fit.
  return { finding: last, freshMs: hanging ? FRESH_MS.hanging : 0, usableStale: hanging };
}

const expired = (finding: Finding): Entry => ({ verdict: { finding, freshMs: 0, usableStale: false }, since: 0 });

const UNANSWERED = { ...NO_FACTS, answered: false, complete: false };
/** What one server said of a model, and when to ask it again. */
const FINDING: Slot<Entry> = {};

/** `lookUp` gets the last finding, which it may confirm, unless that was expired on purpose. */
export async function findingFor(
  cache: Cache,
  owner: string,
  kind: ServerKind | undefined,
  account: string,
  lookUp: (last?: Finding) => Promise<Finding>,
): Promise<Finding> {
  const entry = cache.get(FINDING, owner) ?? expired({ ...UNANSWERED, kind: kind ?? 'unknown' });
  cache.set(FINDING, owner, entry);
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

/** The next `findingFor` waits for a new lookup, even if an older one is under way. */
export function expireFinding(cache: Cache, owner: string): void {
  const entry = cache.get(FINDING, owner);
  if (entry) cache.set(FINDING, owner, expired(entry.verdict.finding));
}
