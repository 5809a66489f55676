/** A server with one slot keeps only its last prompt. This decides which summaries may use it. */

import type { Sight } from '../compaction/chapter.js';
import type { Question, Reply } from '../formats/format.js';
import { blanksIn } from '../session/left-out.js';
import { holds } from '../session/sources.js';
import type { Brakes } from './brake.js';
import type { SummaryJob } from './job.js';

/** A chat's prompt and its reply, as the server has just read them. */
export interface CachedPrompt {
  /** The session's. */
  readonly key: string;
  readonly model: string;
  /** The index from which it holds every message. */
  readonly from: number;
  /** All that a model which is asked here has read. */
  readonly saw: Sight;
  /** The messages that are left out of it. */
  readonly lacks: readonly number[];
  /** What the window has left after it. */
  readonly room: number;
  /** The reply calls a client's tool, so the next round may come at any moment. */
  readonly isMidTurn: boolean;
  /** Asks in a request that begins with it. Undefined where the request dictates the form of any answer. */
  readonly ask: ((question: Question, signal: AbortSignal) => Promise<Reply>) | undefined;
}

export type Continuation = CachedPrompt & { readonly ask: NonNullable<CachedPrompt['ask']> };

/** What a continuation needs of the window: its task, and of the summaries' allowance a story and as much for its notes. */
const [TASK_TOKENS, ANSWER_SHARE] = [300, 2 / 3];

/** The cached prompt, if it is this job's chat and its model may be asked there. */
export function continuationFor(
  { key, transcript, surroundings, profile: { summary }, chat, allowance }: SummaryJob,
  cached: CachedPrompt | undefined,
  brakes: Brakes,
): Continuation | undefined {
  // The model sees more than the chapter's messages, and only the check against those keeps the rest out.
  const isAllowed = summary.fromCache && summary.verify && summary.hooks.input.length === 0;
  const isWorthIt = !brakes.fromCache.isOn && !brakes.separate.isOn;
  if (!cached?.ask || !isAllowed || !isWorthIt || cached.room < TASK_TOKENS + ANSWER_SHARE * allowance)
    return undefined;
  const isSame =
    cached.key === key &&
    surroundings !== undefined &&
    holds(transcript, surroundings, cached) &&
    cached.lacks.join() === blanksIn(transcript).join() &&
    cached.model === (summary.model ?? chat.model);
  return isSame ? { ...cached, ask: cached.ask } : undefined;
}
