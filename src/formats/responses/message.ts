/**
 * This format splits what the model wrote into items: reasoning, text and calls. Those in a row are one message to
 * Pleat, as a list of items, so that they stay or go together. `instructions` is a message too, as `{"instructions": …}`.
 */

import { z } from 'zod';
import { type Call, createMessage, type Message, type Role } from '../../messages/message.js';
import { isUnchanged, type PromptMessage, type Shortened } from '../../messages/prompt-message.js';
import { shortHash } from '../../support/hash.js';
import {
  joinArray,
  joinObject,
  listIn,
  membersOf,
  objectIn,
  type RawObject,
  type Slice,
  splitObject,
  textAt,
  withMembers,
} from '../../support/json.js';
import {
  costText,
  isList,
  keepsContent,
  mediaHash,
  type PartKind,
  type PartShape,
  shortenContent,
  surround,
} from '../parts.js';

export const ID = 'responses';

const text = z.string().nullish();
const partSchema = z.looseObject({ text });
const partsSchema = z
  .union([z.string(), z.array(partSchema)], { error: 'must be a string or a list of content parts' })
  .nullish();
const itemSchema = z.looseObject({ type: text, role: text, content: partsSchema, call_id: text, name: text });

export type Item = z.output<typeof itemSchema>;
type Part = z.output<typeof partSchema>;

const ROLES = new Map<unknown, Role>([
  ['system', 'system'],
  ['developer', 'system'],
  ['user', 'user'],
  ['assistant', 'assistant'],
]);

const isInstructions = (json: string): boolean => json.startsWith('{"instructions":');
const itemsIn = (json: string): string[] => (isList(json) ? listIn(json) : [json]);
const joinItems = (items: readonly string[]): string => (items.length > 1 ? joinArray(items) : (items[0] ?? ''));

function roleOf({ type, role }: { type?: unknown; role?: unknown }): Role {
  if (/_output$|_approval_response$/.test(String(type))) return 'tool';
  if (/^reasoning$|_call$|_approval_request$/.test(String(type))) return 'assistant';
  return ROLES.get(role) ?? 'other';
}

export function areOneMessage(bytes: Buffer, ...items: Slice[]): boolean {
  return items.every((item) => {
    const members = membersOf(bytes, item);
    const [type, role] = ['type', 'role']
      .map((name) => members.get(name))
      .map((slice) => slice && JSON.parse(textAt(bytes, slice)));
    return roleOf({ type, role }) === 'assistant';
  });
}

/** A call that the client answers. One that the server ran itself has no `call_id`. */
export function callOf(item: Item): Call | undefined {
  if (!item.call_id || roleOf(item) !== 'assistant') return undefined;
  const given = item.arguments ?? item.input ?? item.action ?? item.operation ?? {};
  return {
    id: item.call_id,
    name: item.name ?? item.type ?? '',
    ...(typeof item.namespace === 'string' && { namespace: item.namespace }),
    arguments: typeof given === 'string' ? given : JSON.stringify(given),
  };
}

function kindOf({ type, text }: Record<string, unknown>): PartKind {
  return typeof text === 'string' ? 'text' : type === 'refusal' ? 'aside' : 'media';
}

function shapeOf(role: Role): PartShape {
  return {
    kindOf,
    textPart: (text) =>
      JSON.stringify(
        role === 'assistant' ? { type: 'output_text', text, annotations: [] } : { type: 'input_text', text },
      ),
  };
}

/** Undefined for an item that says nothing, such as reasoning. A screenshot or a shell's output is an object. */
function partsOf(item: Item): Part[] | undefined {
  const said = roleOf(item) === 'tool' ? item.output : item.role ? (item.content ?? '') : undefined;
  if (said === undefined || said === null) return undefined;
  if (typeof said === 'string') return [{ text: said }];
  return [said]
    .flat()
    .map(Object)
    .map((part) => (part.type ? part : { text: JSON.stringify(part) }));
}

