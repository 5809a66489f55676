import type { Profile } from '../config/profile.js';
import type { Conversation, Note } from '../messages/conversation.js';
import { callAnswered, type Message } from '../messages/message.js';
import type { Outline } from '../messages/outline.js';
import { type PromptMessage, type Shortened, withQuoted } from '../messages/prompt-message.js';
import type { Quoting } from '../messages/quoted.js';
import { includes } from '../messages/range.js';
import { sum } from '../support/numbers.js';
import { type Counter, OVERHEAD } from '../tokens/counter.js';
import type { Fold, Layout } from './checkpoint.js';
import { hostOf, keptRanges } from './kept.js';
import { addedToResult } from './repeats.js';
import { type Rescued, rescue } from './rescue.js';
import { cutToSize, resultAs, shortenedTokens, stubOf, type Writer } from './shorten.js';

/** All that a layout is rendered from. */
export interface RenderInput extends Writer, Conversation {
  readonly outline: Outline;
  readonly profile: Profile;
  /** Text for the end of the instructions. */
  readonly rules: string;
}

type Side = 'before' | 'after';

export function withText(
  sent: PromptMessage,
  side: Side,
  text: string,
  counter: Counter,
  tokens?: number,
): PromptMessage {
  if (text === '') return sent;
  const cost = (tokens ?? counter.recurring(text)) + OVERHEAD.joint;
  return { ...sent, [side]: [...(sent[side] ?? []), text], tokens: sent.tokens + cost };
}

function whole(message: Message, counter: Counter): PromptMessage {
  return { role: message.role, message, tokens: counter.message(message) };
}

export function showInstructions({ instructions, rules, counter }: RenderInput): PromptMessage[] {
  const sent = instructions.map((message) => whole(message, counter));
  if (rules === '') return sent;
  const last = sent.findLastIndex(({ role }) => role === 'system');
  const host = withText(sent[last] ?? { role: 'system', tokens: OVERHEAD.message }, 'after', rules, counter);
  return last < 0 ? [...sent, host] : sent.with(last, host);
}

/** The same few messages are shortened in the same way on every request until the next fold. */
const lastShortened = new WeakMap<Message, { recipe: string; counter: Counter; sent: PromptMessage }>();

function shortenOnce(
  message: Message,
  index: number,
  how: string,
  counter: Counter,
  make: () => Shortened,
): PromptMessage {
  const recipe = `${index} ${how}`;
  const known = lastShortened.get(message);
  if (known?.recipe === recipe && known.counter === counter) return known.sent;
  const shortened = make();
  const sent = { role: message.role, message, index, shortened, tokens: shortenedTokens(message, shortened, counter) };
  lastShortened.set(message, { recipe, counter, sent });
  return sent;
}

export function isLargeResult({ transcript, profile }: RenderInput, index: number): boolean {
  const message = transcript[index];
  return message?.role === 'tool' && message.text.length >= profile.toolResults.stubCharacters;
}

const isKeptWhole = ({ pins, holds }: Layout, index: number): boolean => pins.includes(index) || includes(holds, index);

export function isStubbed(input: RenderInput, layout: Layout, index: number): boolean {
  return index < layout.stubbedBefore && isLargeResult(input, index) && !isKeptWhole(layout, index);
}

/** The stub or the excerpt that stands for a result. Undefined if it stays whole. */
function showStub(input: RenderInput, layout: Layout, message: Message, index: number): PromptMessage | undefined {
  const { transcript, counter, wording } = input;
  if (!isStubbed(input, layout, index)) return undefined;
  const excerpt = layout.excerpts?.find((kept) => kept.index === index);
  const { text } = excerpt ?? {};
  if (excerpt) return text === undefined ? text : shortenOnce(message, index, text, counter, () => resultAs(text));
  // Equal results may answer different calls, and the stub names the call.
  const how = `${wording.stub} ${callAnswered(transcript, index)?.name}`;
  return shortenOnce(message, index, how, counter, () => stubOf(transcript, index, input));
}

function withAdded(sent: PromptMessage, added: Quoting | undefined, counter: Counter): PromptMessage {
  if (!added || !sent.message) return sent;
  const { shortened = { ...resultAs(sent.message.text), keepsMedia: true } } = sent;
  const tokens = sent.tokens + counter.recurring(added.text) + OVERHEAD.joint;
  const text = `${shortened.text}\n\n${added.text}`;
  return withQuoted({ ...sent, shortened: { ...shortened, text }, tokens }, 'repeated', added.quoted);
}

/** A reminder is no part of what its message says, so it quotes an empty range of that. */
function withReminder(sent: PromptMessage, side: Side, text: string, message: number, counter: Counter): PromptMessage {
  return text === ''
    ? sent
    : withQuoted(withText(sent, side, text, counter), 'repeated', [{ message, from: 0, to: 0 }]);
}

