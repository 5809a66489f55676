import { derived } from '../support/derived.js';
import { HASH_LENGTH, shortHash } from '../support/hash.js';
import type { Message } from './message.js';
import type { Range } from './range.js';

/** A range with proof of what it held, so that it can be trusted, or found again, in a later request. */
export interface Span extends Range {
  readonly fingerprint: string;
  /** The hash of its first message. */
  readonly opening: string;
  /** The fingerprint with the speakers' names. The first release stored none. */
  readonly named?: string | undefined;
}

/** One hash for each message, end to end, with the hashes of the ranges that this request and the last asked for. */
interface Chain {
  readonly links: string;
  readonly asked: Map<string, string>;
  readonly askedBefore?: ReadonlyMap<string, string>;
}

type Chains = Readonly<Record<'plain' | 'named' | 'read', Chain>>;
type Print = (messages: readonly Message[], range: Range) => string;

const NO_LINKS: Chain = { links: '', asked: new Map() };

/** A hash of what a message says and who says it. Without a name it equals the message's `hash`. */
export function namedHash(message: Message): string {
  if (message.leftOut) return message.leftOut.named;
  const { hash, name, role } = message.original ?? message;
  // Some clients drop the tool's name from older results.
  return name && role !== 'tool' ? shortHash(hash + name) : hash;
}

export function readHash(message: Message): string {
  if (message.leftOut) return message.leftOut.read;
  const { aside } = message.original ?? message;
  return aside === '' ? namedHash(message) : shortHash(namedHash(message) + aside);
}

function extended({ links, asked }: Chain, added: readonly Message[], hashOf: (message: Message) => string): Chain {
  return { links: added.reduce((all, message) => all + hashOf(message), links), asked: new Map(), askedBefore: asked };
}

/** Most chats have neither names nor reasoning, so one chain serves for all three and each range is hashed once. */
const chainsOf = derived<Message, Chains>({ plain: NO_LINKS, named: NO_LINKS, read: NO_LINKS }, (old, list, from) => {
  const added = list.slice(from);
  const plain = extended(old.plain, added, ({ hash }) => hash);
  const hasNames = old.named !== old.plain || added.some(({ name, leftOut }) => name || leftOut);
  const named = hasNames ? extended(old.named, added, namedHash) : plain;
  const hasAsides = old.read !== old.named || added.some(({ aside, leftOut }) => aside || leftOut);
  return { plain, named, read: hasAsides ? extended(old.read, added, readHash) : named };
});

function printOn(chainOf: (messages: readonly Message[]) => Chain): Print {
  return (messages, { from, to }) => {
    const { links, asked, askedBefore } = chainOf(messages);
    const missing = '?'.repeat(Math.max(0, to - Math.max(from, messages.length)));
    const name = `${from} ${to} ${missing.length}`;
    const hash =
      asked.get(name) ??
      askedBefore?.get(name) ??
      shortHash(links.slice(from * HASH_LENGTH, to * HASH_LENGTH) + missing);
    asked.set(name, hash);
    return hash;
  };
}

/** A hash of what the messages in a range say. */
export const fingerprint = printOn((messages) => chainsOf(messages).plain);

/** The same with who says it. */
export const namedPrint = printOn((messages) => chainsOf(messages).named);

/** A hash of all that a model reads in them, which includes reasoning and reminders. */
export const readPrint = printOn((messages) => chainsOf(messages).read);

/** A hash of their exact text. */
export const exactPrint = printOn(
  derived(NO_LINKS, (old, list, from) => extended(old, list.slice(from), ({ id }) => id)),
);

export function spanOf(transcript: readonly Message[], { from, to }: Range): Span {
  const [range, opening] = [{ from, to }, transcript[from]?.hash ?? ''];
  return { ...range, fingerprint: fingerprint(transcript, range), opening, named: namedPrint(transcript, range) };
}

/** The spans whose messages this transcript holds, each moved to where they stand now. */
export function locate<T extends Span>(transcript: readonly Message[], spans: readonly T[]): T[] {
  return spans.flatMap((span) => {
    const length = span.to - span.from;
    const printOf = span.named ? namedPrint : fingerprint;
    const standsAt = (from: number): boolean =>
      transcript[from]?.hash === span.opening &&
      from + length <= transcript.length &&
      printOf(transcript, { from, to: from + length }) === (span.named ?? span.fingerprint);
    if (standsAt(span.from)) return [span];
    const from = transcript.findIndex((_, index) => standsAt(index));
    return from < 0 ? [] : [{ ...span, from, to: from + length }];
  });
}

/** Whether the transcript begins with the history that had this length and fingerprint. */
export function goesOnFrom(transcript: readonly Message[], history: { length: number; fingerprint: string }): boolean {
  return fingerprint(transcript, { from: 0, to: history.length }) === history.fingerprint;
}
