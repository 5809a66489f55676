import type { Message } from '../messages/message.js';
import { outlineOf } from '../messages/outline.js';
import type { Scores } from '../search/bm25.js';
import { sum } from '../support/numbers.js';
import type { Past } from './past.js';
import { PROMISED, PROMISED_TO_AGENT, WITHIN_PROMISE } from './promised.js';
import { NO_QUERY, queryAt } from './query.js';
import { sizeOf } from './render.js';
import { type Signals, signalsOf } from './signals.js';
import { WEIGHTS } from './weights.js';
import { keysOf, sharesAmong, sharesOf } from './worth.js';

/** Of what an agent's calls take from the past, the share that is text for an edit to replace. The rest is names. */
const FOR_EDITS = 0.75;
/** For each token. A paragraph has this if it is needed once in ten rounds. */
const ESSENTIAL = 1e-3;
const HEADING_TOKENS = 8;
/** Paths and JSON take more tokens for their size than prose does, and a fence and dates come on top. */
const MARGIN = 1.4;
/** The rounds that show what an agent is working on. */
export const RECENT_ROUNDS = 4;
/** A message of fewer words, such as "Go on", sets no task. */
const TASK_WORDS = 3;

export function isAgent(transcript: readonly Message[]): boolean {
  return outlineOf(transcript)
    .rounds.slice(-RECENT_ROUNDS)
    .some((at) => transcript[at]?.calls.length);
}

/** What a fold can know of the requests to come: an agent's task, and of a chat nothing. */
export function lastingSignals(past: Past): Signals {
  const { transcript } = past;
  const turns = isAgent(transcript) ? outlineOf(transcript).turns : [];
  const task = turns.findLast((turn) => queryAt(transcript, turn).words.length >= TASK_WORDS) ?? turns.at(-1);
  return signalsOf(past, task === undefined ? NO_QUERY : queryAt(transcript, task));
}

/** An edit fails if one line is missing, and scraps are hard to read. So a piece is as good as its neighbours, for its size. */
function withNeighbours({ pieces }: Past, shares: Scores): Scores {
  const beside = (at: number, other: number): number => {
    const [one, next] = [pieces[at], pieces[other]];
    if (!one || one.message !== next?.message || one.kind !== next.kind) return 0;
    return ((shares[other] ?? 0) * one.bytes) / (next.bytes || 1);
  };
  return shares.map((share, at) => Math.max(share, beside(at, at - 1), beside(at, at + 1)));
}

/** What a fold knows of each piece. */
export interface Lasting {
  readonly past: Past;
  /** How much it is likely to be needed before the next fold. */
  readonly worth: Scores;
  /** The part of that which comes from a promise to an agent. */
  readonly promised?: Scores;
}

export function lastingOf(past: Past): Lasting {
  const signals = lastingSignals(past);
  if (!isAgent(past.transcript)) return { past, worth: sharesOf(signals, WEIGHTS.fold, PROMISED.fold) };
  const within = sharesOf(signals, WITHIN_PROMISE);
  const promises = keysOf(PROMISED_TO_AGENT).map((name) => ({ name, shares: sharesAmong(signals, name, within) }));
  const promised = within.map((_, at) =>
    sum(promises, ({ name, shares }) => PROMISED_TO_AGENT[name] * (shares[at] ?? 0)),
  );
  const [names, edits] = [sharesOf(signals, WEIGHTS.agent), sharesOf(signals, WEIGHTS.edit)];
  const worth = promised.map((sure, at) => sure + (1 - FOR_EDITS) * (names[at] ?? 0) + FOR_EDITS * (edits[at] ?? 0));
  return { past, worth: withNeighbours(past, worth), promised };
}

export const lastingWorth = (past: Past): Scores => lastingOf(past).worth;

/** About the tokens of the pieces that no fold should lose. `isOffered` says which messages it may quote. */
export function essentialTokens({ past, promised }: Lasting, isOffered: (message: number) => boolean): number {
  return sum(past.pieces.entries(), ([at, piece]) => {
    const size = HEADING_TOKENS + sizeOf(piece);
    return isOffered(piece.message) && (promised?.[at] ?? 0) >= ESSENTIAL * size ? MARGIN * size : 0;
  });
}
