import type { Layout } from './checkpoint.js';
import { chapterEnds } from './cover.js';
import { foldEnds, foldTo, foldUntil, protectedFrom, snapped } from './fold.js';
import { type Growth, stubbed } from './shrink.js';
import { historySize, type PlanState } from './state.js';

/** A mode's trigger: a share of the older messages goes once the unfolded history passes a size. */
function bySize(state: PlanState, layout: Layout, growth: Growth): Layout {
  const { early, keepTurns } = state.profile.fold;
  if (!early) return layout;
  const budget = early.budget * state.budget.window;
  const trigger = early.start * budget;
  const history = historySize(state, layout);
  if (history + growth.tokens <= trigger) return layout;

  const limit = protectedFrom(state.outline, keepTurns - growth.turns);
  const ends = state.outline.turns.filter((turn) => turn <= limit);
  const target = layout.frontier + early.share * (limit - layout.frontier);
  const start = stubbed(state, layout);
  const isEnough = (tried: Layout): boolean => tried.frontier >= target - 1 && historySize(state, tried) <= budget;
  const folded = snapped(state, start, foldUntil(state, start, ends, isEnough), ends, trigger / 8);
  // Where the protected turns alone pass the trigger, every turn would otherwise be a fold.
  return history - historySize(state, folded) >= trigger / 4 ? folded : layout;
}

/** Chapters of a set number of messages, each folded as soon as it is behind the lag. */
function byCount(state: PlanState, layout: Layout, growth: Growth): Layout {
  const { transcript, outline, profile } = state;
  const { enabled, every, lag } = profile.chapters;
  if (!enabled || every === null) return layout;
  const behindLag = transcript.length + 2 * growth.turns - lag;
  const to = Math.min(behindLag, protectedFrom(outline, profile.fold.keepTurns - growth.turns));
  const end = chapterEnds(transcript, { from: layout.frontier, to }, foldEnds(outline), profile.chapters).at(-1);
  return end === undefined ? layout : foldTo(state, layout, end);
}

/** The fold that a profile asks for before the window does. The same layout if none is due. */
export function foldEarly(state: PlanState, layout: Layout, growth: Growth): Layout {
  return bySize(state, byCount(state, layout, growth), growth);
}
