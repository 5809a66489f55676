import { clamp, sum } from '../support/numbers.js';
import { OVERHEAD } from '../tokens/counter.js';
import type { Layout } from './checkpoint.js';
import { composed, foldEnds, foldTo, foldUntil } from './fold.js';
import { bareSize, type Situation, size } from './gauge.js';
import { showHistory } from './render.js';
import { levelFor } from './shorten.js';

/** Less of a result than this is of little use, so the reply's room gives way first. */
const USEFUL_TOKENS = 256;
const LEAST_TOKENS = 64;

/** The layout with its largest messages cut so that it frees `excess`, but none to less than `least`. */
function cut(situation: Situation, layout: Layout, excess: number, least: number, cutsUser = false): Layout {
  const { outline, counter } = situation;
  const cuttable = [...showHistory(situation, layout)].flatMap(({ index, message, tokens }) =>
    index !== undefined && message && (cutsUser || !outline.turns.includes(index))
      ? [{ index, tokens: Math.min(tokens, counter.message(message)) }]
      : [],
  );
  const sizes = cuttable.map(({ tokens }) => tokens);
  const level = Math.max(least, levelFor(sizes, sum(sizes, Number) - excess));
  const cuts = cuttable.filter(({ tokens }) => tokens > level).map(({ index }) => ({ index, tokens: level }));
  return { ...layout, cuts };
}

/** The newest pins that leave half of the room to the conversation. */
function affordablePins(situation: Situation, layout: Layout): number[] {
  const room = (situation.budget.ceiling - situation.base) / 2;
  const without = bareSize(situation, { ...layout, pins: [] });
  const pins = [...layout.pins];
  while (pins.length > 0 && bareSize(situation, { ...layout, pins }) - without > room) pins.shift();
  return pins;
}

/** Ever harsher ways to fit, each to be tried only if the one before was not enough. */
function* measures(situation: Situation, layout: Layout): Generator<Layout> {
  const { budget, outline, transcript, profile } = situation;
  const latest = Math.max(layout.frontier, foldEnds(outline).at(-1) ?? 0);
  const sketch = foldTo(situation, { ...layout, holds: [], cuts: [] }, latest);
  const least = composed(situation, { ...sketch, pins: affordablePins(situation, sketch) });
  const over = (limit: number): number => size(situation, least) - limit;
  if (over(budget.brim) <= 0) yield least;
  for (const attempt of [
    cut(situation, least, over(budget.ceiling), USEFUL_TOKENS),
    cut(situation, least, over(budget.brim), USEFUL_TOKENS),
  ]) {
    if (size(situation, attempt) <= budget.brim) yield attempt;
  }

  // From here on nothing is added, and the summary gets only what is left.
  const withSummary = (bare: Layout): Layout => {
    const left = budget.brim - bareSize(situation, bare) - OVERHEAD.message - OVERHEAD.joint * bare.folds.length;
    return composed(situation, bare, clamp(left, 0, budget.summary));
  };
  const bare = { ...sketch, pins: [], noteTokens: 0 };
  const cutsUser = profile.policy === 'truncate';
  const share = Math.min(budget.summary, (budget.brim - situation.base) / 8);
  const limit = cutsUser ? budget.ceiling : budget.brim - share;
  yield withSummary(cut(situation, bare, bareSize(situation, bare) - limit, LEAST_TOKENS, cutsUser));

  const endsInRound = outline.cuts.at(-1) !== outline.turns.at(-1) && outline.turns.length > 0;
  const last = endsInRound ? { ...foldTo(situation, bare, transcript.length), noteTokens: 0 } : bare;
  yield withSummary(cut(situation, last, bareSize(situation, last) - budget.brim, LEAST_TOKENS, cutsUser));
}

/** The layout if it fits, else the mildest that does, else the smallest that there is. */
export function squeeze(situation: Situation, layout: Layout): Layout {
  const { brim } = situation.budget;
  if (size(situation, layout, brim) <= brim) return layout;
  let smallest = layout;
  for (smallest of measures(situation, layout)) {
    if (bareSize(situation, smallest, brim) <= brim) break;
  }
  return smallest;
}

/** Folds until the history takes at most `bytes`. Pictures cost few tokens, but can pass a server's limit on a body. */
export function withinBytes(situation: Situation, layout: Layout, bytes: number): Layout {
  const isSmallEnough = (tried: Layout): boolean =>
    sum(showHistory(situation, tried), ({ message, shortened }) =>
      Buffer.byteLength(shortened && !shortened.keepsMedia ? shortened.text : (message?.json ?? '')),
    ) <= bytes;
  const folded = foldUntil(situation, layout, foldEnds(situation.outline), isSmallEnough);
  return folded === layout ? layout : squeeze(situation, composed(situation, folded));
}
