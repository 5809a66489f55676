/**
 * One user message of this format may hold several tool results and then the user's words, which are a message each
 * to Pleat. The first keeps the wire object. Each later one is a bare list of blocks, which joins the one before it
 * when the body is written. The `system` field is a message too, as `{"system": …}`.
 */

import { z } from 'zod';
import { type Call, createMessage, type Message, type MessageSource } from '../../messages/message.js';
import { isUnchanged, type PromptMessage, type Shortened } from '../../messages/prompt-message.js';
import { shortHash } from '../../support/hash.js';
import {
  joinArray,
  joinObject,
  listIn,
  objectIn,
  type RawObject,
  splitObject,
  withMembers,
} from '../../support/json.js';
import {
  asObject,
  costText,
  isList,
  keepsContent,
  mediaHash,
  type PartKind,
  plainTextPart,
  shortenContent,
  shortenParts,
  surround,
} from '../parts.js';

export const ID = 'messages';

const blocksOr = <T extends z.ZodType>(block: T): z.ZodType<z.output<T>[] | string | null | undefined> =>
  z.union([z.string(), z.array(block)], { error: 'must be a string or a list of content blocks' }).nullish();
const blockSchema = z.looseObject({ type: z.string(), text: z.string().nullish() });
const contentSchema = blocksOr(blockSchema);
const wireSchema = z.object({ role: z.string().min(1), content: contentSchema });

type Block = z.output<typeof blockSchema>;

const isSystem = (json: string): boolean => json.startsWith('{"system":');
const isResult = ({ type }: Block): boolean => type === 'tool_result';
const isReminder = ({ text }: Block): boolean => /^\s*(<system-reminder>.*<\/system-reminder>\s*)?$/s.test(text ?? '.');

function textOf({ type, text, source }: Record<string, unknown>): unknown {
  const { type: kind, data } = Object(source);
  return type === 'document' && kind === 'text' ? data : text;
}

function kindOf(block: Record<string, unknown>): PartKind {
  if (block.type === 'tool_use') return 'call';
  if (typeof textOf(block) === 'string') return 'text';
  // Thinking, and the calls and results of tools that the server runs.
  return block.type === 'image' || block.type === 'document' ? 'media' : 'aside';
}

const SHAPE = { kindOf, textPart: plainTextPart };

const blocksIn = (content: z.output<typeof contentSchema>): Block[] =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []);

function saidIn(blocks: readonly Block[]): Pick<MessageSource, 'text' | 'media' | 'aside'> {
  const of = (kind: PartKind): Block[] => blocks.filter((block) => kindOf(block) === kind);
  const aside = of('aside').map((block) => block.thinking || block);
  return { text: of('text').map(textOf).join('\n'), media: of('media').map(mediaHash), aside: costText(aside) };
}

const contentOf = (json: string): string | undefined => (isList(json) ? json : splitObject(json).content);

function callsIn(json: string, blocks: readonly Block[]): Call[] {
  const written = blocks.some((block) => kindOf(block) === 'call') ? listIn(contentOf(json)) : [];
  return blocks.flatMap(({ type, id = '', name = '' }, at) =>
    type === 'tool_use' ? { id: String(id), name: String(name), arguments: objectIn(written[at]).input ?? '{}' } : [],
  );
}

function messageOf(json: string, id: string, wireRole: string, blocks: readonly Block[]): Message {
  const [first, ...rest] = blocks;
  const source = { format: ID, json, id, calls: [], callId: '' };
  if (first && isResult(first)) {
    const said = saidIn(blocksIn(contentSchema.parse(first.content)));
    const aside = said.aside + rest.map(({ text }) => text).join('');
    return createMessage({ ...source, ...said, aside, role: 'tool', callId: String(first.tool_use_id ?? '') });
  }
  const role = (['system', 'user', 'assistant'] as const).find((role) => role === wireRole) ?? 'other';
  return createMessage({ ...source, ...saidIn(blocks), role, calls: callsIn(json, blocks) });
}

