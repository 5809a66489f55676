import type { Profile } from '../config/profile.js';
import type { Wording } from '../config/wording.js';
import type { Conversation } from '../messages/conversation.js';
import { fingerprint } from '../messages/fingerprint.js';
import { outlineOf } from '../messages/outline.js';
import type { PromptMessage } from '../messages/prompt-message.js';
import type { Range } from '../messages/range.js';
import { lastingOf } from '../selection/lasting.js';
import { type Past, pastOf } from '../selection/past.js';
import { once } from '../support/derived.js';
import { shortHash } from '../support/hash.js';
import { grouped, sum } from '../support/numbers.js';
import { type Correction, continues, corrected, creditOf, type Measurement } from '../tokens/correction.js';
import { type Counter, OVERHEAD } from '../tokens/counter.js';
import { type Budget, budgetFor, UNKNOWN_WINDOW } from './budget.js';
import type { Chapter } from './chapter.js';
import { applies, type Checkpoint, endOf, type Layout, UNTOUCHED } from './checkpoint.js';
import { composed, foldEnds, foldUntil } from './fold.js';
import { showHistory, showInstructions, tokensOf } from './render.js';
import { revised } from './revise.js';
import { foldEarly, type Growth, NO_GROWTH, shrink, shrunk, tolerance, upperMark, withRoomFor } from './shrink.js';
import { cutsLatest, squeeze, withinBytes, withOversizeCut } from './squeeze.js';
import { type Marks, NO_MARKS, NO_RESERVE, type PlanState, type Reserve, size } from './state.js';

export interface PlanInput {
  readonly conversation: Conversation;
  /** The cost of the client's tool schemas. */
  readonly tools: number;
  readonly window: number | undefined;
  /** Set once the server has refused a body for its size. */
  readonly maxBytes?: number | undefined;
  readonly outputLimit: number | undefined;
  readonly profile: Profile;
  readonly counter: Counter;
  readonly wording: Wording;
  readonly correction?: Correction;
  /** The server's count of an earlier prompt whose transcript this one continues. */
  readonly measured?: Measurement | undefined;
  /** The session's, oldest first. */
  readonly checkpoints?: readonly Checkpoint[];
  readonly chapters?: () => readonly Chapter[];
  readonly marks?: Marks;
  readonly rules?: string;
  readonly reserve?: Reserve;
  /** Folds now if the messages that are likely to come next would call for it. */
  readonly isAhead?: boolean;
  /** Folds further, if need be, so that this many tokens of the past can be put before the latest message. */
  readonly needed?: number;
  /** The transcript's pieces, where the caller has them ready. */
  readonly past?: Past | undefined;
}

export interface Plan {
  readonly prompt: readonly PromptMessage[];
  /** The prompt with the client's tools. */
  readonly tokens: number;
  /** How much of that the server is known not to count. */
  readonly credit: number;
  /** Instructions and tools. */
  readonly fixed: number;
  readonly reserve: Reserve;
  readonly budget: Budget;
  readonly layout: Layout;
  /** Names the layout, for comparing counts. Empty while nothing is hidden. */
  readonly layoutId: string;
  /** Set when this request made a fold, which is to be stored. */
  readonly checkpoint: Checkpoint | undefined;
  /** What is folded now, or will be at the next request: the ranges that need chapters. */
  readonly wanted: readonly Range[];
  /** A reply of more tokens than this calls for a fold. 0 if the usual one would. */
  readonly headroom: number;
}

const EXACT: Correction = { scale: 1, offset: 0 };
/** A prompt that takes more of the window than this leaves no room to go on. */
const USUAL_FILL = 0.8;