export function readMessage(json: string): Message {
  const value = JSON.parse(json);
  const wire = isInstructions(json)
    ? { role: 'system', content: z.object({ instructions: z.string() }).parse(value).instructions }
    : value;
  const items = (isList(json) ? wire : [wire]).map((item: unknown) => itemSchema.parse(item)) as Item[];
  const role = roleOf(items[0] ?? {});
  const parts = items.flatMap((item) => partsOf(item) ?? []);
  const of = (kind: PartKind): Part[] => parts.filter((part) => kindOf(part) === kind);
  const silent = items.filter((item) => !partsOf(item) && !callOf(item)).map(({ id, type, ...rest }) => rest);
  return createMessage({
    format: ID,
    json,
    id: shortHash(json),
    role,
    text: of('text')
      .map((part) => part.text)
      .join('\n'),
    calls: items.flatMap((item) => callOf(item) ?? []),
    callId: role === 'tool' ? (items[0]?.call_id ?? '') : '',
    media: of('media').map(mediaHash),
    aside: costText([silent, of('aside')]),
  });
}

/** From the text of one item, or of several with the commas between them. */
export const readItems = (text: string): Message => readMessage(joinItems(listIn(`[${text}]`)));

/** The server refuses an item whose id it knows without the reasoning that came before it, so the ids go too. */
export function withoutReasoning(json: string): string {
  if (isInstructions(json) || roleOf(JSON.parse(itemsIn(json)[0] ?? '{}')) !== 'assistant') return json;
  const kept = itemsIn(json).filter((item) => objectIn(item).role ?? objectIn(item).call_id);
  return joinItems(kept.map((item) => withMembers(item, { id: undefined })));
}

function shorten(sent: PromptMessage, message: Message, shortened: Shortened): string[] {
  let [place, left] = [0, shortened];
  const json = shortened.keepsReasoning
    ? message.json
    : withoutReasoning(message.json) || '{"role":"assistant","content":"…"}';
  return itemsIn(json).map((written) => {
    const item = itemSchema.parse(JSON.parse(written));
    const call = callOf(item);
    if (call) {
      const [value = call.arguments, field] = [
        shortened.arguments[place++],
        typeof item.input === 'string' ? 'input' : 'arguments',
      ];
      return value === call.arguments || typeof item[field] !== 'string'
        ? written
        : withMembers(written, { [field]: JSON.stringify(value) });
    }
    const field = message.role === 'tool' ? 'output' : 'content';
    // The outputs of built-in tools have shapes of their own, which a text cannot take.
    const takesText =
      message.role !== 'tool' || typeof item.output === 'string' || /^(function|custom_tool)_/.test(item.type ?? '');
    if (!partsOf(item) || !takesText || keepsContent(sent)) return written;
    const shape = shapeOf(message.role);
    const content = shortenContent(objectIn(written)[field], left, shape);
    // The first item takes all of the shortened text.
    left = { ...left, text: '…' };
    const wantsList = message.role === 'assistant' && isList(objectIn(written).content) && !isList(content);
    return withMembers(written, { [field]: wantsList ? joinArray([shape.textPart(JSON.parse(content))]) : content });
  });
}

export function writeMessage(sent: PromptMessage): string {
  const { role, message, shortened } = sent;
  if (message && isUnchanged(sent)) return message.json;
  const json =
    message?.json ?? (role === 'system' ? '{"instructions":null}' : JSON.stringify({ type: 'message', role }));
  if (isInstructions(json)) return joinObject({ instructions: surround(splitObject(json).instructions, sent) });
  const items = message && shortened ? shorten(sent, message, shortened) : itemsIn(json);
  const surrounded = (item: string): string =>
    withMembers(item, { content: surround(objectIn(item).content, sent, shapeOf(role).textPart) });
  return joinItems(items.map((item) => (objectIn(item).role ? surrounded(item) : item)));
}

export function writeBody(fields: Readonly<RawObject>, messages: readonly string[]): string {
  const input = messages
    .filter((json) => !isInstructions(json))
    .map((json) => (isList(json) ? json.slice(1, -1) : json));
  return joinObject({ ...fields, ...messages.filter(isInstructions).map(splitObject)[0], input: joinArray(input) });
}
