/** Content that is a string or a list of parts, as most formats have it. Parts stay the text that they came as. */

import type { PromptMessage, Shortened } from '../messages/prompt-message.js';
import { shortHash } from '../support/hash.js';
import { joinArray, listIn, objectIn, parseJson, withMembers } from '../support/json.js';

/** `aside` is sent and counted but not said, such as reasoning. */
export type PartKind = 'text' | 'media' | 'aside' | 'call';

export interface PartShape {
  kindOf(part: Record<string, unknown>): PartKind;
  textPart(text: string): string;
}

export const plainTextPart = (text: string): string => JSON.stringify({ type: 'text', text });

export const isList = (json: string | undefined): json is string => json?.startsWith('[') === true;

export const mediaHash = (part: object): string => shortHash(JSON.stringify({ ...part, cache_control: undefined }));

/** Every string in a value, since vendors nest their reasoning in different ways. */
export function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return value === '' ? [] : [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

/** A text with about the cost of a value. The model reads encrypted content as its plain text, which costs far less. */
export function costText(value: unknown): string {
  const plain = (text: string): string => (/^[\w+/=-]{200}/.test(text) ? text.slice(0, text.length / 4) : text);
  return stringsIn(value).map(plain).join('\n');
}

/** A call's arguments for a format that has them as an object. */
export const asObject = (json: string): string => (/^\s*\{/.test(json) && parseJson(json) !== undefined ? json : '{}');

/** Whether the text, and all that stands beside it, is as it came. */
export function keepsContent({ message, shortened }: PromptMessage): boolean {
  if (!shortened) return true;
  return (
    shortened.text === message?.text && message.reminders === '' && shortened.keepsMedia && shortened.keepsReasoning
  );
}

/** The shortened text takes the place of the first text part, and the cache mark of any part that goes. */
export function shortenParts(
  parts: readonly string[],
  shortened: Shortened,
  { kindOf, textPart }: PartShape,
): string[] {
  const kinds = parts.map((part) => kindOf(Object(JSON.parse(part))));
  const keeps = { text: false, call: true, media: shortened.keepsMedia, aside: shortened.keepsReasoning };
  const stays = (at: number): boolean => keeps[kinds[at] ?? 'text'];
  const mark = parts.map((part, at) => (stays(at) ? undefined : objectIn(part).cache_control)).findLast(Boolean);
  const text = shortened.text === '' ? [] : [withMembers(textPart(shortened.text), { cache_control: mark })];
  const place = kinds.includes('text') ? kinds.indexOf('text') : kinds.lastIndexOf('aside') + 1;
  const staying = (from: number, to?: number): string[] => parts.slice(from, to).filter((_, at) => stays(from + at));
  return [...staying(0, place), ...text, ...staying(place)];
}

/** A string where nothing but plain text is left. */
export function shortenContent(content: string | undefined, shortened: Shortened, shape: PartShape): string {
  const parts = shortenParts(listIn(content), shortened, shape);
  const isPlain = parts.every((part) => part === shape.textPart(shortened.text));
  return isPlain ? JSON.stringify(shortened.text) : joinArray(parts);
}

/** The content with the text that Pleat adds before and after it. */
export function surround(
  content: string | undefined,
  { before = [], after = [] }: PromptMessage,
  textPart = plainTextPart,
): string | undefined {
  if (before.length + after.length === 0) return content;
  if (isList(content)) return joinArray([...before.map(textPart), ...listIn(content), ...after.map(textPart)]);
  const text: string | null = JSON.parse(content ?? 'null');
  return JSON.stringify([...before, ...(text ? [text] : []), ...after].join('\n\n'));
}
