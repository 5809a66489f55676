import type { Chapter } from '../compaction/chapter.js';
import { chapterEnds, outermost } from '../compaction/cover.js';
import type { Profile } from '../config/profile.js';
import type { Message } from '../messages/message.js';
import { unspokenTokens } from '../messages/message.js';
import { outlineOf } from '../messages/outline.js';
import { contains, overlaps, type Range, subtract } from '../messages/range.js';
import type { PendingNote } from '../session/session.js';
import { sum } from '../support/numbers.js';
import type { Counter } from '../tokens/counter.js';

/** Of a long history seen for the first time, only so much goes to the model. The digest covers the rest. */
const HORIZON_WINDOWS = 8;
/** A summary of less would hardly be shorter. */
const LEAST_TOKENS = 120;
/** The stories' part of the allowance. The digest's lists, facts and topics need the rest. */
const STORIES_SHARE = 0.55;

export interface ScheduleInput {
  readonly transcript: readonly Message[];
  /** The ranges that are folded, or about to be. */
  readonly wanted: readonly Range[];
  /** All that hold for this transcript, drafts too. */
  readonly chapters: readonly Chapter[];
  /** Oldest first. */
  readonly notes?: readonly PendingNote[];
  /** Ranges to leave alone for now. */
  readonly resting: readonly Range[];
  /** Ranges for which the model is not asked again. */
  readonly skipped: readonly Range[];
  readonly profile: Profile;
  readonly counter: Counter;
  readonly window: number;
  readonly allowance: number;
  /** Someone waits for it, so even a small remainder is written. */
  readonly urgent: boolean;
}

export type Task =
  | { readonly kind: 'chapter'; readonly range: Range; readonly note?: PendingNote | undefined }
  | { readonly kind: 'arc'; readonly range: Range; readonly parts: readonly Chapter[] };

function readTokens(message: Message, counter: Counter): number {
  return counter.message(message) - unspokenTokens(message, counter);
}

function tokensIn({ transcript, counter }: ScheduleInput, { from, to }: Range): number {
  return sum(transcript.slice(from, to), (message) => readTokens(message, counter));
}

/** The earliest of `starts` from which the messages up to `to` cost at most `tokens`, else the latest. */
function reachBack(
  { transcript, counter }: ScheduleInput,
  starts: readonly number[],
  to: number,
  tokens: number,
): number {
  let index = to;
  for (let left = tokens; index > 0; index--) {
    left -= readTokens(transcript[index - 1] as Message, counter);
    if (left < 0) break;
  }
  return starts.find((start) => start >= index && start < to) ?? starts.findLast((start) => start < to) ?? to;
}

/** The newest range without a chapter that is worth one. */
export function nextGap(input: ScheduleInput): Range | undefined {
  const { transcript, wanted, chapters, resting, profile, window, urgent } = input;
  if (!profile.chapters.enabled && !urgent) return undefined;
  const covered = outermost(chapters.filter(({ kind }) => kind === 'chapter'));
  const gaps = subtract(wanted, [...covered, ...input.skipped, ...chapters.filter(({ kind }) => kind === 'arc')]);
  if (gaps.length === 0) return undefined;
  const horizon = reachBack(input, [0, ...outlineOf(transcript).cuts], transcript.length, HORIZON_WINDOWS * window);
  return subtract(gaps, [{ from: 0, to: horizon }]).findLast((gap) => {
    // A little at the end is better joined to the next fold's chapter.
    const willGrow = gap.to === wanted.at(-1)?.to && gap.from > 0 && !urgent && profile.chapters.every === null;
    const least = willGrow ? Math.max(LEAST_TOKENS, Math.min(window / 12, 1500)) : LEAST_TOKENS;
    return !resting.some((range) => overlaps(range, gap)) && tokensIn(input, gap) >= least;
  });
}

/**
 * The last chapter of a gap that is split evenly into pieces of at most `tokens`. The newest goes first:
 * it matters most, and a range that the model always refuses then blocks no later one.
 */
