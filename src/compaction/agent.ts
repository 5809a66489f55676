/** How an agent's prompt shrinks. Its rounds are large and soon outdated, so most of the room goes by worth, not by age. */

import type { Message } from '../messages/message.js';
import { essentialTokens, RECENT_ROUNDS } from '../selection/lasting.js';
import { clamp, sum } from '../support/numbers.js';
import type { Layout } from './checkpoint.js';
import { composed, foldEnds, foldTo, foldUntil, protectedFrom, stubbed } from './fold.js';
import { isLargeResult } from './render.js';
import { isReadAgain } from './repeats.js';
import { userCuts } from './squeeze.js';
import { lacksSummaries, type PlanState, size, sizeWithoutDigest, windowFor } from './state.js';

/** A fold keeps no more than this, or half of what the lower mark allows. It is all read anew, and agents fold often. */
const ENOUGH_TOKENS = 2200;
/** Of the room for the past, what whole rounds may take, and what the protected turns may. */
const SHARES = { rounds: 0.15, protectedTurns: 0.3 } as const;

/** A layout without its digest, and the room for that. */
export interface Draft {
  readonly layout: Layout;
  readonly tokens: number;
}

/** Where instructions and tools are large, a fold starts at a share of what they leave. */
function usualMark({ budget, base, profile }: PlanState): number {
  return Math.max(budget.upper, base + profile.fold.start * (budget.softLimit - base));
}

/** The size of what no fold can take, and the room for the past beside it. */
function roomIn(state: PlanState, start: Layout): { least: number; room: number } {
  const { budget, outline, transcript, counter, profile } = state;
  const latest = Math.max(start.frontier, foldEnds(outline).at(-1) ?? 0);
  const least = sizeWithoutDigest(state, foldTo(state, start, latest));
  const round = sum(transcript.slice(latest), (message) => counter.message(message));
  const allowed = (profile.fold.target * (budget.upper - least + round)) / profile.fold.start;
  const wanted = essentialTokens(state.lasting(), (message) => message < latest && message !== outline.turns.at(-1));
  // These come before the marks, and before all but the least of the reply's room.
  const essential = Math.min(wanted, ENOUGH_TOKENS, (budget.hardLimit - least + round) / 2);
  const usual = Math.max(essential, allowed / 2, Math.min(allowed, ENOUGH_TOKENS));
  // A round that must be cut in any case does not get the room of the past as well.
  if (least + budget.summary > budget.hardLimit) return { least, room: usual };
  const room = Math.min(budget.softLimit - least, clamp(allowed - round, allowed / 2, usual));
  return { least, room: Math.max(room, essential, budget.summary) };
}

/** The large results of the last rounds, in order. */
function recentResults(state: PlanState): number[] {
  const from = state.outline.rounds.at(-RECENT_ROUNDS) ?? 0;
  return [...state.transcript.keys()].slice(from).filter((index) => isLargeResult(state, index));
}

/** Where the agent has read something again, that result and the other one that it was last working with. */
function neededTogether(state: PlanState): { index: number; other: number } | undefined {
  const { transcript } = state;
  const recent = recentResults(state);
  const index = recent.at(-1) ?? -1;
  const other = recent.findLast((at) => transcript[at]?.text !== transcript[index]?.text);
  return other !== undefined && isReadAgain(transcript, index) ? { index, other } : undefined;
}

/**
 * The mark at which a fold starts. A large result counts only from the round after its own: the model sees it beside
 * what it read before, and it can then be shortened in its place.
 */
export function markForAgent(state: PlanState): number {
  const { budget, outline, transcript, counter } = state;
  const fresh = recentResults(state).filter((index) => index > (outline.cuts.at(-1) ?? 0));
  return Math.min(
    budget.softLimit,
    usualMark(state) + sum(fresh, (index) => counter.message(transcript[index] as Message)),
  );
}

/** Keeps both whole, even at some cost to the reply's room, since the agent would else read them in turn for ever. */
function keepingBoth(state: PlanState, layout: Layout, other: number): Draft {
  const { budget, outline } = state;
  const frontier = foldEnds(outline).findLast((end) => end <= other) ?? 0;
  const both = foldTo(state, { ...layout, stubbedBefore: Math.min(layout.stubbedBefore, other) }, frontier);
  const left = (budget.softLimit + budget.hardLimit) / 2 - sizeWithoutDigest(state, both);
  return { layout: both, tokens: Math.min(left, budget.summary) };
}

/** Large results are shortened before any round goes. */
export function draftForAgent(state: PlanState, current: Layout): Draft {
  const { outline, profile, transcript, budget } = state;
  const layout = { ...current, cuts: userCuts(state, current) };
  const pair = neededTogether(state);
  const both = pair && keepingBoth(state, layout, pair.other);
  if (both && both.tokens >= budget.summary / 4) return both;

  const crowded = pair && both && { ...pair, window: windowFor(state, sizeWithoutDigest(state, both.layout)) };
  const short = stubbed(state, crowded ? { ...layout, crowded } : layout);
  const start = foldTo(state, short, short.frontier);
  const { least, room } = roomIn(state, start);
  const within = (tokens: number) => (tried: Layout) => sizeWithoutDigest(state, tried) - least <= tokens;
  const ends = foldEnds(outline);
  const limit = protectedFrom(outline, profile.fold.keepTurns);
  const gentle = foldUntil(
    state,
    start,
    outline.turns.filter((turn) => turn <= limit),
    within(SHARES.rounds * room),
  );
  // A person who has just written may well mean the last reply.
  const forTurns = transcript.at(-1)?.role === 'user' ? budget.lower - least : 0;
  const next = within(Math.max(forTurns, SHARES.protectedTurns * room))(gentle)
    ? gentle
    : foldUntil(state, start, ends, within(SHARES.rounds * room));
  return { layout: next, tokens: Math.max(budget.summary / 2, least + room - sizeWithoutDigest(state, next)) };
}

/** `layout` with only the results since its last fold shortened, each to what it is worth beside all the rest. */
function withNewResultsShortened(state: PlanState, layout: Layout): Layout {
  const short = stubbed(state, layout);
  if (short === layout || lacksSummaries(layout)) return layout;
  const { excerpts = [] } = composed(state, short, roomIn(state, short).room);
  const added = excerpts.filter(({ index }) => index >= layout.stubbedBefore);
  return { ...layout, stubbedBefore: short.stubbedBefore, excerpts: [...(layout.excerpts ?? []), ...added] };
}

/** The server reads a prompt anew from its first change, so the start stays as it is if that frees half as much. */
export function shrinkForAgent(state: PlanState, layout: Layout): Layout {
  const { layout: bare, tokens } = draftForAgent(state, layout);
  const whole = composed(state, bare, tokens);
  if (neededTogether(state)) return whole;
  const light = withNewResultsShortened(state, layout);
  const [kept, usual] = [size(state, light), size(state, whole)];
  // An earlier digest may have given way to a large round, and is then made anew.
  return kept <= (usual + usualMark(state)) / 2 && kept >= usual - tokens / 2 && light !== layout ? light : whole;
}
