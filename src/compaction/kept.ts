import { atOrAfter, atOrBefore, type Outline, widen } from '../messages/outline.js';
import { type Range, subtract, union } from '../messages/range.js';
import type { Layout } from './checkpoint.js';

/** The user message that carries a fold's summary: the next one, or the one whose turn the fold ends in. */
export function hostOf(fold: Range, { turns }: Outline): number | undefined {
  return atOrBefore(turns, fold.to);
}

/**
 * The messages that a layout leaves in view. A turn goes as a whole or keeps its user message and its
 * last round, so that roles still alternate as they did.
 */
export function keptRanges({ folds, pins }: Layout, outline: Outline, length: number): Range[] {
  const { turns, cuts } = outline;
  const single = (index: number | undefined): Range[] => (index === undefined ? [] : [{ from: index, to: index + 1 }]);
  const wanted = union([
    ...subtract([{ from: 0, to: length }], folds),
    ...pins.flatMap(single).map((pin) => widen(pin, cuts, length)),
    ...single(turns.at(-1)),
  ]);
  const needed = wanted.flatMap((range, position) => {
    const turnEnd = atOrAfter(turns, range.to);
    const endsEarly = turnEnd !== undefined && turnEnd > range.to && turnEnd <= (wanted[position + 1]?.from ?? length);
    const lastRound = endsEarly ? [{ from: atOrBefore(cuts, turnEnd - 1) ?? 0, to: turnEnd }] : [];
    return [...single(atOrBefore(turns, range.from)), ...lastRound];
  });
  return union([...wanted, ...needed]);
}
