/** Applies a person's latest decisions to a layout. */

import { widen } from '../messages/outline.js';
import { includes, type Range } from '../messages/range.js';
import { type Layout, UNTOUCHED } from './checkpoint.js';
import { composed, foldTo, protectedFrom } from './fold.js';
import { tolerance } from './shrink.js';
import { type PlanState, size } from './state.js';

/**
 * What comes back of a range. Other messages are folded for it only if that lets all of it come back. Else its newest
 * turns take the room that is free, unless that would take a chapter's place and leave the rest without one.
 */
function affordable(state: PlanState, layout: Layout, hold: Range): Range[] {
  const { outline, profile, budget } = state;
  const isUnder = (mark: number, held: Range, frontier = layout.frontier): boolean =>
    size(state, foldTo(state, { ...layout, holds: [held, ...layout.holds] }, frontier), mark) <= mark;
  const deepest = Math.max(layout.frontier, protectedFrom(outline, profile.fold.keepTurns));
  if (isUnder(budget.upper, hold) || isUnder(budget.softLimit, hold, deepest)) return [hold];

  const cutsOne = (from: number): boolean => state.chapters().some((one) => one.from < from && from < one.to);
  let part: Range[] = [];
  for (const from of outline.turns.filter((turn) => includes([hold], turn) && !cutsOne(turn)).reverse()) {
    if (!isUnder(budget.upper - tolerance(state) / 2, { from, to: hold.to })) break;
    part = [{ from, to: hold.to }];
  }
  return part;
}

export function revised(state: PlanState, last: Layout | undefined): Layout {
  const { marks, outline, transcript } = state;
  const start: Layout = { ...(last ?? UNTOUCHED), pins: [...marks.pins] };
  const holds: Range[] = [];
  for (const hold of marks.holds.toReversed())
    holds.unshift(...affordable(state, { ...start, holds }, widen(hold, outline.cuts, transcript.length)));
  const layout = foldTo(state, { ...start, holds }, start.frontier);
  // A text that is not composed counts as its whole allowance, which could call for a fold that is not needed.
  return last ? composed(state, layout) : layout;
}
