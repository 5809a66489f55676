import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { readMessage } from '../formats/chat-completions/message.js';
import { exactPrint } from '../messages/fingerprint.js';
import { bytesOf, type Message } from '../messages/message.js';
import type { Range } from '../messages/range.js';
import type { Changes, Store } from '../store/store.js';
import { eachPaced } from '../support/pace.js';
import { isMainLine } from './align.js';
import { decode, encode } from './encoding.js';
import { isLost, lostAfter } from './lost.js';
import { folderOf } from './session.js';
import type { TranscriptHead } from './usage.js';

const READ_AT_ONCE = 1000;
const WRITE_AT_ONCE = 1000;
const jsonSchema = z.string();

export const messageName = (index: number): string => `message:${index}`;

/** Whether a request begins with exactly what the last one sent. */
export function extendsHead(sent: readonly Message[], { received, exact }: TranscriptHead): boolean {
  return exactPrint(sent, { from: 0, to: received }) === exact;
}

function restore(text: string | undefined, before: Message | undefined): Message {
  const json = decode(jsonSchema, text);
  try {
    return json === undefined ? lostAfter(before) : readMessage(json);
  } catch {
    return lostAfter(before);
  }
}

/** The messages among a folder's records. */
export async function restoreAll(records: ReadonlyMap<string, string>): Promise<Message[]> {
  const texts: (string | undefined)[] = [];
  while (records.has(messageName(texts.length))) texts.push(records.get(messageName(texts.length)));
  const messages: Message[] = [];
  await eachPaced(texts, (text) => messages.push(restore(text, messages.at(-1))));
  return messages;
}

export function transcriptHeadOf(sent: readonly Message[], reply: Message | undefined): TranscriptHead {
  return {
    length: sent.length + (reply ? 1 : 0),
    received: sent.length,
    exact: exactPrint(sent, { from: 0, to: sent.length }),
    reply: reply?.id ?? null,
    opening: sent[0]?.hash ?? '',
  };
}

export interface TranscriptChanges {
  readonly shelf: TranscriptHead;
  readonly records: Changes;
}

/** The stored messages of sessions, a record each, so that a turn writes only what is new in it. */
export class Transcripts {
  readonly #store: Store;
  /** Filled only for clients that drop or rewrite messages, whose every request must be compared. */
  readonly #known = new LRUCache<string, { shelf: TranscriptHead; messages: readonly Message[] }>({
    maxSize: 32 * 1024 * 1024,
    sizeCalculation: ({ messages }) => 1 + bytesOf(messages),
  });
  /** Sessions in which a damaged message was seen. Their next request is compared in full, which mends it. */
  readonly #damaged = new LRUCache<string, true>({ max: 1024 });

  constructor(store: Store) {
    this.#store = store;
  }

  async load(key: string, shelf: TranscriptHead | null): Promise<readonly Message[]> {
    if (!shelf) return [];
    const known = this.#known.get(key);
    if (known?.shelf.exact === shelf.exact && known.shelf.reply === shelf.reply) return known.messages;
    const messages = await this.read(key, { from: 0, to: shelf.length });
    this.#known.set(key, { shelf, messages });
    return messages;
  }

  /** A part of the shelf, straight from the store. */
  async read(key: string, range: Range): Promise<Message[]> {
    const messages: Message[] = [];
    for (let from = range.from; from < range.to; from += READ_AT_ONCE) {
      const names = Array.from({ length: Math.min(READ_AT_ONCE, range.to - from) }, (_, at) => messageName(from + at));
      const texts = await this.#store.read(folderOf(key), names);
      await eachPaced(texts, (text) => messages.push(restore(text, messages.at(-1))));
    }
    if (messages.some(isLost)) {
      this.#damaged.set(key, true);
      this.#known.delete(key);
    }
    return messages;
  }

  /** What to write so that the store holds `sent` and its reply. Undefined for a side request. */
  async changesFor(
    key: string,
    before: TranscriptHead | null,
    sent: readonly Message[],
    reply: Message | undefined,
  ): Promise<TranscriptChanges | undefined> {
    const messages = reply ? [...sent, reply] : sent;
    const prefix = sent.slice(0, before?.received ?? 0);
    const goesOn = !before || (extendsHead(sent, before) && !this.#damaged.has(key));
    const stored = goesOn ? prefix : await this.load(key, before);
    if (!isMainLine(stored, sent)) return undefined;
    this.#damaged.delete(key);

    const fresh: number[] = [];
    for (let index = goesOn ? prefix.length : 0; index < messages.length; index++) {
      if (stored[index]?.id !== messages[index]?.id) fresh.push(index);
    }
    const recordsOf = (indexes: readonly number[]): Changes =>
      Object.fromEntries(indexes.map((index) => [messageName(index), encode(messages[index]?.json)]));
    // One huge write would hold up every stream. Nobody reads past the shelf's end, so that part can go ahead in steps.
    while (fresh.length > WRITE_AT_ONCE && (fresh.at(-WRITE_AT_ONCE) ?? 0) >= (before?.length ?? 0)) {
      await this.#store.write(folderOf(key), recordsOf(fresh.splice(-WRITE_AT_ONCE)));
    }
    const records = { ...recordsOf(fresh) };
    for (let index = messages.length; index < (before?.length ?? 0); index++) records[messageName(index)] = null;
    const shelf = transcriptHeadOf(sent, reply);
    if (this.#known.has(key)) this.#known.set(key, { shelf, messages });
    return { shelf, records };
  }

  forget(key: string): void {
    this.#known.delete(key);
  }
}
