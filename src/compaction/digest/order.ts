/** First, last, second, and so on: when room runs out, the middle goes, and the earliest and the latest stay. */
export function fromBothEnds<T>(items: readonly T[]): T[] {
  return items.map((item, turn) => items.at(turn % 2 === 0 ? turn / 2 : -(turn + 1) / 2) ?? item);
}
