/**
 * Some agents have the model write its calls as markup, and return each result as a user message. Such a pair is read
 * here as a call and a tool result, and is written back as it came, so nothing in between needs to know. Markup alone
 * proves nothing, since a person may have asked for it: the next message must open with the heading of its result.
 */

import { derived } from '../support/derived.js';
import { parseJson } from '../support/json.js';
import type { Conversation } from './conversation.js';
import { argumentsOf, type MarkupCall, markupCallIn, withValues } from './markup.js';
import type { Message, Transcript } from './message.js';
import type { PromptMessage, Shortened } from './prompt-message.js';
import { headingOf, lastTagOf, typedIn, withoutLast } from './text-results.js';

/** `<tool_call>`, or `<function_calls>`. One that holds its name, as `<function=bash>` does, is a call too. */
const CALL_TAG = /_calls?$/;

/** Where the result does not name its call, the call must say that it is one, and end the reply. */
function callIn(text: string, name: string | undefined): MarkupCall | undefined {
  if (name !== undefined) return markupCallIn(text, (found) => found === name);
  const call = markupCallIn(text, (found, tag) => found !== tag) ?? markupCallIn(text, (tag) => CALL_TAG.test(tag));
  return call && /^\s*(?:<\/\w+>\s*)?$/.test(text.slice(call.to)) ? call : undefined;
}

/** Much is kept for each message, so one that is read in the same way again must be the same object. */
const readings = new WeakMap<Message, Map<string, Message | undefined>>();
const markups = new WeakMap<Message, MarkupCall>();

function readOnce(message: Message, how: string, read: () => Message | undefined): Message | undefined {
  const known = readings.get(message) ?? new Map<string, Message | undefined>();
  if (!known.has(how)) readings.set(message, known.set(how, read()));
  return known.get(how);
}

function asCall(original: Message, name: string | undefined): Message | undefined {
  const markup = callIn(original.text, name);
  if (!markup) return undefined;
  const text = (original.text.slice(0, markup.from) + original.text.slice(markup.to)).trim();
  const calls = [{ id: '', name: markup.name, arguments: argumentsOf(original.text, markup) }];
  const message = { ...original, original, text, calls };
  markups.set(message, markup);
  return message;
}

/** Undefined where it only passes on what the user has typed, which opens a turn like any of their messages. */
function asResult(original: Message, appended: string): Message | undefined {
  const text = withoutLast(original.text, appended);
  const heading = headingOf(text);
  const typed = heading && typedIn(text, heading);
  if (typed?.isAll) return undefined;
  return {
    ...original,
    original,
    role: 'tool',
    text,
    typed: typed?.words,
    aside: original.aside + (typed?.words ?? ''),
  };
}

function roundOf(reply: Message | undefined, next: Message, appended: string): [Message, Message] | undefined {
  const heading = reply?.role === 'assistant' && reply.calls.length === 0 ? headingOf(next.text) : undefined;
  const call = reply && heading && readOnce(reply, heading.name ?? '', () => asCall(reply, heading.name));
  const result = call && readOnce(next, appended, () => asResult(next, appended));
  return call && result && [call, result];
}

interface Reading {
  /** Undefined while no message is read otherwise than it came. */
  readonly transcript: Transcript | undefined;
  /** The tag that ends the user's last message. Where it ends a result too, the client appends it to every message. */
  readonly appended: string;
}

const readingOf = derived<Message, Reading>({ transcript: undefined, appended: '' }, (earlier, all, from) => {
  let transcript = earlier.transcript && [...earlier.transcript, ...all.slice(from)];
  let { appended } = earlier;
  for (let at = from; at < all.length; at++) {
    const message = all[at] as Message;
    if (message.role !== 'user') continue;
    const round = roundOf(all[at - 1], message, appended);
    if (round) {
      transcript ??= [...all];
      transcript.splice(at - 1, 2, ...round);
    } else appended = lastTagOf(message.text);
  }
  return { transcript, appended };
});

/** The transcript with the calls and results that its text holds. The same list if it has none. */
export const withTextCalls = (transcript: Transcript): Transcript => readingOf(transcript).transcript ?? transcript;

export function withCallsRead(conversation: Conversation): Conversation {
  const transcript = withTextCalls(conversation.transcript);
  return transcript === conversation.transcript ? conversation : { ...conversation, transcript };
}

export const hasTextCalls = (transcript: Transcript): boolean => transcript.some((message) => markups.has(message));

/** Whether a reply waits for a result. An agent ends its turn with markup too, so only a tool that has given one counts. */
export function awaitsResult(transcript: Transcript, reply: Message): boolean {
  if (reply.calls.length > 0) return true;
  const tools = new Set(transcript.flatMap(({ original, calls }) => (original ? calls.map(({ name }) => name) : [])));
  return tools.size > 0 && markupCallIn(reply.text, (name) => tools.has(name)) !== undefined;
}

function textFor(message: Message, original: Message, shortened: Shortened): string {
  const [markup, { text, keepsReasoning }, { typed }] = [markups.get(message), shortened, message];
  if (!markup) return typed && keepsReasoning && !text.includes(typed) ? `${typed}\n\n${text}` : text;
  const call = withValues(original.text, markup, Object(parseJson(shortened.arguments[0] ?? '')));
  if (text !== message.text) return `${text}\n\n${call}`.trimStart();
  return original.text.slice(0, markup.from) + call + original.text.slice(markup.to);
}

/** A message of a prompt in the role in which it came, with its call back in its text. */
export function asItCame(sent: PromptMessage): PromptMessage {
  const { message, shortened } = sent;
  if (!message?.original) return sent;
  const { original } = message;
  return {
    ...sent,
    role: original.role,
    message: original,
    ...(shortened && { shortened: { ...shortened, text: textFor(message, original, shortened), arguments: [] } }),
  };
}
