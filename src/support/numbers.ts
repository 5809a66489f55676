export function sum<T>(items: Iterable<T>, amount: (item: T) => number): number {
  let total = 0;
  for (const item of items) total += amount(item);
  return total;
}

export function clamp(value: number, least: number, most: number): number {
  return Math.min(most, Math.max(least, value));
}

/** 0 up to `from`, 1 from `to` on, and a straight line between. */
export function ramp(value: number, from: number, to: number): number {
  return clamp((value - from) / (to - from), 0, 1);
}

const GROUPED = new Intl.NumberFormat('en-US');

/** 12,345: the same on every machine, since it can end up in a prompt. */
export function grouped(value: number): string {
  return GROUPED.format(value);
}

export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${grouped(Math.round(count))} ${count === 1 ? noun : plural}`;
}

/** The pause after so many failures in a row: it doubles with each, up to `longestMs`. */
export function backoffMs(failures: number, firstMs: number, longestMs: number): number {
  return Math.min(firstMs * 2 ** (failures - 1), longestMs);
}

/** Undefined if none is known. */
export function smallest(values: readonly (number | undefined)[]): number | undefined {
  const known = values.filter((value) => value !== undefined);
  return known.length > 0 ? Math.min(...known) : undefined;
}

/** The largest number up to `most` that `fits`, given that all below it do. 0 if none does. */
export function mostThatFits(most: number, fits: (tried: number) => boolean): number {
  let [low, high] = [0, most];
  while (low < high) {
    const middle = Math.min(2 * low + 1, (low + high + 1) >> 1);
    if (fits(middle)) low = middle;
    else high = middle - 1;
  }
  return low;
}