function showMessage(input: RenderInput, layout: Layout, message: Message, index: number, cut?: number): PromptMessage {
  const { counter, wording, profile } = input;
  const tokens = counter.message(message);
  const stub = showStub(input, layout, message, index);
  if (stub && stub.tokens < tokens) return stub;
  const isCapped = message.role === 'tool' && !isKeptWhole(layout, index) && profile.policy !== 'off';
  const most = Math.min(cut ?? tokens, (isCapped && profile.toolResults.maxTokens) || tokens);
  if (most >= tokens) return { role: message.role, message, index, tokens };
  const lead = index === input.outline.turns[0] ? message.lead : '';
  const how = `${wording.cut} ${most} ${lead.length}`;
  const sent = shortenOnce(message, index, how, counter, () => cutToSize(message, index, most, input, lead));
  // Markers can cost more than the little that they replace.
  return sent.tokens < tokens ? sent : { role: message.role, message, index, tokens };
}

/** A user message and the rescued notes after it. Those in the user role join it, so that roles still alternate. */
function withRescued(host: PromptMessage, notes: readonly Rescued[], counter: Counter): PromptMessage[] {
  const texts = notes.flatMap(({ text }) => text ?? []);
  const apart = notes.flatMap(({ sent }) => sent ?? []);
  return [texts.reduce((sent, text) => withText(sent, 'after', text, counter), host), ...apart];
}

/** A checkpoint serves every model with its window, and they may count differently. */
const summaryCounts = new WeakMap<Fold, { counter: Counter; tokens: number }>();

export function summaryTokens(fold: Fold, counter: Counter): number {
  const known = summaryCounts.get(fold);
  const tokens = known?.counter === counter ? known.tokens : counter.text(fold.text);
  summaryCounts.set(fold, { counter, tokens });
  return tokens;
}

/** The prompt's messages after the instructions, made as they are asked for, so that a measure can stop early. */
export function* showHistory(input: RenderInput, layout: Layout): Generator<PromptMessage> {
  const { transcript, outline, notes, counter } = input;
  const kept = keptRanges(layout, outline, transcript.length);
  const cuts = new Map(layout.cuts.toReversed().map(({ index, tokens }) => [index, tokens]));
  // A system note needs a message before it, or it would stand beside the system prompt.
  const inPlace = ({ at, message }: Note): boolean =>
    at === transcript.length || (includes(kept, at) && (message.role === 'user' || at > (kept[0]?.from ?? 0)));
  const notesAt = new Map<number, Message[]>();
  const standing = notes.filter((note) => inPlace(note) && note.joined === undefined);
  for (const { at, message } of standing) notesAt.set(at, [...(notesAt.get(at) ?? []), message]);
  const showNotes = (at: number): PromptMessage[] => (notesAt.get(at) ?? []).map((message) => whole(message, counter));
  const lost = notes.filter((note) => !inPlace(note));
  let { notes: rescued, reminders } = rescue(input, layout, lost, kept);
  // They follow the summary. Before it, a note that changes would change the start of the prompt.
  const notesFrom = (layout.folds[0] && hostOf(layout.folds[0], outline)) ?? 0;

  const withSummaries = (host: PromptMessage): PromptMessage => {
    let sent = host;
    for (const fold of layout.folds.filter((fold) => hostOf(fold, outline) === host.index)) {
      sent = withText(
        withQuoted(sent, 'digest', fold.quoted),
        fold.to === host.index ? 'before' : 'after',
        fold.text,
        counter,
        summaryTokens(fold, counter),
      );
      for (const { at, text } of reminders.filter(({ at }) => includes([fold], at)))
        sent = withReminder(sent, at < (host.index ?? 0) ? 'before' : 'after', text, at, counter);
    }
    return sent;
  };

  const isInView = (index: number): boolean =>
    includes(kept, index) && !showStub(input, layout, transcript[index] as Message, index);
  const opener = outline.turns[0] ?? 0;
  let lead = includes(kept, opener) ? '' : (transcript[opener]?.lead ?? '');

  // A history that opens with the assistant has no user message to carry a summary of its start.
  const stray = withSummaries({ role: 'user', tokens: OVERHEAD.message });
  if (stray.after) yield stray;

  for (const { from, to } of kept) {
    for (const [offset, message] of transcript.slice(from, to).entries()) {
      if (notesAt.has(from + offset)) yield* showNotes(from + offset);
      if (message.leftOut && message.text === '') continue;
      const sent = showMessage(input, layout, message, from + offset, cuts.get(from + offset));
      if (message.role !== 'user') {
        const mayAdd = message.role === 'tool' && input.profile.policy === 'compact';
        yield mayAdd ? withAdded(sent, addedToResult(input, layout, from + offset, isInView), counter) : sent;
        continue;
      }
      const host = withSummaries(withReminder(sent, 'before', message.lead === lead ? '' : lead, opener, counter));
      lead = '';
      if (rescued.length === 0 || from + offset < notesFrom) {
        yield host;
        continue;
      }
      yield* withRescued(host, rescued, counter);
      rescued = [];
    }
  }
  yield* showNotes(transcript.length);
}

export function tokensOf(sent: Iterable<PromptMessage>): number {
  return sum(sent, (item) => item.tokens);
}
