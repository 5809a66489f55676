/**
 * A client compacts a chat itself in two steps: it asks the model for a recap, and then sends that in place of the
 * history. The first step is an ordinary user message, known only by its words, so nothing may be lost by a wrong guess.
 */

import { derived } from '../support/derived.js';
import { sum } from '../support/numbers.js';
import type { Conversation } from './conversation.js';
import { type Message, remindersIn, type Transcript } from './message.js';

/** A client says what it wants near the start of its request. */
const OPENING_CHARACTERS = 2000;
const SUMMARY = /\bsummar[iy]/i;
const OF_THE_CHAT = /\b(?:conversation|chat|session|hand-?off)\b/i;
/** Clients rewrite short lines, such as tags and headings. */
const SHORTEST_LINE = 20;
/** Clients drop the reasoning that opens a recap, so only its end is looked for. It must be more than a stock phrase. */
const END = { share: 1 / 4, leastCharacters: 200, repeated: 0.9 } as const;

export function asksForRecap(message: Message | undefined): boolean {
  const opening = message?.role === 'user' ? message.text.slice(0, OPENING_CHARACTERS) : '';
  return SUMMARY.test(opening) && OF_THE_CHAT.test(opening);
}

/** The index of each reply to such a request. */
const recapsIn = derived<Message, readonly number[]>([], (earlier, all, from) => [
  ...earlier,
  ...all
    .slice(from)
    .flatMap(({ role, calls }, n) =>
      role === 'assistant' && calls.length === 0 && asksForRecap(all[from + n - 1]) ? from + n : [],
    ),
]);

const linesOf = ({ text }: Message): string[] =>
  text.split('\n').flatMap((line) => (line.trim().length >= SHORTEST_LINE ? line.trim() : []));
const lengthOf = (lines: readonly string[]): number => sum(lines, ({ length }) => length);
const repeats = (text: string, lines: readonly string[]): boolean =>
  lengthOf(lines.filter((line) => text.includes(line))) >= END.repeated * lengthOf(lines);

/** None if the recap is too short to prove anything. */
function endOf(recap: Message): string[] {
  const lines = linesOf(recap);
  let left = Math.max(END.leastCharacters, END.share * lengthOf(lines));
  for (let from = lines.length - 1; from >= 0; from--) {
    left -= lines[from]?.length ?? 0;
    if (left <= 0) return lines.slice(from);
  }
  return [];
}

/** Whether `text` holds enough that was first said at `at`. Any chat may have a notice that ends each reply, or a pasted text. */
function holdsNewsOf(text: string, stored: Transcript, at: number): boolean {
  const earlier = stored.slice(0, at);
  let left: number = END.leastCharacters;
  for (const line of new Set(linesOf(stored[at] as Message).reverse())) {
    if (text.includes(line) && !earlier.some((message) => message.text.includes(line))) left -= line.length;
    if (left <= 0) return true;
  }
  return false;
}

/** How many of the stored messages the client has replaced: all up to a recap with which `sent` opens. Else 0. */
export function replacedCount(stored: Transcript, sent: Transcript): number {
  // A chat's first reply has nothing to recap.
  const recaps = recapsIn(stored).filter((at) => at > 1);
  if (recaps.length === 0 || sent[0]?.role !== 'user') return 0;
  const firstReply = sent.findIndex(({ role }) => role === 'assistant');
  const opening = sent
    .slice(0, firstReply + 1 || undefined)
    .map(({ text }) => text)
    .join('\n');
  const found = recaps.findLast((at) => {
    const [request, end] = [stored[at - 1] as Message, endOf(stored[at] as Message)];
    // What quotes the request too is the chat itself, or a side request about it, such as one for a title.
    const isOpening = end.length > 0 && repeats(opening, end) && !opening.includes(request.text.trim());
    return isOpening && holdsNewsOf(opening, stored, at);
  });
  return found === undefined ? 0 : found + 1;
}

/** Much is kept for each message, so a copy must be the same object at every request. */
const [retired, reopened] = [new WeakMap<Message, Message>(), new WeakMap<Message, Message>()];

function withoutOrders(message: Message, isRequest: boolean, lead: string): Message {
  if (!isRequest && lead === '' && message.reminders === '' && !message.beside) return message;
  const [known, text] = [retired.get(message), isRequest ? '' : message.text];
  if (known?.lead === lead && known.text === text) return known;
  const copy = { ...message, ...(isRequest && { original: message }), text, lead, reminders: '', beside: undefined };
  retired.set(message, copy);
  return copy;
}

/** The reminders that open the new history are the instructions now, so a fold need not keep them a second time. */
function withLeadMoved(message: Message): Message {
  if (message.lead === '') return message;
  const others = remindersIn(message).filter((text) => !message.lead.includes(text));
  const copy = reopened.get(message) ?? { ...message, original: message, reminders: others.join('\n') };
  reopened.set(message, copy);
  return copy;
}

/**
 * The conversation without the client's orders in its first `count` messages, which a recap has replaced. Their
 * reminders are out of date, and a request for a recap, which forbids all tools, must not be quoted as the user's rule.
 */
export function withReplacedPast(conversation: Conversation, count: number): Conversation {
  const { transcript } = conversation;
  const first = transcript[count];
  if (count === 0 || !first) return conversation;
  const opener = transcript.findIndex(({ role }) => role === 'user');
  const requestLine = linesOf(transcript[count - 2] as Message)[0] ?? '';
  const past = transcript.slice(0, count).map((message, at) => {
    const isRequest = at === count - 2 || (asksForRecap(message) && linesOf(message)[0] === requestLine);
    return withoutOrders(message, isRequest, at === opener ? first.lead : '');
  });
  return { ...conversation, transcript: [...past, withLeadMoved(first), ...transcript.slice(count + 1)] };
}
