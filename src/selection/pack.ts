import { type Range, single } from '../messages/range.js';

/** What competes for some room. Items go by their number. */
export interface Items {
  /** An item of no worth is taken only to make its source whole. */
  readonly worth: ArrayLike<number>;
  /** About its tokens, which is enough to rank it. */
  size(item: number): number;
  cost(item: number): number;
  /** The items of the message or page that it is from, and what it costs to say which that is. */
  source(item: number): Range;
  sourceCost(item: number): number;
}

export interface Room {
  readonly tokens: number;
  /** The least worth for each token. Without it, the room is filled. */
  readonly price?: number;
}

export interface Packed {
  /** In the order of choosing, so the last is missed the least. */
  readonly chosen: number[];
  readonly tokens: number;
  readonly worth: number;
  /** The worth of what would have paid its price, and found no room. */
  readonly missed: number;
}

/** A source of which this share is chosen comes whole, since its gaps would save little and cost its sense. */
const MOSTLY = 0.6;
/** After so many items that did not fit, the room counts as spent. */
const MOST_MISFITS = 12;

/** Items that are each a source of their own. */
export function wholeItems(all: readonly { worth: number; size: number; cost: number }[]): Items {
  return {
    worth: all.map(({ worth }) => worth),
    size: (item) => all[item]?.size ?? 0,
    cost: (item) => all[item]?.cost ?? 0,
    source: single,
    sourceCost: () => 0,
  };
}

/** The items of some worth, those with the most for each token first. */
export function ranked({ worth, size }: Pick<Items, 'worth' | 'size'>, price = 0): number[] {
  const rates = new Float32Array(worth.length);
  const paying: number[] = [];
  for (let item = 0; item < worth.length; item++) {
    rates[item] = worth[item] ? (worth[item] ?? 0) / size(item) : 0;
    if ((rates[item] ?? 0) > price) paying.push(item);
  }
  return paying.sort((a, b) => (rates[b] ?? 0) - (rates[a] ?? 0) || b - a);
}

/** Spends the room on the items that are worth the most for each token. */
export function pack(items: Items, { tokens, price = 0 }: Room): Packed {
  const chosen = new Set<number>();
  /** By each source's first item: its size, and how much of that is chosen. */
  const sources = new Map<number, { whole: number; taken: number }>();
  let [spent, worth, missed, misfits] = [0, 0, 0, 0];

  function take(more: readonly number[], extra: number): boolean {
    let cost = extra;
    for (const item of more) if (spent + cost <= tokens) cost += items.cost(item);
    if (spent + cost > tokens) return false;
    spent += cost;
    for (const item of more) {
      chosen.add(item);
      worth += items.worth[item] ?? 0;
    }
    return true;
  }

  for (const item of ranked(items, price)) {
    if (chosen.has(item)) continue;
    const { from, to } = misfits < MOST_MISFITS ? items.source(item) : { from: 0, to: 0 };
    const known = sources.get(from);
    if (from === to || !take([item], known ? 0 : items.sourceCost(item))) {
      missed += items.worth[item] ?? 0;
      misfits++;
      continue;
    }
    const all = (): number[] => Array.from({ length: to - from }, (_, offset) => from + offset);
    const source = known ?? { whole: all().reduce((total, one) => total + items.size(one), 0), taken: 0 };
    source.taken += items.size(item);
    sources.set(from, source);
    if (source.taken >= MOSTLY * source.whole)
      take(
        all().filter((one) => !chosen.has(one)),
        0,
      );
  }
  return { chosen: [...chosen], tokens: spent, worth, missed };
}

/** What `write` makes of as many of `chosen` as `fits` allows. Texts can cost more together than apart. */
export function written<T>(chosen: readonly number[], write: (kept: number[]) => T, fits: (text: T) => boolean): T {
  for (let count = chosen.length; ; count -= 1 + (count >> 6)) {
    const text = write(chosen.slice(0, count));
    if (count === 0 || fits(text)) return text;
  }
}
