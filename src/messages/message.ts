import { shortHash } from '../support/hash.js';
import { sum } from '../support/numbers.js';
import { type Counter, OVERHEAD } from '../tokens/counter.js';

/** `other` is a role that only some models know, such as `ipython`. It stays or goes with the message before it. */
export type Role = 'system' | 'user' | 'assistant' | 'tool' | 'other';

export interface Call {
  /** Empty where the client gives none. */
  readonly id: string;
  readonly name: string;
  /** Where the tool is one of a named group. */
  readonly namespace?: string;
  readonly arguments: string;
}

/** A tool that a search of the client's or the server's has found. It can be called while its message is in the prompt. */
export interface FoundTool {
  readonly name: string;
  /** Its definition. Absent where the message only refers to one of the request's tools. */
  readonly json?: string;
}

/** What a wire format has to tell about a message. */
export interface MessageSource {
  /** The id of its wire format. */
  readonly format: string;
  /** The message exactly as the client wrote it. In some formats that is a part of a wire object, or several. */
  readonly json: string;
  /** A hash of `json`. */
  readonly id: string;
  readonly role: Role;
  /** Who speaks, where the client says so. It is no part of the fingerprint. */
  readonly name?: string | undefined;
  readonly text: string;
  readonly calls: readonly Call[];
  /** In a tool result, the id of its call. Else empty. */
  readonly callId: string;
  /** A hash for each image, sound or file. */
  readonly media: readonly string[];
  /** Text that is forwarded and counted, but is no part of what was said: reasoning and reminders. */
  readonly aside: string;
  /** The reminders that the client has put after a tool result, outside of it. They are part of `aside`. */
  readonly beside?: string | undefined;
  readonly found?: readonly FoundTool[] | undefined;
  /**
   * What the server still needs of it once it is folded, since no summary can stand for that: a change of tools, or
   * the server's own compaction. It is the JSON of a message.
   */
  readonly lasting?: string | undefined;
}

/** Immutable, and shared between requests, so what is derived from one can be kept in a WeakMap. */
export interface Message extends MessageSource {
  /** All the reminders of a user message, a line apart. */
  readonly reminders: string;
  /** The reminders that open a user message. In the first one they are instructions. */
  readonly lead: string;
  /** The fingerprint of what the message says. */
  readonly hash: string;
  /** Set where a message is read otherwise than it came, as a call in plain text is. This is sent, counted and hashed. */
  readonly original?: Message;
  /** What the user has typed beside such a result. It is part of `aside`, and is kept as a reminder is. */
  readonly typed?: string | undefined;
  /**
   * Set in the blank that stands for a message which a person has left out: when they did, and that message's hashes.
   * A blank without text is not sent.
   */
  readonly leftOut?: { readonly atMs: number; readonly named: string; readonly read: string };
}

export type Transcript = readonly Message[];

const OPEN = '<system-reminder>';
const CLOSE = '</system-reminder>';

function splitReminders(whole: string): Pick<Message, 'text' | 'reminders' | 'lead'> {
  let text = '';
  const reminders: string[] = [];
  let lead = '';
  let position = 0;
  let opening = true;
  for (let start = whole.indexOf(OPEN); start >= 0; start = whole.indexOf(OPEN, position)) {
    const close = whole.indexOf(CLOSE, start);
    if (close < 0) break;
    const between = whole.slice(position, start);
    opening &&= between.trim() === '';
    position = close + CLOSE.length;
    text += between;
    reminders.push(whole.slice(start, position));
    if (opening) lead = whole.slice(0, position);
  }
  return { text: text + whole.slice(position), reminders: reminders.join('\n'), lead };
}

export function createMessage(source: MessageSource): Message {
  const { format, json, id, role, name, calls, callId, media, beside, found, lasting } = source;
  const { reminders, lead, ...rest } =
    role === 'user' ? splitReminders(source.text) : { text: source.text, reminders: '', lead: '' };
  const text = reminders === '' ? rest.text : rest.text.trim();
  // The space around reminders is sent too, so it must be counted.
  const aside = source.aside + reminders + rest.text.replace(text, '');
  const hash = shortHash(JSON.stringify([role, text.trim(), calls.map((call) => [call.name, call.arguments]), media]));
  return {
    format,
    json,
    id,
    role,
    name,
    text,
    calls,
    callId,
    media,
    aside,
    beside,
    found,
    lasting,
    reminders,
    lead,
    hash,
  };
}

/** Each of the client's reminders in a message. One inside a tool result may be a file's own text, so it is none. */
export function remindersIn({ reminders, beside = '', typed }: Message): string[] {
  const parts = (reminders + beside).split(CLOSE).slice(0, -1);
  const tagged = parts.flatMap((part) => (part.includes(OPEN) ? part.slice(part.indexOf(OPEN)) + CLOSE : []));
  return typed ? [...tagged, typed] : tagged;
}

