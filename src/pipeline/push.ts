/** What a turn gets of the past that its prompt does not show. */

import type { Chapter } from '../compaction/chapter.js';
import type { Plan } from '../compaction/plan.js';
import { untoldStories } from '../compaction/stories.js';
import { fill } from '../config/wording.js';
import type { Message } from '../messages/message.js';
import { outlineOf } from '../messages/outline.js';
import type { Quoting } from '../messages/quoted.js';
import type { Scores } from '../search/bm25.js';
import { todayAfter } from '../selection/days.js';
import { distractionOf, distractionPrice } from '../selection/distraction.js';
import { lastingWorth } from '../selection/lasting.js';
import { needOf } from '../selection/need.js';
import { before } from '../selection/past.js';
import { inHand, type Paste, spokenTokens, type Weighed, withPaste } from '../selection/pastes.js';
import { filesWrittenBy } from '../selection/pieces.js';
import { embeddedPart, queryAt } from '../selection/query.js';
import {
  excerptsOf,
  LIKELY,
  priceAt,
  type Recalled,
  recalled,
  type View,
  worthAtTurn,
  worthByMessage,
} from '../selection/recall.js';
import { type Signals, signalsOf, withMeaning } from '../selection/signals.js';
import { paced } from '../support/pace.js';
import type { Turn } from './additions.js';
import type { RequestContext } from './context.js';
import type { HistorySearch } from './search.js';
import type { PlannedRequest } from './server-state.js';

export interface Push {
  /** Of the server's reading a token. */
  readonly price: number;
  /** The tokens that it may take beyond the usual bound, since the turn is likely to be about a paste. Else 0. */
  readonly forPaste: number;
  /** The text for a plan that leaves so many tokens free. */
  into(plan: Plan, tokens: number): Recalled;
}

/** The server reads a changed prompt twice, as it is and as it will be, so none is changed for less worth than this. */
const LEAST_GAIN = 0.05;
const FENCE_TOKENS = 64;

function viewOf({ prompt, layout }: Plan): View {
  const inView = new Set(prompt.flatMap(({ index, shortened }) => (shortened ? [] : [index])));
  return { isHidden: (index) => !inView.has(index), digest: layout.folds.map(({ text }) => text).join('\n') };
}

interface Wanted {
  readonly signals: Signals;
  readonly worth: Scores;
  /** What a token costs the server to read, and the model in attention. */
  readonly prices: readonly [reading: number, distracting: number];
}

async function wantedFor(
  byWords: Signals,
  search: HistorySearch,
  hasPaste: boolean,
  distraction: number,
): Promise<Wanted | undefined> {
  const need = needOf(byWords);
  if (need.named + need.unsaid < LEAST_GAIN && !hasPaste) return undefined;
  const signals = withMeaning(byWords, await search.similarity(embeddedPart(byWords.query)));
  const prices = [priceAt(signals, need), distractionPrice(distraction, need)] as const;
  return { signals, prices, worth: worthAtTurn(signals, need, distraction) };
}

/** A recap names nothing, and its client may keep nothing else, so the room is filled with what a fold would keep. */
function wantedForRecap(signals: Signals): Wanted {
  const { past, query } = signals;
  return {
    signals,
    prices: [0, 0],
    worth: lastingWorth({ ...past, transcript: past.transcript.slice(0, query.start) }),
  };
}

export interface Pastes {
  readonly large: readonly Omit<Paste, 'chance'>[];
  /** The tokens that their parts may take. */
  readonly room: number;
}

/** The user's messages that `usual` does not show, and that are larger than a push can count on. */
export function pastesIn({ counter, profile }: RequestContext, turn: Turn, usual: Plan, hasTools: boolean): Pastes {
  const [{ transcript, latest }, { budget, fixed }, { isHidden }] = [turn, usual, viewOf(usual)];
  const space = budget.softLimit - fixed;
  const most = Math.min(budget.recall * profile.recall.stretch, space / 2);
  const large = outlineOf(transcript).turns.flatMap((message) => {
    const tokens = message < latest && isHidden(message) ? spokenTokens(transcript[message] as Message, counter) : 0;
    return tokens > Math.max(0, most) ? { message, tokens } : [];
  });
  // Tools must be left room for their results.
  return { large, room: Math.max(1, hasTools ? space / 2 : space) };
}