function stateOf(input: PlanInput): PlanState {
  const {
    conversation,
    profile,
    counter,
    outputLimit,
    window = UNKNOWN_WINDOW,
    correction = EXACT,
    marks = NO_MARKS,
  } = input;
  const outline = outlineOf(conversation.transcript);
  const rendered = { ...conversation, outline, profile, counter, wording: input.wording, rules: input.rules ?? '' };
  const base = OVERHEAD.prompt + input.tools + tokensOf(showInstructions(rendered));
  const fixed = base + counter.text(conversation.transcript[outline.turns[0] ?? 0]?.lead ?? '');
  const compacts = profile.policy === 'compact';
  return {
    ...rendered,
    base,
    budget: budgetFor({ window, outputLimit, fixed, correction, profile }),
    reserve: input.reserve ?? NO_RESERVE,
    marks: compacts ? marks : { ...marks, holds: [], filed: [] },
    chapters: (compacts && input.chapters) || ((): Chapter[] => []),
    lasting: once(() => lastingOf(input.past ?? pastOf(conversation.transcript))),
  };
}

/** `compact` and `slide`: the last checkpoint stands until a trigger moves it, in one large step. */
function stepwise(state: PlanState, last: Checkpoint | undefined, credit: number, likely: Growth): Layout {
  const { budget, marks, transcript } = state;
  const current = last?.edition === marks.edition ? last : revised(state, last);
  // The same request again, as when a reply is regenerated, must not fold twice.
  const due = last?.length === transcript.length ? current : foldEarly(state, current, likely);
  const growth = withMargin(state, likely);
  const early = withOversizeCut(state, due);
  const known = early === current ? credit : 0;
  const mark = upperMark(state, early);
  if (size(state, early, mark + known) - known + growth.tokens <= mark) return composed(state, early);

  const next = shrunk(state, early, growth);
  const staying = size(state, early, budget.hardLimit + known) - known;
  const freed = staying + known - size(state, next);
  const isWorthIt = staying > budget.hardLimit || freed > (staying > budget.softLimit ? 0 : tolerance(state));
  return isWorthIt ? squeeze(state, next) : composed(state, early);
}

function truncated(state: PlanState, credit: number): Layout {
  const { softLimit } = state.budget;
  if (size(state, UNTOUCHED, softLimit + credit) - credit <= softLimit) return UNTOUCHED;
  const fits = (layout: Layout): boolean => size(state, layout, softLimit) <= softLimit;
  return squeeze(state, foldUntil(state, UNTOUCHED, foldEnds(state.outline), fits));
}

function layoutFor(state: PlanState, last: Checkpoint | undefined, credit: number, growth: Growth): Layout {
  const { policy } = state.profile;
  if (policy === 'off') return UNTOUCHED;
  return policy === 'truncate' ? truncated(state, credit) : stepwise(state, last, credit, growth);
}

/** What the next request is likely to add: half again as much as the last few did. */
function growthOf({ transcript, outline, counter }: PlanState): Growth {
  const rounds = outline.rounds.slice(-4);
  const recent = sum(transcript.slice(rounds[0] ?? transcript.length), (message) => counter.message(message));
  return { tokens: (1.5 * recent) / Math.max(1, rounds.length), turns: Number(transcript.at(-1)?.role === 'user') };
}

/** Short turns are often followed by a long one. This is for the upper mark alone: a mode's trigger may be far smaller. */
function withMargin(state: PlanState, growth: Growth): Growth {
  return growth === NO_GROWTH ? growth : { ...growth, tokens: Math.max(growth.tokens, tolerance(state) / 2) };
}

function foreseen(state: PlanState, layout: Layout, credit: number): Pick<Plan, 'wanted' | 'headroom'> {
  if (state.profile.policy !== 'compact') return { wanted: [], headroom: Number.POSITIVE_INFINITY };
  const likely = growthOf(state);
  const early = foldEarly(state, layout, likely);
  const growth = withMargin(state, likely);
  // An early fold ends the credit, as it will in `stepwise`.
  const left = state.budget.upper - size(state, early) + (early === layout ? credit : 0);
  const next = growth.tokens > left ? shrink(state, early, growth) : early;
  return { wanted: next.folds, headroom: next === layout ? left : 0 };
}

