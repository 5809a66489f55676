import { shortHash } from '../support/hash.js';

export type Role = 'system' | 'user' | 'assistant' | 'tool';

export interface Call {
  readonly name: string;
  readonly arguments: string;
}

/** What a wire format has to tell about a message. */
export interface MessageSource {
  /** The message exactly as the client wrote it. */
  readonly json: string;
  /** A hash of `json`. */
  readonly id: string;
  readonly role: Role;
  readonly text: string;
  readonly calls: readonly Call[];
  /** A hash for each image, sound or file. */
  readonly media: readonly string[];
  /** Text that is forwarded and counted, but is no part of what was said: reasoning and reminders. */
  readonly aside: string;
}

/** Immutable, and shared between requests, so what is derived from one can be kept in a WeakMap. */
export interface Message extends MessageSource {
  /** All the reminders of a user message, a line apart. */
  readonly reminders: string;
  /** The reminders that open a user message. In the first one they are instructions. */
  readonly lead: string;
  /** The fingerprint of what the message says. */
  readonly hash: string;
}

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
  const { json, id, role, calls, media } = source;
  const { reminders, lead, ...rest } =
    role === 'user' ? splitReminders(source.text) : { text: source.text, reminders: '', lead: '' };
  const text = reminders === '' ? rest.text : rest.text.trim();
  // The space around reminders is sent too, so it must be counted.
  const aside = source.aside + reminders + rest.text.replace(text, '');
  const hash = shortHash(JSON.stringify([role, text.trim(), calls.map((call) => [call.name, call.arguments]), media]));
  return { json, id, role, text, calls, media, aside, reminders, lead, hash };
}

/** All that a message says, with its calls, as a reader or a search should see it. */
export function spokenText({ text, calls, media }: Message): string {
  if (calls.length === 0 && media.length === 0) return text;
  const lines = [text, ...media.map(() => '[attachment]'), ...calls.map((call) => `${call.name}(${call.arguments})`)];
  return lines.filter(Boolean).join('\n');
}

/** The reasoning that opens a reply's own text, where the server did not set it apart. Else ''. */
export function thoughtsIn({ role, text }: Message): string {
  return role === 'assistant' ? (/^\s*<think>.*?<\/think>/s.exec(text)?.[0] ?? '') : '';
}

/** The call that the tool result at `index` answers. Ids repeat, so results pair with calls by position. */
export function callAnswered(transcript: readonly Message[], index: number): Call | undefined {
  let earlierResults = 0;
  for (let at = index - 1; at >= 0; at--) {
    const message = transcript[at];
    if (message?.role === 'assistant') return message.calls[earlierResults];
    if (message?.role === 'tool') earlierResults++;
  }
  return undefined;
}
