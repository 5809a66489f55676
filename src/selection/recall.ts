/** What is put before the latest user message, of the past that the prompt does not show. */

import { fence } from '../config/wording.js';
import type { Message } from '../messages/message.js';
import { type Quoting, quotedOf, type Told } from '../messages/quoted.js';
import type { Scores } from '../search/bm25.js';
import { sum } from '../support/numbers.js';
import { oneLine } from '../support/text.js';
import type { Counter } from '../tokens/counter.js';
import { closeMatch } from './distraction.js';
import { FEATURES } from './features.js';
import { rareMatch } from './matches.js';
import type { Need } from './need.js';
import { type Packed, pack, type Room, written } from './pack.js';
import type { IndexedPiece, Past } from './past.js';
import { spokenTokens, withPaste } from './pastes.js';
import type { Piece } from './pieces.js';
import { PROMISED } from './promised.js';
import { CONTEXT_MESSAGES, END_CHARACTERS, queryAt } from './query.js';
import { itemsOf, joined, type Quote, quotedText, quotesInOrder, sizeOf, withTexts } from './render.js';
import { type Signals, signalsOf } from './signals.js';
import { WEIGHTS } from './weights.js';
import { sharesOf } from './worth.js';

/**
 * The worth that a token must have to be pushed, since the server reads it anew while someone waits. At the usual price,
 * a paragraph of 100 tokens comes if it is likely to hold 0.3% of what the turn needs. Small talk seldom needs the past,
 * so it can afford more when it surely does.
 */
const PRICE = { usual: 3e-5, smallTalk: 3e-6 } as const;

/** As a share of the chance that a turn needs what it does not name. */
const TOUCHED_ON = 0.3;
export const LIKELY = 0.25;

/** What a prompt shows of the past. */
export interface View {
  /** Whether a message is folded, stubbed or cut. */
  readonly isHidden: (message: number) => boolean;
  /** The text that stands in for those, with its quotes under their messages' numbers. */
  readonly digest: string;
  /** The stories that are written, and that it lacks. */
  readonly stories?: readonly Story[];
}

/** A chapter's story, which stands in the place of its first message. */
export interface Story extends Quote {
  readonly worth: number;
  readonly told: Told;
}

export interface Frame extends Room {
  readonly open: string;
  readonly close: string;
  readonly counter: Counter;
  /** Lines that follow `open` if some of their message is quoted, but not all. */
  readonly ifPartial?: ReadonlyMap<number, string>;
  /** The chance that the model overlooks a piece that the prompt shows before its last exchange. */
  readonly overlooked?: number;
}

export interface Recalled extends Omit<Packed, 'chosen'>, Quoting {
  /** Fenced, or '' if nothing is worth its price. */
  readonly text: string;
  /** The worth of what the prompt shows without it. */
  readonly shown: number;
}

export function priceAt({ smallTalk }: Signals, need: Need): number {
  return PRICE.usual * (PRICE.smallTalk / PRICE.usual) ** (smallTalk * need.named ** 2);
}

/** For each piece, the chance that it is what the query names. */
export function worthFor(signals: Signals, distraction = 0): Scores {
  const fitted = signals.meaning ? WEIGHTS.byMeaning : WEIGHTS.byWords;
  return sharesOf(signals, fitted, PROMISED.named, closeMatch(distraction));
}

/** For each piece, the chance that a turn needs it. */
export function worthAtTurn(signals: Signals, need: Need, distraction = 0): Scores {
  const unsaid = sharesOf(signals, WEIGHTS.fold, PROMISED.unsaid);
  // A remark may touch on a thing by one rare word, as an action in a story does, and match something else far better.
  const revised = FEATURES.revised(signals);
  const rare = rareMatch(signals.past, signals.sought).map((match, at) => match * (1 - (revised?.[at] ?? 0)));
  const each = TOUCHED_ON / Math.max(1, sum(rare, Number));
  const forUnsaid = need.unsaid * (1 - distraction);
  return worthFor(signals, distraction).map(
    (named, at) => need.named * named + forUnsaid * ((unsaid[at] ?? 0) + (named && each * (rare[at] ?? 0))),
  );
}

