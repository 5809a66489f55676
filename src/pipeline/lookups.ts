/** What the model looks up stays in the prompt for the rest of its turn, though the client never sees it. */

import type { Budget } from '../compaction/budget.js';
import type { Plan } from '../compaction/plan.js';
import { cutMiddle, levelFor } from '../compaction/shorten.js';
import type { Wording } from '../config/wording.js';
import { fingerprint, goesOnFrom } from '../messages/fingerprint.js';
import { callAnswered, type Message } from '../messages/message.js';
import { type PromptMessage, withQuoted } from '../messages/prompt-message.js';
import type { Quoted } from '../messages/quoted.js';
import { filesWrittenBy, quotableText } from '../selection/pieces.js';
import { headingOf } from '../selection/render.js';
import type { Additions, Lookup } from '../session/usage.js';
import { sum } from '../support/numbers.js';
import type { RequestContext } from './context.js';
import type { OwnMessage } from './own-tools.js';

/** The prompt after which the model made its calls. */
interface Sent {
  readonly transcript: readonly Message[];
  readonly plan: Plan;
  readonly additions: Additions;
  readonly wording: Wording;
}

/** Less of a result than this is not worth its call. */
const LEAST_TOKENS = 96;
/** This much of a piece tells that it is in a text, and is not there by chance. */
const END_CHARACTERS = 40;

/** The room for all of a turn's look-ups, which the rounds that follow must do without. */
export function lookupRoom({ recall, softLimit }: Budget, fixed: number): number {
  return Math.floor(Math.max(recall, (softLimit - fixed) / 3));
}

const messagesOf = ({ request }: RequestContext, { messages }: Lookup): Message[] =>
  messages.map(request.format.readMessage);

export const costOfLookups = (lookups: readonly Lookup[]): number => sum(lookups, ({ tokens }) => tokens);

/** Whether the agent has since written to a file that the look-up quotes. */
function isOutdated({ length, quoted }: Lookup, transcript: readonly Message[]): boolean {
  const written = transcript.slice(length).flatMap(filesWrittenBy);
  // An earlier release did not record what it quotes.
  if (!quoted) return written.length > 0;
  const results = quoted.filter(({ message }) => transcript[message]?.role === 'tool');
  const headings = results.map(({ message }) => headingOf({ transcript }, message));
  return written.some((file) => headings.some((heading) => heading.includes(file)));
}

/** Those that the request goes on from, and that still hold. */
export function lookupsFor(
  { request }: RequestContext,
  transcript: readonly Message[],
  all: readonly Lookup[] = [],
): Lookup[] {
  return all.filter(
    (lookup) =>
      lookup.format === request.format.id &&
      transcript[lookup.length]?.role === 'assistant' &&
      goesOnFrom(transcript, lookup) &&
      !isOutdated(lookup, transcript),
  );
}

/** Each stands where it was made, so that the prompt's start stays still, or else before the oldest round in view. */
export function withLookups(
  context: RequestContext,
  prompt: readonly PromptMessage[],
  lookups: readonly Lookup[],
): PromptMessage[] {
  if (lookups.length === 0) return [...prompt];
  let waiting = lookups;
  return prompt.flatMap((shown) => {
    const due = waiting.filter(({ length }) => shown.role === 'assistant' && length <= (shown.index ?? -1));
    waiting = waiting.slice(due.length);
    const messages = due.flatMap((lookup) => messagesOf(context, lookup));
    const quoted = due.flatMap((lookup) => lookup.quoted ?? []);
    return [
      ...messages.map((message) => ({ role: message.role, message, tokens: context.counter.message(message) })),
      withQuoted(shown, 'lookedUp', quoted),
    ];
  });
}

function withResultsCut(
  context: RequestContext,
  round: readonly Message[],
  tokens: number,
  wording: Wording,
): Message[] {
  const { counter, request } = context;
  return round.map((message, at) => {
    const call = message.role === 'tool' && callAnswered(round, at);
    const text = call ? cutMiddle(message.text, tokens, 'this result', { counter, wording }) : message.text;
    return call && text !== message.text ? request.format.readMessage(request.format.writeResult(call, text)) : message;
  });
}

/** What is left of `quoted` once results have lost their middles. A piece that the cut runs through keeps one end. */
function leftOf(quoted: readonly Quoted[], results: readonly Message[], transcript: readonly Message[]): Quoted[] {
  const isLeft = (text: string): boolean => results.some((result) => result.text.includes(text.trim()));
  return quoted.flatMap((piece) => {
    const text = quotableText(transcript[piece.message]).slice(piece.from, piece.to);
    if (isLeft(text)) return piece;
    return [text.slice(0, END_CHARACTERS), text.slice(-END_CHARACTERS)].some(isLeft)
      ? { ...piece, to: piece.from }
      : [];
  });
}

/** The turn's look-ups with those among `ownMessages`. If they are too large, results are cut, and then the oldest go. */
export function keptLookups(context: RequestContext, prepared: Sent, ownMessages: readonly OwnMessage[]): Lookup[] {
  const { counter, request } = context;
  const { transcript, plan, additions, wording } = prepared;
  const [earlier = [], length] = [additions.lookups, transcript.length];
  const starts = [...ownMessages.keys()].filter((at) => ownMessages[at]?.role === 'assistant');
  const made = starts
    .map((from, place) => ownMessages.slice(from, starts[place + 1]))
    .map((messages) => ({ messages, quoted: messages.flatMap(({ quoted = [] }) => quoted) }))
    // A note such as "No room to show more" would not hold for later rounds.
    .filter(({ quoted }) => quoted.length > 0);
  if (made.length === 0) return earlier;

  const now = { length, fingerprint: fingerprint(transcript, { from: 0, to: length }), format: request.format.id };
  const rounds = [
    ...earlier.map((lookup) => ({ place: lookup, messages: messagesOf(context, lookup) })),
    ...made.map(({ messages, quoted }) => ({ place: { ...now, quoted }, messages })),
  ];
  const levelOf = (): number => {
    const messages = rounds.flatMap(({ messages }) => messages);
    const sizes = messages.flatMap(({ role, text }) => (role === 'tool' ? counter.text(text) : []));
    const frames = sum(messages, (message) => counter.message(message)) - sum(sizes, Number);
    return levelFor(sizes, lookupRoom(plan.budget, plan.fixed) - frames);
  };
  while (rounds.length > 1 && levelOf() < LEAST_TOKENS) rounds.shift();
  const level = Math.max(LEAST_TOKENS, levelOf());
  return rounds.map(({ place, messages }) => {
    const kept = Number.isFinite(level) ? withResultsCut(context, messages, level, wording) : messages;
    const isCut = kept.some((message, at) => message !== messages[at]);
    return {
      ...place,
      quoted: isCut && place.quoted ? leftOf(place.quoted, kept, transcript) : place.quoted,
      messages: kept.map(({ json }) => json),
      tokens: sum(kept, (message) => counter.message(message)),
    };
  });
}
