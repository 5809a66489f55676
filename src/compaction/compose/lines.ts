import type { Wording } from '../../config/wording.js';
import { label, type Range, subtract } from '../../messages/range.js';
import { clamp, sum } from '../../support/numbers.js';
import type { Digest } from '../digest/index.js';
import type { Line } from '../digest/lines.js';
import type { Room } from './room.js';

/** What a line for several turns is given, and the least with which it still says something. */
const SAMPLE_TOKENS = { usual: 56, least: 28 } as const;
/** The least and the most of the room that is set aside for the ranges without a story. */
const RESERVED = { least: 0.15, most: 0.4 } as const;
/** Where not every turn gets a line, the older ones get this share of the lines' room. */
const OLDER_SHARE = 1 / 3;
/** The turns that are read to choose a sample, since a range may hold thousands. */
const CANDIDATES = 9;

type LinesOf = (ranges: readonly Range[]) => ReturnType<Digest['lines']>;

const lengthOf = (ranges: readonly Range[]): number => sum(ranges, ({ from, to }) => to - from);
const wordsIn = (text: string): Set<string> => new Set(text.toLowerCase().match(/\p{Script=Han}|\p{L}{3,}/gu));

/** `count` parts of about the same length. */
function divided({ from, to }: Range, count: number): Range[] {
  const parts = Math.min(count, to - from);
  const edge = (part: number): number => from + Math.round(((to - from) * part) / parts);
  return Array.from({ length: parts }, (_, part) => ({ from: edge(part), to: edge(part + 1) }));
}

/** Of some lines from all over the range, the one with the most words that the others lack. */
function sampleOf(range: Range, linesOf: LinesOf): Line | undefined {
  const lines = divided(range, CANDIDATES).flatMap(({ to }) => {
    const [newest] = linesOf([{ from: range.from, to }]);
    return newest ?? [];
  });
  const words = [...new Set(lines.map(({ text }) => text))].map(wordsIn);
  const isRare = (word: string): boolean => words.filter((others) => others.has(word)).length === 1;
  const scores = lines.map(({ text }) => [...wordsIn(text)].filter(isRare).length);
  return lines[scores.indexOf(Math.max(...scores))];
}

/** One line for each part of `ranges`, in as many parts as the room allows. */
function takeSamples(room: Room, ranges: readonly Range[], linesOf: LinesOf, wording: Wording): Line[] {
  const extra = Math.max(0, room.left / SAMPLE_TOKENS.usual - ranges.length);
  const parts = ranges.flatMap((range) =>
    divided(range, 1 + Math.floor((extra * lengthOf([range])) / lengthOf(ranges))),
  );
  return parts.toReversed().flatMap((part, position) => {
    const sample = sampleOf(part, linesOf);
    if (!sample) return [];
    const isWhole = sample.at === part.from && sample.to === part.to;
    const whole = isWhole ? sample.text : `${label(part)} ${wording.sample} ${sample.text}`;
    const price = Math.max(SAMPLE_TOKENS.least, room.left / (parts.length - position));
    const text = room.shorten(whole, price - 3);
    return room.take(`${text}\n`) ? [{ text, at: part.from, to: part.to }] : [];
  });
}

/** The room to hold back from the other parts for `count` ranges without a story: a line each, in whole lines. */
export function leastForLines(room: Room, count: number): number {
  return SAMPLE_TOKENS.least * Math.min(count, Math.floor((RESERVED.most * room.left) / SAMPLE_TOKENS.least));
}

/** The room that chapters' facts and stories must leave to the ranges `untold`, which is more the longer those are. */
export function shareForLines(room: Room, untold: readonly Range[], folds: readonly Range[]): number {
  const share = clamp(lengthOf(untold) / lengthOf(folds), RESERVED.least, RESERVED.most);
  return untold.length === 0 ? 0 : Math.min(share * room.left, lengthOf(untold) * SAMPLE_TOKENS.least);
}

/** Lines that leave no part of `ranges` out: one for each of the newest turns, and one for several of the older. */
export function takeLines(room: Room, ranges: readonly Range[], linesOf: LinesOf, wording: Wording): Line[] {
  const fitting: Line[] = [];
  let price = 0;
  for (const line of linesOf(ranges)) {
    price += room.price(`${line.text}\n`);
    if (price > room.left) break;
    fitting.push(line);
  }
  if (price <= room.left) return fitting.filter(({ text }) => room.take(`${text}\n`));

  const forOlder = OLDER_SHARE * room.left;
  const newest: Line[] = [];
  let older = ranges;
  for (const line of fitting) {
    const rest = subtract(ranges, [{ from: line.at, to: Number.POSITIVE_INFINITY }]);
    if (!room.take(`${line.text}\n`, Math.max(forOlder, rest.length * SAMPLE_TOKENS.least))) break;
    newest.push(line);
    older = rest;
  }
  return [...newest, ...takeSamples(room, older, linesOf, wording)];
}
