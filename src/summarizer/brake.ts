/** An answer that is no summary costs as much as one that is. This keeps Pleat from asking for such answers without end. */

import type { ChapterContent } from '../compaction/chapter.js';
import { locate, type Span } from '../messages/fingerprint.js';
import type { Range } from '../messages/range.js';
import { folderOf } from '../session/session.js';
import type { Cache, Slot } from '../support/cache.js';
import type { Clock } from '../support/clock.js';
import { backoffMs } from '../support/numbers.js';
import { keysOf } from '../upstream/headers.js';
import { isPaid } from '../upstream/servers.js';
import type { SummaryJob } from './job.js';
import type { SummaryModel } from './model.js';

const FIRST_REST_MS = 30 * 60_000;
const DAY_MS = 24 * 3_600_000;

/** A chapter makes up for so many misses. A model that misses more often costs more than it gives. */
const FORGIVEN = 2;

/** On after so many misses that no chapter has made up for. It then lets one try through after each rest, and the rests grow. */
export class Brake {
  readonly #mostMisses: number;
  readonly #clock: Clock;
  #misses = 0;
  #lastMissAt = 0;

  constructor(mostMisses: number, clock: Clock) {
    this.#mostMisses = mostMisses;
    this.#clock = clock;
  }

  get isOn(): boolean {
    return this.restMs > 0;
  }

  /** How long it stays on. */
  get restMs(): number {
    const rests = this.#misses - this.#mostMisses + 1;
    return rests > 0 ? Math.max(0, this.#lastMissAt + backoffMs(rests, FIRST_REST_MS, DAY_MS) - this.#clock.now()) : 0;
  }

  miss(): void {
    this.#misses++;
    this.#lastMissAt = this.#clock.now();
  }

  /** Facts alone are sentences that the digest could have quoted, so they are not worth asking for. */
  note({ story }: ChapterContent): void {
    if (story === '') this.miss();
    else this.#misses = Math.max(0, Math.min(this.#misses, this.#mostMisses) - FORGIVEN);
  }
}

/** One for each way of asking a model. */
export type Brakes = Readonly<Record<'fromCache' | 'separate', Brake>>;

const BRAKES: Slot<Brakes> = {};

/** On a paid server each account has its own, so that what one sends stops no other's summaries. */
export function ownerOf(summaryModel: SummaryModel): string {
  const { upstream, model, headers } = summaryModel;
  return upstream.cacheOwner(model, ...(isPaid(summaryModel) ? keysOf(headers) : []));
}

export function brakesOf(summaryModel: SummaryModel, clock: Clock): Brakes {
  const [{ upstream }, owner] = [summaryModel, ownerOf(summaryModel)];
  // The separate ones are all the tries of two folds.
  const brakes = upstream.cache.get(BRAKES, owner) ?? { fromCache: new Brake(2, clock), separate: new Brake(8, clock) };
  upstream.cache.set(BRAKES, owner, brakes);
  return brakes;
}

/** The brake of the model that writes a session's chapters. Only a request has the key by which it is found. */
const WRITERS: Slot<Brake> = { idleMs: DAY_MS };

export function noteWriter(cache: Cache, key: string, { separate }: Brakes): void {
  cache.set(WRITERS, folderOf(key), separate);
}

/** What a person is told while a session's summary model is left alone. */
export function describeRest(cache: Cache, key: string): string | undefined {
  const restMs = cache.get(WRITERS, folderOf(key))?.restMs;
  return restMs ? `${describeStop('the model', restMs)}, and summary.model can name another model.` : undefined;
}

export function describeStop(model: string, restMs: number): string {
  return (
    `Pleat has stopped asking ${model} for chapters, because too few of its answers were usable. ` +
    `Quoted passages stand in. It tries again in ${Math.ceil(restMs / 60_000)} min`
  );
}

/** A session's ranges, once for each answer that was paid for in vain. Other chapters that succeed do not clear it. */
const PAID_IN_VAIN: Slot<readonly Span[]> = { idleMs: DAY_MS, bytes: (spans) => 200 * spans.length };

export function notePaidInVain(cache: Cache, key: string, span: Span): void {
  cache.set(PAID_IN_VAIN, folderOf(key), [...(cache.get(PAID_IN_VAIN, folderOf(key)) ?? []), span]);
}

/** The ranges on which all tries have been paid for. An edit of their messages makes them new ones. */
export function spentRanges(cache: Cache, { key, transcript, profile }: SummaryJob): Range[] {
  const tries = new Map<string, number>();
  const isLastTry = ({ fingerprint }: Span): boolean => {
    const earlier = tries.get(fingerprint) ?? 0;
    tries.set(fingerprint, earlier + 1);
    return earlier === profile.summary.retries;
  };
  return locate(transcript, (cache.get(PAID_IN_VAIN, folderOf(key)) ?? []).filter(isLastTry));
}