/** The messages in one wire object. Reminders after a result come and go, so they are no message of their own. */
export function readWire(json: string, id: string): Message[] {
  const value: unknown = JSON.parse(json);
  if (isSystem(json))
    return [messageOf(json, id, 'system', blocksIn(z.object({ system: contentSchema }).parse(value).system))];
  const { role, content } = wireSchema.parse(value);
  const blocks = blocksIn(content);
  const afterResults = blocks.findLastIndex(isResult) + 1;
  const hasWords = !blocks.slice(afterResults).every(isReminder);
  const starts = [...blocks.keys()].filter(
    (at) => at === 0 || isResult(blocks[at] as Block) || (at === afterResults && hasWords),
  );
  if (starts.length <= 1) return [messageOf(json, id, role, blocks)];
  const written = listIn(contentOf(json));
  return starts.map((from, place) => {
    const list = joinArray(written.slice(from, starts[place + 1]));
    const piece = place === 0 ? withMembers(json, { content: list }) : list;
    return messageOf(piece, shortHash(piece), role, blocks.slice(from, starts[place + 1]));
  });
}

export function readMessage(json: string): Message {
  const id = shortHash(json);
  if (isList(json)) return messageOf(json, id, 'user', z.array(blockSchema).parse(JSON.parse(json)));
  return readWire(json, id)[0] as Message;
}

function shorten(
  content: string | undefined,
  sent: PromptMessage,
  message: Message,
  shortened: Shortened,
): string | undefined {
  if (!isList(content)) return keepsContent(sent) ? content : JSON.stringify(shortened.text);
  const [result, ...reminders] = listIn(content);
  if (message.role === 'tool') {
    const cut = withMembers(result, { content: shortenContent(objectIn(result).content, shortened, SHAPE) });
    return joinArray([cut, ...(shortened.keepsReasoning ? reminders : [])]);
  }
  let place = 0;
  const withInput = (block: string): string => {
    if (objectIn(block).type !== '"tool_use"') return block;
    return withMembers(block, { input: asObject(shortened.arguments[place++] ?? '{}') });
  };
  const blocks = keepsContent(sent) ? listIn(content) : shortenParts(listIn(content), shortened, SHAPE);
  return joinArray(blocks.length > 0 ? blocks.map(withInput) : [plainTextPart('…')]);
}

export function writeMessage(sent: PromptMessage): string {
  const { role, message, shortened } = sent;
  if (message && isUnchanged(sent)) return message.json;
  const json = message?.json ?? (role === 'system' ? '{"system":null}' : JSON.stringify({ role }));
  if (isSystem(json)) return joinObject({ system: surround(splitObject(json).system, sent) });
  const content = surround(
    message && shortened ? shorten(contentOf(json), sent, message, shortened) : contentOf(json),
    sent,
  );
  return isList(json) ? (content ?? json) : withMembers(json, { content });
}

/** Results answer their calls in the very next message, so all of a round's are in one. */
export function writeBody(fields: Readonly<RawObject>, pieces: readonly string[]): string {
  const system = pieces.filter(isSystem).map(splitObject)[0];
  const messages: string[] = [];
  for (const piece of pieces.filter((piece) => !isSystem(piece))) {
    const before = isList(piece) ? objectIn(messages.at(-1)) : {};
    const blocks = before.role === '"user"' ? listIn(before.content) : [];
    if (blocks.length > 0)
      messages.splice(-1, 1, joinObject({ ...before, content: joinArray([...blocks, ...listIn(piece)]) }));
    else messages.push(isList(piece) ? joinObject({ role: '"user"', content: piece }) : piece);
  }
  return joinObject({ ...fields, ...system, messages: joinArray(messages) });
}

export function withoutThinking(json: string): string {
  const blocks = isList(json) ? [] : listIn(splitObject(json).content);
  const kept = blocks.filter((block) => !objectIn(block).type?.includes('thinking'));
  if (kept.length === blocks.length) return json;
  return kept.length === 0 ? '' : withMembers(json, { content: joinArray(kept) });
}