/** Undefined for a message that is unlikely to need the past, such as a greeting. */
export async function pushFor(
  { counter, profile, info }: RequestContext,
  turn: Turn,
  search: HistorySearch,
  { large, room }: Pastes,
  chapters: () => readonly Chapter[] = () => [],
): Promise<Push | undefined> {
  // An app may put no reply after a paste that was refused.
  const query = queryAt(turn.transcript, turn.latest, (large.at(-1)?.message ?? -1) + 1);
  // Later rounds of the turn must not change what it was given.
  const past = before(await search.past(), query.start);
  const byWords = signalsOf(past, query);
  const hasPaste = large.some(({ message }) => inHand(byWords, message) >= LEAST_GAIN);
  const distraction = turn.isRecap ? 0 : distractionOf(query, info.parameters);
  const wanted = turn.isRecap ? wantedForRecap(byWords) : await wantedFor(byWords, search, hasPaste, distraction);
  if (!wanted) return undefined;
  const { signals } = wanted;
  const [price, distracting] = wanted.prices;
  const totals = worthByMessage(past, wanted.worth);
  const pastes = large
    .map((paste) => ({ ...paste, chance: Math.max(inHand(signals, paste.message), totals[paste.message] ?? 0) }))
    .filter(({ chance }) => chance >= LEAST_GAIN);
  let weighed: Weighed = { past, worth: wanted.worth };
  for (const paste of pastes) weighed = await paced(withPaste(weighed, signals, paste, { room }));

  const { wording } = turn;
  const today = todayAfter(past.arrivals?.find(Boolean), past.arrivals?.[turn.latest], wording);
  const frame = {
    open: `${wording.recalledOpen}\n${today}`.trimEnd(),
    close: wording.recalledClose,
    counter,
    price: price + distracting,
    overlooked: distraction,
    ifPartial: new Map(large.map(({ message }) => [message, fill(wording.inParts, { number: `#${message + 1}` })])),
  };
  const storiesFor = untoldStories(chapters(), { ...weighed, settings: profile.summary }, wording);
  function into(plan: Plan, tokens: number): Recalled {
    const view = { ...viewOf(plan), stories: storiesFor(plan.layout.folds) };
    const found = recalled(weighed.past, weighed.worth, view, { ...frame, tokens });
    // The digest has dates too.
    return { ...found, text: found.text || today };
  }
  return { price, into, forPaste: pastes.some(({ chance }) => chance > LIKELY) ? room : 0 };
}

/**
 * Whether a turn goes on without what was pushed at its start. That goes only with a fold into the turn, which changes
 * the prompt anyway, and only if files have been written since or the rounds need its room.
 */
export function endsPush({ layout, fixed, budget }: Plan, { transcript, latest }: Turn): boolean {
  const folded = transcript.slice(latest, layout.frontier);
  return folded.length > 0 && (fixed > budget.window / 2 || folded.flatMap(filesWrittenBy).length > 0);
}

/** In tokens. */
interface Bounds {
  /** What else is added to the plan's prompt. */
  readonly reserved: number;
  readonly most: number;
  /** What is left free for a look-up, as far as the push keeps its allowance. */
  readonly spare: number;
}

/** The push for `usual`, or for a deeper fold if what that brings is worth the server's reading the prompt anew. */
export async function withPush(
  push: Push | undefined,
  request: PlannedRequest,
  withRoom: (tokens: number) => Promise<PlannedRequest>,
  { reserved, spare, ...bounds }: Bounds,
): Promise<PlannedRequest & { readonly pushed: Quoting }> {
  if (!push) return { ...request, pushed: { text: '' } };
  const usual = request.planned;
  const most = Math.max(bounds.most, push.forPaste);
  const roomIn = ({ budget, credit, tokens }: Plan): number => {
    const free = budget.softLimit + credit - tokens - reserved;
    return Math.floor(Math.min(most, free, Math.max(free - spare, budget.recall)));
  };
  const first = push.into(usual, roomIn(usual));
  // A new fold is read anew in any case.
  const price = push.price * (usual.checkpoint ? 0 : usual.tokens - usual.fixed) + LEAST_GAIN;
  if (first.missed <= price || roomIn(usual) >= most) return { ...request, pushed: first };
  const deeper = await withRoom(push.into(usual, most).tokens + FENCE_TOKENS);
  const second = push.into(deeper.planned, roomIn(deeper.planned));
  const gain = second.shown + second.worth - (first.shown + first.worth);
  return gain > price ? { ...deeper, pushed: second } : { ...request, pushed: first };
}

/** For a latest message that is larger than the window, and of which only `shown` is sent. */
export async function excerptsFor(
  { counter }: RequestContext,
  { latest, wording }: Turn,
  search: HistorySearch,
  shown: string,
  tokens: number,
): Promise<Quoting> {
  const open = fill(wording.excerptsOpen, { number: `#${latest + 1}` });
  const past = before(await search.past(), latest + 1);
  return paced(excerptsOf(past, latest, shown, { tokens, open, close: wording.excerptsClose, counter }));
}