/** Decides what to send. The proxy, `pleat fit` and the inspector all come through here. */
export function plan(input: PlanInput): Plan {
  const state = stateOf(input);
  const { transcript, profile, budget, base, marks } = state;
  const key = shortHash(`${profile.policy} ${profile.hash} ${input.window}`);
  // A header may have let an earlier request cut the message that this one must send whole.
  const isAllowed = (checkpoint: Checkpoint): boolean => profile.oversize === 'fold' || !cutsLatest(state, checkpoint);
  const last = input.checkpoints?.findLast(
    (checkpoint) => checkpoint.key === key && isAllowed(checkpoint) && applies(checkpoint, transcript),
  );
  const { measured } = input;
  const creditFor = (layout: string): number =>
    measured && continues(measured, { fixed: base, layout }) ? creditOf(measured) : 0;

  const isStill = last ? last.edition === marks.edition : marks.filed.length === 0;
  const growth = input.isAhead ? { tokens: Math.min(growthOf(state).tokens, tolerance(state)), turns: 0 } : NO_GROWTH;
  const usual = layoutFor(state, last, isStill ? creditFor(last?.id ?? '') : 0, growth);
  const fitting = input.needed ? composed(state, withRoomFor(state, usual, input.needed)) : usual;
  const layout = input.maxBytes === undefined ? fitting : withinBytes(state, fitting, input.maxBytes);
  const prompt = [...showInstructions(state), ...showHistory(state, layout)];
  const tokens = OVERHEAD.prompt + input.tools + tokensOf(prompt);

  const end = endOf(layout);
  const history = fingerprint(transcript, { from: 0, to: layout === last ? 0 : end });
  const layoutId = layout === last ? last.id : end === 0 ? '' : shortHash(JSON.stringify([key, history, layout]));
  const credit = creditFor(layoutId);
  const latest = state.outline.turns.at(-1) ?? transcript.length;
  // A round that leaves the reply less than its least room would only lead to a call that is cut off.
  const most = latest < transcript.length - 1 ? budget.hardLimit : budget.window - 1;
  if (profile.policy !== 'off' && tokens - credit > most) throw new WindowTooSmall(input, prompt, latest);

  const isNew = layout !== last && end > 0 && profile.policy !== 'truncate';
  const checkpoint = isNew
    ? {
        ...layout,
        id: layoutId,
        key,
        end,
        fingerprint: history,
        length: transcript.length,
        edition: marks.edition,
        tokensBefore: base + tokensOf(showHistory(state, last ?? UNTOUCHED)),
        tokensAfter: tokens,
      }
    : undefined;
  const coming = foreseen(state, layout, credit);
  return {
    prompt,
    tokens,
    credit,
    fixed: base,
    reserve: state.reserve,
    budget,
    layout,
    layoutId,
    checkpoint,
    ...coming,
  };
}

/**
 * What must go word for word is more than the window. The message avoids the words of an overflow
 * error, on which some clients compact and retry without end.
 */
export class WindowTooSmall extends Error {
  /** A window that holds all that, with room for some history and the reply. */
  readonly enough: number;
  /** The rest would fit if the latest user message were short. */
  readonly isMessageTooLarge: boolean;

  constructor(input: PlanInput, prompt: readonly PromptMessage[], latest: number) {
    const { tools, window = UNKNOWN_WINDOW, correction = EXACT } = input;
    const instructions = tokensOf(prompt.filter(({ role }) => role === 'system'));
    const round = tokensOf(prompt.filter(({ index = latest }) => index > latest));
    const message = tokensOf(prompt) - instructions - round;
    super(
      `The model's window of ${grouped(window)} is too small for what must be sent word for word: ` +
        `instructions ${grouped(instructions)}, tools ${grouped(tools)}, latest user message ${grouped(message)} tokens.` +
        (round > 0 ? ` The latest round needs ${grouped(round)} more, however it is cut.` : ''),
    );
    const needed = corrected(tokensOf(prompt) + tools, correction);
    this.enough = 2 ** Math.ceil(Math.log2(Math.max(window + 1, needed / USUAL_FILL)));
    this.isMessageTooLarge = corrected(instructions + tools + round, correction) < USUAL_FILL * window;
  }
}
