import type { Call } from '../../messages/message.js';
import { isUnchanged, type PromptMessage, type Shortened } from '../../messages/prompt-message.js';
import { joinArray, joinObject, type RawObject, splitArray, splitObject, withMembers } from '../../support/json.js';
import { isAsidePart, isMediaPart } from './message.js';

export const textPart = (text: string): string => JSON.stringify({ type: 'text', text });
const isList = (json: string | undefined): json is string => json?.startsWith('[') === true;

function shortenContent(content: string | undefined, { text, keepsMedia, keepsReasoning }: Shortened): string {
  const parts = isList(content) ? splitArray(content) : [];
  const reasoning = parts.filter((part) => keepsReasoning && isAsidePart(JSON.parse(part)));
  const media = parts.filter((part) => keepsMedia && isMediaPart(JSON.parse(part)));
  if (reasoning.length + media.length === 0) return JSON.stringify(text);
  return joinArray([...reasoning, ...(text === '' ? [] : [textPart(text)]), ...media]);
}

function withArguments(call: string, value: string): string {
  const { custom, function: made } = splitObject(call);
  const json = JSON.stringify(value);
  if (custom && !made?.startsWith('{')) return withMembers(call, { custom: withMembers(custom, { input: json }) });
  return withMembers(call, { function: withMembers(made, { arguments: json }) });
}

function shortenCalls(fields: RawObject, calls: readonly Call[], shortened: Shortened): void {
  const written = isList(fields.tool_calls) ? splitArray(fields.tool_calls) : [];
  shortened.arguments.forEach((value, index) => {
    if (value === calls[index]?.arguments) return;
    const call = written[index];
    if (call) written[index] = withArguments(call, value);
    else fields.function_call = withMembers(fields.function_call, { arguments: JSON.stringify(value) });
  });
  if (written.length > 0) fields.tool_calls = joinArray(written);
}

function surround(content: string | undefined, before: readonly string[], after: readonly string[]): string {
  if (isList(content)) return joinArray([...before.map(textPart), ...splitArray(content), ...after.map(textPart)]);
  const text: string | null = JSON.parse(content ?? 'null');
  return JSON.stringify([...before, ...(text ? [text] : []), ...after].join('\n\n'));
}

/** The JSON of a message of the prompt. Every field that is not changed stays as the client wrote it. */
export function writeMessage(sent: PromptMessage): string {
  const { role, message, shortened, before = [], after = [] } = sent;
  if (message && isUnchanged(sent)) return message.json;
  const fields = message ? splitObject(message.json) : { role: JSON.stringify(role) };
  if (message && shortened) {
    const keepsParts = !isList(fields.content) || (shortened.keepsMedia && shortened.keepsReasoning);
    const sameContent = shortened.text === message.text && message.reminders === '' && keepsParts;
    if (!sameContent) fields.content = shortenContent(fields.content, shortened);
    shortenCalls(fields, message.calls, shortened);
    // Emptied and not removed: DeepSeek insists on the field.
    for (const name of ['reasoning_content', 'reasoning']) {
      if (!shortened.keepsReasoning && fields[name]) fields[name] = '""';
    }
  }
  if (before.length + after.length > 0) fields.content = surround(fields.content, before, after);
  return joinObject(fields);
}
