/** Transcript indexes from `from` up to, but not including, `to`. People and models see them as #1, #2, ... */
export interface Range {
  readonly from: number;
  readonly to: number;
}

export const single = (index: number): Range => ({ from: index, to: index + 1 });

export function label({ from, to }: Range): string {
  return to - from === 1 ? `#${to}` : `#${from + 1}-${to}`;
}

export function contains(outer: Range, inner: Range): boolean {
  return outer.from <= inner.from && inner.to <= outer.to;
}

export function overlaps(a: Range, b: Range): boolean {
  return a.from < b.to && b.from < a.to;
}

export function includes(ranges: readonly Range[], index: number): boolean {
  return ranges.some(({ from, to }) => from <= index && index < to);
}

/** Sorts by start, with a range before those inside it. */
export const outerFirst = (a: Range, b: Range): number => a.from - b.from || b.to - a.to;

/** The same indexes as sorted ranges that neither touch nor overlap. */
export function union(ranges: readonly Range[]): Range[] {
  const merged: Range[] = [];
  for (const { from, to } of ranges.toSorted((a, b) => a.from - b.from)) {
    if (to <= from) continue;
    const last = merged.at(-1);
    if (last && from <= last.to) merged[merged.length - 1] = { from: last.from, to: Math.max(last.to, to) };
    else merged.push({ from, to });
  }
  return merged;
}

export const rangesOf = (indexes: readonly number[]): Range[] => union(indexes.map(single));

export function subtract(ranges: readonly Range[], holes: readonly Range[]): Range[] {
  const sortedHoles = union(holes);
  return union(ranges).flatMap((range) => {
    const left: Range[] = [];
    let from = range.from;
    for (const hole of sortedHoles.filter((hole) => overlaps(hole, range))) {
      if (hole.from > from) left.push({ from, to: hole.from });
      from = hole.to;
    }
    return from < range.to ? [...left, { from, to: range.to }] : left;
  });
}
