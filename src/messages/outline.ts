import { derived } from '../support/derived.js';
import type { Message } from './message.js';
import type { Range } from './range.js';

/** Where a transcript may be cut without parting a call from its results. */
export interface Outline {
  /** The index of each user message that opens a turn. */
  readonly turns: readonly number[];
  /** The index of each assistant message. */
  readonly rounds: readonly number[];
  /** Both, in order. */
  readonly cuts: readonly number[];
}

/** How clients label a tool's image: "Attached image(s) from tool result:". Other words are the user's own. */
const isCaption = (text: string): boolean => text.length <= 80 && /\btool\b/i.test(text);

function opensTurn(transcript: readonly Message[], index: number, { text, media }: Message): boolean {
  if (transcript[index + 1]?.role === 'tool') return false;
  const carriesResult = text === '' || (media.length > 0 && isCaption(text));
  return !(carriesResult && transcript[index - 1]?.role === 'tool');
}

export const outlineOf = derived<Message, Outline>({ turns: [], rounds: [], cuts: [] }, (earlier, transcript, from) => {
  // Whether a message opens a turn depends on the next one, so the last that was known is read again.
  const start = Math.max(0, from - 1);
  const settled = (indexes: readonly number[]): number[] => indexes.slice(0, countUpTo(indexes, start - 1));
  const [turns, rounds, cuts] = [settled(earlier.turns), settled(earlier.rounds), settled(earlier.cuts)];
  transcript.slice(start).forEach((message, offset) => {
    const index = start + offset;
    if (message.role === 'assistant') rounds.push(index);
    else if (message.role === 'user' && opensTurn(transcript, index, message)) turns.push(index);
    else return;
    cuts.push(index);
  });
  return { turns, rounds, cuts };
});

/** The last of the sorted `indexes` that is at most `index`. */
export function atOrBefore(indexes: readonly number[], index: number): number | undefined {
  return indexes[countUpTo(indexes, index) - 1];
}

/** The first of the sorted `indexes` that is at least `index`. */
export function atOrAfter(indexes: readonly number[], index: number): number | undefined {
  return indexes[countUpTo(indexes, index - 1)];
}

function countUpTo(indexes: readonly number[], index: number): number {
  let low = 0;
  let high = indexes.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((indexes[middle] ?? index) <= index) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Widens a range to the nearest of `cuts`, or to the ends of a transcript of `length` messages. */
export function widen({ from, to }: Range, cuts: readonly number[], length: number): Range {
  return { from: atOrBefore(cuts, from) ?? 0, to: atOrAfter(cuts, to) ?? length };
}
