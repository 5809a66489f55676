import { includes, type Range } from '../messages/range.js';
import { sum } from '../support/numbers.js';
import type { Budget } from './budget.js';
import type { Chapter } from './chapter.js';
import type { Layout } from './checkpoint.js';
import { hiddenPart, inHandOf } from './digest/in-hand.js';
import { type RenderInput, showHistory, summaryTokens } from './render.js';

/** What a person has decided about a session, where it stands in this transcript. */
export interface Marks {
  readonly edition: number;
  readonly pins: readonly number[];
  /** Reverted: to stay unfolded for as long as they fit. */
  readonly holds: readonly Range[];
  /** Filed by hand: folded however much room there is. */
  readonly filed: readonly Range[];
}

export const NO_MARKS: Marks = { edition: 0, pins: [], holds: [], filed: [] };

/** Room for what is added to the prompt after the plan. */
export interface Reserve {
  /** Memories, their tool, and what was recalled earlier in this turn. */
  readonly always: number;
  /** The recall tool, which is offered once something is hidden. */
  readonly onceHidden: number;
  /** Recall has yet to run for this turn, so its whole allowance is set aside. */
  readonly forRecall: boolean;
}

export const NO_RESERVE: Reserve = { always: 0, onceHidden: 0, forRecall: false };

/** What every step of the planner works from. */
export interface PlanState extends RenderInput {
  readonly budget: Budget;
  /** Instructions and tools. */
  readonly base: number;
  readonly reserve: Reserve;
  readonly marks: Marks;
  /** Those that may be used, asked for only at a fold. */
  readonly chapters: () => readonly Chapter[];
}

export function hides({ folds, stubbedBefore, cuts }: Layout): boolean {
  return folds.length > 0 || stubbedBefore > 0 || cuts.length > 0;
}

/** A fold whose summary is not composed yet. */
export function lacksSummaries({ folds }: Layout): boolean {
  return folds.some((fold) => fold.covers.length === 0);
}

/** The prompt as the layout gives it. Counting stops once it is past `enough`. */
export function bareSize(state: PlanState, layout: Layout, enough = Number.POSITIVE_INFINITY): number {
  let total = state.base;
  for (const { tokens } of showHistory(state, layout)) {
    total += tokens;
    if (total > enough) break;
  }
  return total;
}

/** About what the heading of a plan or a file costs. */
const HEADING_TOKENS = 16;

/** The room for a layout's summaries, with what it hides of the work in hand. */
export function summaryRoom({ budget, transcript, outline, counter }: PlanState, { folds }: Layout): number {
  if (budget.inHand === 0) return budget.summary;
  const isHidden = (at: number): boolean => includes(folds, at) && at !== outline.turns.at(-1);
  const { requests, plans, files } = hiddenPart(inHandOf(transcript), isHidden);
  const cost = ({ text }: { text: string }): number =>
    HEADING_TOKENS + counter.recurring(text.slice(0, 8 * budget.inHand));
  return budget.summary + Math.min(budget.inHand, sum([...requests, ...plans, ...files], cost));
}

/** What counts against the soft limit. A summary that is not composed yet counts as its whole allowance. */
export function size(state: PlanState, layout: Layout, enough?: number): number {
  const { reserve } = state;
  const added =
    reserve.always +
    (hides(layout) ? reserve.onceHidden : 0) +
    (lacksSummaries(layout) ? summaryRoom(state, layout) : 0);
  return added + bareSize(state, layout, enough);
}

/** What counts against the marks. */
export function load(state: PlanState, layout: Layout, enough?: number): number {
  const { budget, reserve } = state;
  return size(state, layout, enough) + (hides(layout) && reserve.forRecall ? budget.recall : 0);
}

/** The unfolded history alone. */
export function historySize(state: PlanState, layout: Layout): number {
  const summaries = sum(layout.folds, (fold) => summaryTokens(fold, state.counter));
  return bareSize(state, layout) - state.base - summaries;
}
