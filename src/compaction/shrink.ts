import type { Layout } from './checkpoint.js';
import { foldEnds, foldTo, foldUntil, protectedFrom, snapped } from './fold.js';
import { load, type PlanState, size } from './state.js';

/** How the conversation is expected to have grown, when the plan is for the next request. */
export interface Growth {
  readonly tokens: number;
  readonly turns: number;
}

export const NO_GROWTH: Growth = { tokens: 0, turns: 0 };

/** A quarter of the way between the marks: what counts as near one, and as next to nothing. */
export function tolerance({ budget }: PlanState): number {
  return (budget.upper - budget.lower) / 4;
}

export function stubbed({ transcript, outline, profile }: PlanState, layout: Layout): Layout {
  const { stubCharacters, keepRounds } = profile.toolResults;
  const recent = profile.policy === 'compact' ? (outline.rounds.at(-keepRounds) ?? 0) : 0;
  const last = transcript.findLastIndex(
    ({ role, text }, index) => index < recent && role === 'tool' && text.length >= stubCharacters,
  );
  return last >= Math.max(layout.stubbedBefore, layout.frontier) ? { ...layout, stubbedBefore: last + 1 } : layout;
}

/** Goes down to the lower mark: stubs, then the oldest turns, and only if it must the protected ones. */
export function shrink(state: PlanState, layout: Layout, growth: Growth): Layout {
  const { budget, outline, profile } = state;
  const isUnder = (mark: number, tried: Layout): boolean => load(state, tried, mark) + growth.tokens <= mark;
  const down = (from: Layout, ends: readonly number[]): Layout => {
    const folded = foldUntil(state, from, ends, (tried) => isUnder(budget.lower, tried));
    const near = snapped(state, from, folded, ends, tolerance(state));
    // Stopping short for a chapter's sake must not call for another fold at once.
    return near.frontier >= folded.frontier || isUnder(budget.upper - tolerance(state), near) ? near : folded;
  };

  const start = stubbed(state, layout);
  const limit = protectedFrom(outline, profile.fold.keepTurns - growth.turns);
  const oldTurns = outline.turns.filter((turn) => turn <= limit);
  const gentle = down(start, oldTurns);
  if (layout.holds.length === 0) {
    return isUnder(budget.upper - tolerance(state), gentle) ? gentle : down(start, foldEnds(outline));
  }
  if (size(state, gentle, budget.softLimit) + growth.tokens <= budget.softLimit) return gentle;
  return shrink(state, foldTo(state, { ...layout, holds: layout.holds.slice(1) }, layout.frontier), growth);
}
