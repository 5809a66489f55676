import { z } from 'zod';
import { createMessage, type Message, type Role } from '../../messages/message.js';
import { isUnchanged, type PromptMessage } from '../../messages/prompt-message.js';
import { shortHash } from '../../support/hash.js';
import { joinArray, joinObject, listIn, objectIn, splitObject, withMembers } from '../../support/json.js';
import { asObject, surround } from '../parts.js';

export const ID = 'ollama';

const ROLES: readonly Role[] = ['system', 'user', 'assistant', 'tool'];
const text = z.string().nullish();

const messageSchema = z.object({
  role: z.string().min(1),
  content: text,
  thinking: text,
  images: z.array(z.string()).nullish(),
  tool_calls: z.array(z.object({ id: text, function: z.object({ name: text }).nullish() })).nullish(),
  tool_call_id: text,
  tool_name: text,
});

export function readMessage(json: string, id: string = shortHash(json)): Message {
  const wire = messageSchema.parse(JSON.parse(json));
  const written = wire.tool_calls?.length ? listIn(splitObject(json).tool_calls) : [];
  return createMessage({
    format: ID,
    json,
    id,
    role: ROLES.find((role) => role === wire.role.toLowerCase()) ?? 'other',
    text: wire.content ?? '',
    calls: (wire.tool_calls ?? []).map(({ id, function: made }, at) => ({
      // Where there are no ids, a result names its tool, and position decides between equal names.
      id: id || (made?.name ?? ''),
      name: made?.name ?? '',
      arguments: objectIn(objectIn(written[at]).function).arguments ?? '{}',
    })),
    callId: wire.tool_call_id || (wire.tool_name ?? ''),
    media: (wire.images ?? []).map((image) => shortHash(image)),
    aside: wire.thinking ?? '',
  });
}

export function writeMessage(sent: PromptMessage): string {
  const { role, message, shortened } = sent;
  if (message && isUnchanged(sent)) return message.json;
  const fields = message ? splitObject(message.json) : { role: JSON.stringify(role) };
  if (message && shortened) {
    if (shortened.text !== message.text || message.reminders !== '') fields.content = JSON.stringify(shortened.text);
    if (!shortened.keepsMedia) fields.images = undefined;
    if (!shortened.keepsReasoning) fields.thinking = undefined;
    const calls = listIn(fields.tool_calls).map((call, at) => {
      const value = shortened.arguments[at];
      if (value === undefined || value === message.calls[at]?.arguments) return call;
      return withMembers(call, { function: withMembers(objectIn(call).function, { arguments: asObject(value) }) });
    });
    if (calls.length > 0) fields.tool_calls = joinArray(calls);
  }
  return joinObject({ ...fields, content: surround(fields.content, sent) });
}
