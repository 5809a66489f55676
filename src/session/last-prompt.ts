/**
 * The one record of what a session last sent: the body's own bytes, and what they held of each message. It points at no
 * other record, so only the next prompt changes it. A prompt mostly begins as the last one did, so the body is stored in
 * blocks, of which only the changed ones are written.
 */

import { z } from 'zod';
import { formatNamed } from '../formats/index.js';
import type { Changes } from '../store/store.js';
import type { Slot } from '../support/cache.js';
import { shortHash } from '../support/hash.js';
import { splitObject } from '../support/json.js';
import { eachPaced } from '../support/pace.js';
import { decode, encode } from './encoding.js';
import { folderOf } from './session.js';
import type { Opened } from './sessions.js';
import { KEPT, ledgerOf, ledgerSchema, UNRECORDED } from './statuses.js';
import type { SessionStorage } from './storage.js';

const HEAD = 'prompt';
const blockName = (place: number): string => `prompt:${place}`;
const BLOCK_BYTES = 8192;
/** A damaged block was seen, so the next prompt is written whole. */
const DAMAGED: Slot<true> = {};

const factsSchema = z.object({
  format: z.string(),
  /** The HTTP status of the server's answer. Null if none came. */
  serverStatus: z.int().nullish(),
  ledger: ledgerSchema,
  /** For each of the client's notes inside the history, the index of the message that it stood before. */
  notes: z.array(z.int()),
});
const headSchema = factsSchema.extend({ blocks: z.array(z.string()) });

/** As 0.1.0 stored it: the body's other fields, and each message as JSON or as its place in the transcript. */
const earlierSchema = z.object({
  format: z.string().optional(),
  fields: z.string(),
  messages: z.array(z.union([z.string(), z.int()])),
});

export type PromptFacts = z.output<typeof factsSchema>;

export interface LastPrompt extends PromptFacts {
  /** Undefined if it is damaged, or has been replaced since it was opened. */
  body(): Promise<string | undefined>;
}

export type PromptStorage = Pick<SessionStorage, 'store' | 'cache' | 'transcripts'>;

/** They end between characters. */
function* blocksOf(body: Buffer): Generator<Buffer> {
  for (let from = 0, to = 0; from < body.length; from = to) {
    to = from + BLOCK_BYTES;
    while (((body[to] ?? 0) & 0xc0) === 0x80) to++;
    yield body.subarray(from, to);
  }
}

/** What to write, together with the session's usage, so that this is its last prompt. */
export async function promptChanges(
  { store, cache }: PromptStorage,
  key: string,
  facts: PromptFacts,
  body: Buffer | string,
): Promise<Changes> {
  const [text] = await store.read(folderOf(key), [HEAD]);
  const before = decode(headSchema, text)?.blocks ?? [];
  const trusted = cache.get(DAMAGED, folderOf(key)) ? [] : before;
  cache.set(DAMAGED, folderOf(key), undefined);
  const changes: Record<string, string | null> = {};
  const blocks: string[] = [];
  await eachPaced(blocksOf(typeof body === 'string' ? Buffer.from(body) : body), (bytes) => {
    const [block, place] = [bytes.toString(), blocks.length];
    blocks.push(shortHash(block));
    if (trusted[place] !== blocks[place]) changes[blockName(place)] = encode(block);
  });
  for (let place = blocks.length; place < before.length; place++) changes[blockName(place)] = null;
  return { ...changes, [HEAD]: encode({ ...facts, blocks }) };
}

async function bodyOf({ store, cache }: PromptStorage, key: string, hashes: string[]): Promise<string | undefined> {
  const texts = await store.read(
    folderOf(key),
    hashes.map((_, place) => blockName(place)),
  );
  const blocks = texts.map((text) => decode(z.string(), text) ?? '');
  if (blocks.every((block, place) => shortHash(block) === hashes[place])) return blocks.join('');
  cache.set(DAMAGED, folderOf(key), true);
  return undefined;
}

async function fromEarlier(
  { transcripts }: PromptStorage,
  { key, usage }: Opened,
  { format, fields, messages }: z.output<typeof earlierSchema>,
): Promise<LastPrompt> {
  const transcript = await transcripts.load(key, usage.shelf);
  const [{ id, writeBody }, places] = [formatNamed(format), new Set(messages)];
  const ledger = ledgerOf(transcript.slice(0, usage.shelf?.received), (at) => (places.has(at) ? KEPT : UNRECORDED));
  const texts = messages.flatMap((part) => (typeof part === 'string' ? part : (transcript[part]?.json ?? [])));
  return { format: id, ledger, notes: [], body: async () => writeBody(splitObject(fields), texts) };
}

/** Undefined if none is stored, or its head is damaged. */
export async function openPrompt(storage: PromptStorage, opened: Opened): Promise<LastPrompt | undefined> {
  const [text] = await storage.store.read(folderOf(opened.key), [HEAD]);
  const head = decode(headSchema, text);
  if (head) return { ...head, body: () => bodyOf(storage, opened.key, head.blocks) };
  const earlier = decode(earlierSchema, text);
  return earlier && fromEarlier(storage, opened, earlier);
}
