import type { Message } from '../messages/message.js';
import type { Counter } from '../tokens/counter.js';
import { head } from '../tokens/cut.js';
import { type Excerpt, quote, textOf } from './excerpts.js';

export interface Layout {
  readonly transcript: readonly Message[];
  readonly tokens: number;
  readonly counter: Counter;
  /** Puts around a page's quotes whatever goes with them. */
  readonly frame: (body: string, more: boolean) => string;
}

export interface Page {
  readonly text: string;
  /** What is left for the next pages. */
  readonly rest: readonly Excerpt[];
}

function fill(excerpts: readonly Excerpt[], room: number, { transcript, counter, frame }: Layout): Page | undefined {
  const quotes: string[] = [];
  let left = room;
  for (const excerpt of excerpts) {
    const whole = quote(transcript, excerpt);
    if (head(whole, left, counter) !== whole) break;
    quotes.push(whole);
    left -= counter.text(`${whole}\n`);
  }
  const [first] = excerpts;
  if (quotes.length > 0 || !first) {
    return { text: frame(quotes.join('\n'), quotes.length < excerpts.length), rest: excerpts.slice(quotes.length) };
  }
  // Only what is too large for a page of its own is split, between words where it has any.
  const label = counter.text(quote(transcript, { ...first, to: first.from }));
  const fitting = head(textOf(transcript, first), room - label, counter);
  if (fitting === '') return undefined;
  const wordEnd = Math.max(fitting.lastIndexOf(' '), fitting.lastIndexOf('\n')) + 1;
  const split = first.from + (wordEnd > fitting.length / 2 ? wordEnd : fitting.length);
  const rest = split < first.to ? excerpts.with(0, { ...first, from: split }) : excerpts.slice(1);
  return { text: frame(quote(transcript, { ...first, to: split }), rest.length > 0), rest };
}

/** As much of the start of `excerpts` as fits; undefined if not one character does. */
export function firstPage(excerpts: readonly Excerpt[], layout: Layout): Page | undefined {
  const { tokens, counter, frame } = layout;
  // Texts can cost more together than apart, so the whole is counted again.
  for (let room = tokens - counter.text(frame('', true)); room > 0; ) {
    const page = fill(excerpts, room, layout);
    const excess = page ? counter.text(page.text) - tokens : 0;
    if (excess <= 0) return page;
    room -= excess;
  }
  return undefined;
}
