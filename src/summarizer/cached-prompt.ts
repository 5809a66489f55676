/** A server with one slot keeps only its last prompt. This decides which summaries may use it, and which may displace it. */

import type { Question, Reply } from '../formats/format.js';
import type { Slot } from '../support/cache.js';
import type { Upstream } from '../upstream/upstream.js';
import { SummaryError, Unfaithful } from './answer.js';
import type { SummaryJob } from './job.js';
import type { SummaryModel } from './model.js';

/** A chat's prompt and its reply, as the server has just read them. */
export interface CachedPrompt {
  /** The session's. */
  readonly key: string;
  readonly model: string;
  /** The index from which it holds every message, and the hashes of those. */
  readonly from: number;
  readonly hashes: readonly string[];
  /** What the window has left after it. */
  readonly room: number;
  /** The reply calls a client's tool, so the next round may come at any moment. */
  readonly isMidTurn: boolean;
  /** Asks in a request that begins with it. Undefined where the request dictates the form of any answer. */
  readonly ask: ((question: Question, signal: AbortSignal) => Promise<Reply>) | undefined;
}

export type Continuation = CachedPrompt & { readonly ask: NonNullable<CachedPrompt['ask']> };

/** How many of a model's latest answers in a row were no summary, for each way of asking. */
export interface Misses {
  fromCache: number;
  separate: number;
}

const MISSES: Slot<Misses> = { lifeMs: 30 * 60_000 };
/** The separate ones are all the tries of two folds. */
const MOST_MISSES: Readonly<Misses> = { fromCache: 2, separate: 8 };
/** What a continuation needs of the window: its task, and of the summaries' allowance a story and as much for its notes. */
const [TASK_TOKENS, ANSWER_SHARE] = [300, 2 / 3];

/** Changed in place, so that it expires in time and the model is tried afresh. */
export function missesOf(upstream: Upstream, model: string): Misses {
  const known = upstream.cache.get(MISSES, upstream.cacheOwner(model));
  const misses = known ?? { fromCache: 0, separate: 0 };
  if (!known) upstream.cache.set(MISSES, upstream.cacheOwner(model), misses);
  return misses;
}

/** Notes how a summary turns out. A separate request that merely fails says nothing about the model. */
export async function counted<T>(
  { upstream, model }: SummaryModel,
  continuation: Continuation | undefined,
  writing: Promise<T>,
): Promise<T> {
  const [misses, way] = [missesOf(upstream, model), continuation ? 'fromCache' : 'separate'] as const;
  try {
    const written = await writing;
    misses[way] = 0;
    return written;
  } catch (error) {
    if (error instanceof (continuation ? SummaryError : Unfaithful)) misses[way]++;
    throw error;
  }
}

/** Whether a separate request is worth having the server read the chat again. */
export function mayDisplace({ key }: SummaryJob, cached: CachedPrompt | undefined, misses: Misses): boolean {
  // The agent's next round queues its job again.
  const canWait = cached?.isMidTurn && cached.key === key;
  return !cached || (!canWait && misses.separate < MOST_MISSES.separate);
}

/** The cached prompt, if it is this job's chat and its model may be asked there. */
export function continuationFor(
  { key, transcript, profile: { summary }, chat, allowance }: SummaryJob,
  cached: CachedPrompt | undefined,
  misses: Misses,
): Continuation | undefined {
  // The model sees more than the chapter's messages, and only the check against those keeps the rest out.
  const isAllowed = summary.fromCache && summary.verify && summary.hooks.input.length === 0;
  const isWorthIt = misses.fromCache < MOST_MISSES.fromCache || misses.separate >= MOST_MISSES.separate;
  if (!cached?.ask || !isAllowed || !isWorthIt || cached.room < TASK_TOKENS + ANSWER_SHARE * allowance)
    return undefined;
  const isSame =
    cached.key === key &&
    cached.model === (summary.model ?? chat.model) &&
    cached.hashes.every((hash, at) => hash === transcript[cached.from + at]?.hash);
  return isSame ? { ...cached, ask: cached.ask } : undefined;
}
