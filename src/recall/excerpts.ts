import { type Message, spokenText } from '../messages/message.js';
import type { Range } from '../messages/range.js';
import { attributed } from '../messages/speaker.js';

/** A range of characters in the spoken text of the transcript's message at `message`. */
export interface Excerpt extends Range {
  readonly message: number;
}

const spoken = new WeakMap<Message, string>();

/** Kept, because a long call has thousands of passages and each would join its text again. */
export function wholeText(transcript: readonly Message[], index: number): string {
  const message = transcript[index];
  if (!message) return '';
  const text = spoken.get(message) ?? spokenText(message);
  spoken.set(message, text);
  return text;
}

export function textOf(transcript: readonly Message[], { message, from, to }: Excerpt): string {
  return wholeText(transcript, message).slice(from, to);
}

/** The excerpt with its number and speaker, and an ellipsis where its message has more. */
export function quote(transcript: readonly Message[], excerpt: Excerpt): string {
  const { message, from, to } = excerpt;
  const before = from > 0 ? '…' : '';
  const after = to < wholeText(transcript, message).length ? '…' : '';
  const words = attributed(transcript[message], `${before}${textOf(transcript, excerpt)}${after}`);
  return `#${message + 1} ${transcript[message]?.role}: ${words}`;
}

/** The same text in the order of the transcript, with excerpts that touch made one. */
export function inOrder(excerpts: readonly Excerpt[]): Excerpt[] {
  const joined: Excerpt[] = [];
  for (const excerpt of excerpts.toSorted((a, b) => a.message - b.message || a.from - b.from)) {
    const last = joined.at(-1);
    if (last?.message === excerpt.message && last.to === excerpt.from)
      joined.splice(-1, 1, { ...last, to: excerpt.to });
    else joined.push(excerpt);
  }
  return joined;
}