function lastRangeOf(input: ScheduleInput, gap: Range, tokens: number): Range {
  const { turns, cuts } = outlineOf(input.transcript);
  const { chapters } = input.profile;
  // A few messages that are left over join the chapter before them.
  const counted = chapterEnds(input.transcript, gap, turns, chapters).findLast(
    (end) => gap.to - end >= (chapters.every ?? 0),
  );
  const range = { from: counted ?? gap.from, to: gap.to };
  const total = tokensIn(input, range);
  if (total <= tokens) return range;
  const even = total / Math.ceil(total / tokens);
  const startsAmong = (indexes: readonly number[]): number[] => [
    range.from,
    ...indexes.filter((at) => at > range.from),
  ];
  const byTurn = { from: reachBack(input, startsAmong(turns), range.to, even), to: range.to };
  const isFair = tokensIn(input, byTurn) <= tokens && tokensIn(input, byTurn) >= even / 2;
  if (isFair) return byTurn;
  const starts = startsAmong(cuts);
  const nearest = reachBack(input, starts, range.to, even);
  // A few words after a huge message make no chapter by themselves.
  const isEnough = (from: number): boolean =>
    from <= nearest && tokensIn(input, { from, to: range.to }) >= LEAST_TOKENS;
  return { ...range, from: starts.findLast(isEnough) ?? range.from };
}

export function lastChapterOf(input: ScheduleInput, gap: Range, tokens: number): Task {
  const range = lastRangeOf(input, gap, tokens);
  return { kind: 'chapter', range, note: input.notes?.findLast((note) => overlaps(note, range)) };
}

/** Stretches of summaries with nothing between them. */
function runsOf(chapters: readonly Chapter[]): Chapter[][] {
  const runs: Chapter[][] = [];
  for (const chapter of chapters) {
    const run = runs.at(-1);
    if (run?.at(-1)?.to === chapter.from) run.push(chapter);
    else runs.push([chapter]);
  }
  return runs;
}

export function arcOver(parts: readonly Chapter[]): Task {
  return { kind: 'arc', range: { from: parts[0]?.from ?? 0, to: parts.at(-1)?.to ?? 0 }, parts };
}

/** The summaries to bind next: when enough have gathered, or sooner if they outgrow their room. */
export function nextArc(input: ScheduleInput): Task | undefined {
  const { chapters, wanted, skipped, profile, counter, allowance } = input;
  const { enabled, every, afterTokens, lag } = profile.arcs;
  if (!enabled || (every === null && afterTokens === null)) return undefined;
  const inUse = outermost(chapters.filter((chapter) => wanted.some((range) => contains(range, chapter))));
  // An arc would replace a person's text with the model's. And a chapter of facts alone has nothing to bind.
  const free = inUse
    .slice(0, Math.max(0, inUse.length - lag))
    .filter(({ draft, origin, story }) => !draft && origin === 'model' && story !== '')
    .filter((chapter) => !skipped.some((range) => contains(range, chapter)));
  const tokensOf = (run: readonly Chapter[]): number => sum(run, ({ story }) => counter.text(story));
  const runsOfKind = (among: readonly Chapter[]): Chapter[][] =>
    (['chapter', 'arc'] as const).flatMap((kind) => runsOf(among.filter((chapter) => chapter.kind === kind)));

  for (const run of runsOfKind(free.filter(({ unbound }) => !unbound))) {
    if (every !== null && run.length >= every) return arcOver(run.slice(0, every));
    if (afterTokens !== null && run.length >= 2 && tokensOf(run) >= afterTokens) return arcOver(run);
  }
  if (tokensOf(inUse) <= STORIES_SHARE * allowance) return undefined;
  const fitsHalf = (from: number): boolean => tokensOf(inUse.slice(from)) <= (STORIES_SHARE * allowance) / 2;
  const firstRecent = inUse.findIndex((_, at) => at === inUse.length - 1 || fitsHalf(at));
  // The recent ones stay as they are, unless nothing before them can be bound.
  const runs = [firstRecent, -1].flatMap((end) => {
    const older = free.filter((chapter) => inUse.slice(0, end).includes(chapter));
    // Summaries of one kind first, so that the oldest story is not rewritten at every fold.
    return [...runsOfKind(older), ...runsOf(older)];
  });
  const run = runs.find((run) => run.length >= 2 && tokensOf(run) >= LEAST_TOKENS / 2);
  return run && arcOver(run);
}
