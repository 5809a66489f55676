import { sum } from '../support/numbers.js';
import type { Catalogue } from './catalogue.js';
import { type Evidence, rankTools, T } from './rank.js';

export interface OfferInput extends Evidence {
  readonly catalogue: Catalogue;
  /** The places of the tools that this chat was offered last, in their order. */
  readonly previous: readonly number[];
  /** Those that must be offered, whatever they cost. */
  readonly required: readonly number[];
  readonly isNewTurn: boolean;
  /** What instructions, the latest user message and the list of names leave of the window. */
  readonly room: number;
}

const MOST_RECENT = 8;

export const costOf = ({ costs }: Catalogue, places: Iterable<number>): number => sum(places, (at) => costs[at] ?? 0);

/** `offer`, then each of `candidates` with which it stays within `tokens`. */
export function filled(
  catalogue: Catalogue,
  offer: readonly number[],
  candidates: readonly number[],
  tokens: number,
): number[] {
  const places = new Set(offer);
  let left = tokens - costOf(catalogue, places);
  for (const place of candidates) {
    const cost = costOf(catalogue, [place]);
    if (places.has(place) || cost > left) continue;
    places.add(place);
    left -= cost;
  }
  return [...places];
}

/** `places` with those of `previous` first and in their order, so that the server's cache holds for as long as it can. */
export function inOrderOf(previous: readonly number[], places: readonly number[]): number[] {
  return [...new Set([...previous.filter((place) => places.includes(place)), ...places])];
}

/**
 * The places of the tools to send whole. They change only at a new request or when one is missing. Then they
 * grow at their end, until they are too many and are chosen anew.
 */
export function chooseOffer(input: OfferInput): number[] {
  const { catalogue, previous, required, used = [], isNewTurn, room } = input;
  const isComplete = required.every((place) => previous.includes(place));
  if (isComplete && !isNewTurn && (previous.length > 0 || room <= 0)) return [...previous];

  const ranked = rankTools(catalogue, input);
  const likeliest = filled(catalogue, [], ranked, T.step * room);
  const grown = [...new Set([...previous, ...required, ...likeliest])];
  if (previous.length > 0 && costOf(catalogue, grown) <= T.most * room) return grown;

  const inUse = filled(catalogue, required, [...used.slice(0, MOST_RECENT), ...likeliest], T.most * room);
  return inOrderOf(previous, filled(catalogue, inUse, ranked, T.start * room));
}
