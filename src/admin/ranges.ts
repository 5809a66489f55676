import { type Chapter, isByHand } from '../compaction/chapter.js';
import { outermost } from '../compaction/cover.js';
import { foldEnds } from '../compaction/fold.js';
import type { Message } from '../messages/message.js';
import { atOrAfter, atOrBefore, outlineOf } from '../messages/outline.js';
import { contains, label, overlaps, type Range, subtract } from '../messages/range.js';
import { ApiError } from '../support/api-error.js';

/** A range as people write it: by message numbers from 1, with both ends included. */
export interface Numbers {
  readonly first: number;
  readonly last: number;
}

export const numbersOf = ({ from, to }: Range): Numbers => ({ first: from + 1, last: to });

function badRange(message: string): ApiError {
  return new ApiError(400, 'bad_range', message);
}

export function rangeIn(transcript: readonly Message[], { first, last }: Numbers): Range {
  if (last < first) throw badRange(`The range ends at #${last}, before its start at #${first}.`);
  if (last > transcript.length) throw badRange(`There is no #${last}: the last message is #${transcript.length}.`);
  return { from: first - 1, to: last };
}

/** The least range around this one that parts no call from its results, and leaves what the model must answer. */
export function widened(received: readonly Message[], range: Range): Range {
  const outline = outlineOf(received);
  const ends = foldEnds(outline);
  const limit = ends.at(-1) ?? 0;
  if (range.to > limit) {
    const most = limit > 0 ? `A range can end at #${limit} at most.` : 'There is nothing before it yet.';
    throw badRange(`The latest exchange always stays in view. ${most}`);
  }
  return { from: atOrBefore(outline.cuts, range.from) ?? 0, to: atOrAfter(ends, range.to) ?? limit };
}

export function foldable(received: readonly Message[], range: Range): Range {
  const whole = widened(received, range);
  if (whole.from === range.from && whole.to === range.to) return range;
  throw badRange(`${label(range)} would part a message from its answer or its tool results. Try ${label(whole)}.`);
}

/** Nothing new may take the place of what a person wrote. */
export function refuseOverPerson(summaries: readonly Chapter[], range: Range): void {
  const written = summaries.find((other) => isByHand(other) && overlaps(other, range));
  if (!written) return;
  throw badRange(
    `${label(range)} overlaps the ${written.kind} ${label(written)}, which a person edited. Revert that first.`,
  );
}

/** The summaries that an arc over `range` is written from. They must fill it exactly. */
export function partsOf(summaries: readonly Chapter[], range: Range): Chapter[] {
  const crossing = summaries.find((other) => overlaps(other, range) && !contains(range, other));
  if (crossing) throw badRange(`${label(range)} cuts through the ${crossing.kind} ${label(crossing)}.`);
  const parts = outermost(summaries.filter((other) => contains(range, other)));
  const [gap] = subtract([range], parts);
  if (gap) throw badRange(`${label(gap)} has no chapter yet. File it first.`);
  const draft = parts.find((part) => part.draft);
  if (draft) throw badRange(`The ${draft.kind} ${label(draft)} is a draft. Approve it first.`);
  if (parts.length < 2) throw badRange(`An arc binds two summaries or more, and ${label(range)} holds one.`);
  return parts;
}