/** The user message as one that says only `text`. The `note` beside it is a reminder, which is still sent. */
export function withNoteAside(message: Message, text: string, note: string): Message {
  const { lead, reminders, aside } = message;
  return {
    ...createMessage({ ...message, text, aside: aside + note }),
    lead,
    reminders: `${reminders}\n${note}`.trim(),
  };
}

/** About the memory that these messages take, with what is derived from each. */
export function bytesOf(messages: readonly Message[]): number {
  return sum(messages, ({ json }) => 2 * json.length + 900);
}

const textCopies = new WeakMap<Message, Message>();

/** The message without the bytes of its pictures, for work that reads it later and never forwards it. */
export function textOnly(message: Message): Message {
  if (message.media.length === 0) return message;
  const { text, original } = message;
  const copy = textCopies.get(message) ?? { ...message, json: text, ...(original && { original: textOnly(original) }) };
  textCopies.set(message, copy);
  return copy;
}

/** All that a message says, with its calls, as a reader or a search should see it. */
export function spokenText({ text, calls, media }: Message): string {
  if (calls.length === 0 && media.length === 0) return text;
  const lines = [text, ...media.map(() => '[attachment]'), ...calls.map((call) => `${call.name}(${call.arguments})`)];
  return lines.filter(Boolean).join('\n');
}

/** A reply may be cut off before the closing tag, and some templates write the opening one themselves. */
const THOUGHTS = /^\s*<think>.*?(?:<\/think>|$)|^(?!.*<think>).*?\n<\/think>(?=\r?\n)/s;

/** The reasoning that opens a reply's own text, where the server did not set it apart. Else ''. */
export function thoughtsIn({ role, text }: Message): string {
  return role === 'assistant' ? (THOUGHTS.exec(text)?.[0] ?? '') : '';
}

/**
 * The place, among its round's calls, of the call that each of `results` answers, or -1. Results may come in any
 * order, so ids decide. Where they are missing or equal, position does.
 */
function pair(calls: readonly Call[], results: readonly Message[]): number[] {
  const waiting = new Map<string, number[]>();
  for (const [place, { id }] of [...calls.entries()].reverse()) {
    if (id !== '' && !waiting.get(id)?.push(place)) waiting.set(id, [place]);
  }
  const byId = results.map(({ callId }) => waiting.get(callId)?.pop());
  const taken = new Set(byId);
  const open = [...calls.keys()].filter((place) => !taken.has(place)).reverse();
  return byId.map((place) => place ?? open.pop() ?? -1);
}

/** For each tool result of the round that begins at `start`, by its index: the place of its call. */
function answersIn(transcript: readonly Message[], start: number): Map<number, number> {
  const indexes: number[] = [];
  for (let at = start + 1; at < transcript.length && transcript[at]?.role !== 'assistant'; at++) {
    if (transcript[at]?.role === 'tool') indexes.push(at);
  }
  const results = indexes.map((at) => transcript[at] as Message);
  const places = pair(transcript[start]?.calls ?? [], results);
  return new Map(indexes.map((at, order) => [at, places[order] ?? -1]));
}

/** A round may have thousands of results, so it is paired once for all of them. */
const knownCalls = new WeakMap<readonly Message[], Map<number, Call | undefined>>();

/** The call that the tool result at `index` answers. Ids repeat between rounds, so only the nearest is searched. */
export function callAnswered(transcript: readonly Message[], index: number): Call | undefined {
  if (transcript[index]?.role !== 'tool') return undefined;
  const known = knownCalls.get(transcript) ?? new Map<number, Call | undefined>();
  if (known.has(index)) return known.get(index);
  let start = index;
  while (start >= 0 && transcript[start]?.role !== 'assistant') start--;
  for (const [at, place] of answersIn(transcript, start)) known.set(at, transcript[start]?.calls[place]);
  knownCalls.set(transcript, known);
  return known.get(index);
}

const asideCounts = new WeakMap<Counter, WeakMap<Message, number>>();

/** The part of a message's cost that is reasoning, reminders and images: no summariser reads it, and a server may not count it. */
export function unspokenTokens(message: Message, counter: Counter): number {
  const media = message.media.length * OVERHEAD.media;
  if (message.aside === '' && !message.text.includes('</think>')) return media;
  const known = asideCounts.get(counter) ?? new WeakMap<Message, number>();
  const aside = known.get(message) ?? counter.text(message.aside + thoughtsIn(message));
  asideCounts.set(counter, known.set(message, aside));
  return media + aside;
}
