/** The chance that a piece is needed. */

import { highest, type Scores } from '../search/bm25.js';
import { sum } from '../support/numbers.js';
import { FEATURES, type FeatureName } from './features.js';
import type { Signals } from './signals.js';

export type Weights = Readonly<Partial<Record<FeatureName, number>>>;

export const keysOf = <Name extends string>(table: Partial<Record<Name, unknown>>): Name[] =>
  Object.keys(table) as Name[];

/** Kept, because a turn weighs the same features in two ways. */
const columns = new WeakMap<Signals, Map<FeatureName, Scores | undefined>>();

function columnOf(signals: Signals, name: FeatureName): Scores | undefined {
  const known = columns.get(signals) ?? new Map<FeatureName, Scores | undefined>();
  if (!known.has(name)) columns.set(signals, known.set(name, FEATURES[name](signals)));
  return known.get(name);
}

/** For each piece, the share that it is likely to hold of what is needed from the past. The shares add up to 1. */
export function sharesOf(signals: Signals, ...tables: readonly Weights[]): Scores {
  const odds = new Float32Array(signals.past.pieces.length);
  for (const table of tables) {
    for (const name of keysOf(table)) {
      const [column, weight = 0] = [columnOf(signals, name), table[name]];
      for (let at = 0; column && at < odds.length; at++) odds[at] = (odds[at] ?? 0) + weight * (column[at] ?? 0);
    }
  }
  let [top, total] = [Number.NEGATIVE_INFINITY, Number.MIN_VALUE];
  for (let at = 0; at < odds.length; at++) top = Math.max(top, odds[at] ?? 0);
  for (let at = 0; at < odds.length; at++) {
    // The newest copy wins.
    odds[at] = (signals.repeated[at] ?? 0) > 0.99 ? 0 : Math.exp((odds[at] ?? 0) - top);
    total += odds[at] ?? 0;
  }
  for (let at = 0; at < odds.length; at++) odds[at] = (odds[at] ?? 0) / total;
  return odds;
}

/** `shares` narrowed to the pieces that have a feature from 0 to 1. They add up to the most that any piece has of it. */
export function sharesAmong(signals: Signals, name: FeatureName, shares: Scores): Scores {
  const column = columnOf(signals, name) ?? new Float32Array(shares.length);
  const narrowed = shares.map((share, at) => share * (column[at] ?? 0) ** 2);
  const scale = highest(column) / (sum(narrowed, Number) || 1);
  return narrowed.map((share) => share * scale);
}