export function worthByMessage({ pieces }: Past, worth: Scores): Scores {
  const totals = new Float32Array(1 + (pieces.at(-1)?.message ?? 0));
  pieces.forEach(({ message }, at) => {
    totals[message] = (totals[message] ?? 0) + (worth[at] ?? 0);
  });
  return totals;
}

/** However large a message that is likely to be needed, its pieces pay their price, since all of it may be needed at once. */
function withLikelyPaid(past: Past, worth: Scores, price: number): Scores {
  const [{ pieces }, totals] = [past, worthByMessage(past, worth)];
  return worth.map((chance, at) => {
    const piece = pieces[at] as IndexedPiece;
    return chance > 0 && (totals[piece.message] ?? 0) > LIKELY ? chance + price * sizeOf(piece) : chance;
  });
}

/** The pieces out of view that are worth their price, as far as they fit. */
export function recalled(past: Past, worth: Scores, { isHidden, digest, stories = [] }: View, frame: Frame): Recalled {
  const { tokens, price = 0, open, close, counter, ifPartial = [], overlooked = 0 } = frame;
  const unseen = new Float32Array(worth.length);
  const items = itemsOf(past, unseen, counter);
  const [quoted, digested] = [new Set(digest.match(/(?<=^#)\d+(?= )/gm)), oneLine(digest)];
  const isQuoted = (piece: Piece): boolean =>
    quoted.has(`${piece.message + 1}`) && digested.includes(oneLine(quotedText(past, piece)));
  const paid = withLikelyPaid(past, worth, price);
  const lastFar = (past.pieces.at(-1)?.message ?? 0) - CONTEXT_MESSAGES;
  let shown = 0;
  past.pieces.forEach((piece, at) => {
    const chance = paid[at] ?? 0;
    if (chance <= price * items.size(at)) return;
    const again = piece.message <= lastFar ? overlooked * (worth[at] ?? 0) : 0;
    const missing = isHidden(piece.message) && !isQuoted(piece) ? chance : again;
    unseen[at] = missing;
    shown += chance - missing;
  });
  const storiesAmong = (chosen: number[]): Story[] => stories.filter((_, at) => chosen.includes(unseen.length + at));
  function fenced(chosen: number[]): string {
    const lines = [...ifPartial].flatMap(([message, line]) => {
      const count = sum(chosen, (at) => Number(past.pieces[at]?.message === message));
      return count > 0 && count < sum(past.pieces, (piece) => Number(piece.message === message)) ? line : [];
    });
    const quotes = [...storiesAmong(chosen), ...quotesInOrder(past, chosen)].sort((a, b) => a.message - b.message);
    return fence([open, ...lines].join('\n'), joined(quotes), close);
  }
  const frameCost = counter.recurring(fenced([]));
  const { chosen, ...packed } = pack(withTexts(items, stories, counter), { tokens: tokens - frameCost, price });
  const { text, kept } = written(
    chosen,
    (kept) => ({ kept, text: kept.length > 0 ? fenced(kept) : '' }),
    ({ text }) => counter.recurring(text) <= tokens,
  );
  const told = storiesAmong(kept).map((story) => story.told);
  return { ...packed, text, told, quoted: quotedOf(kept.flatMap((at) => past.pieces[at] ?? [])), shown };
}

/** Tells the model that the message at `latest` is cut, with parts of its middle. '' if not even that fits. */
export function* excerptsOf(past: Past, latest: number, shown: string, frame: Frame): Generator<void, Quoting> {
  const { tokens, open, close, counter } = frame;
  const empty = fence(open, '', close);
  if (counter.recurring(empty) > tokens) return { text: '' };
  const signals = signalsOf(past, queryAt(past.transcript, latest, latest));
  const paste = { message: latest, tokens: spokenTokens(past.transcript[latest] as Message, counter), chance: 1 };
  const unweighed = { past, worth: new Float32Array(past.pieces.length) };
  // The ends are the query, and would match themselves best.
  const parts = yield* withPaste(unweighed, signals, paste, { room: tokens, margin: END_CHARACTERS });
  const view = { isHidden: (message: number) => message === latest, digest: `#${latest + 1} ${shown}` };
  const { text, quoted } = recalled(parts.past, parts.worth, view, frame);
  return { text: text || empty, quoted };
}
