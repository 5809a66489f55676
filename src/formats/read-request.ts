import { z } from 'zod';
import type { Message } from '../messages/message.js';
import { ApiError } from '../support/api-error.js';
import type { Cache } from '../support/cache.js';
import {
  type Bounds,
  itemsOf,
  membersOf,
  NestingError,
  type RawObject,
  type Slice,
  TooManyValues,
  textAt,
} from '../support/json.js';
import { eachPaced } from '../support/pace.js';
import type { RequestLimits } from './format.js';
import { type MessageReader, readMessages } from './read-messages.js';

/** What differs between the formats' bodies. */
export interface BodyShape<Values> extends MessageReader {
  /** The field that lists the messages. */
  readonly list: string;
  /** The other fields that Pleat acts on. The rest is forwarded unread. */
  readonly schema: z.ZodType<Values>;
}

/** What is wrong with the field at `path`, as a 400. Any other error stays as it is. */
function refusalOf(path: readonly (string | number)[], error: unknown): unknown {
  const issue = error instanceof z.ZodError ? error.issues[0] : undefined;
  const name = z.core.toDotPath([...path, ...(issue?.path ?? [])]);
  if (issue) return new ApiError(400, 'invalid_field', `Bad field ${name}: ${issue.message}.`, name);
  if (!(error instanceof SyntaxError)) return error;
  const where = name ? ` in ${name}` : '';
  // JSON.parse goes on to quote the source, and an error may be logged.
  const cause = error.message.replace(/, (\.{3})?".*/s, '');
  return new ApiError(400, 'invalid_json', `The body is not a valid JSON object${where}: ${cause}.`);
}

function checked<T>(path: readonly (string | number)[], read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw refusalOf(path, error);
  }
}

function topLevel(bytes: Buffer, { nesting, values }: Bounds): Map<string, Slice> {
  try {
    return checked([], () => membersOf(bytes, undefined, { nesting, values }));
  } catch (error) {
    if (error instanceof TooManyValues) {
      throw new ApiError(400, 'too_many_values', `The body holds over ${values} JSON values (limits.values).`);
    }
    if (!(error instanceof NestingError)) throw error;
    throw new ApiError(400, 'nesting_too_deep', `The body nests deeper than ${nesting} levels (limits.nesting).`);
  }
}

function slicesOf(bytes: Buffer, name: string, list: Slice | undefined, most: number): Slice[] {
  const isList = list && textAt(bytes, { start: list.start, end: list.start + 1 }) === '[';
  const slices = isList ? checked([name], () => itemsOf(bytes, list, most + 1)) : [];
  const refusal = (code: string, message: string): ApiError => new ApiError(400, code, message, name);
  if (slices.length === 0)
    throw refusal('invalid_field', `Bad field ${name}: it must be a list of one or more messages.`);
  if (slices.length > most)
    throw refusal('too_many_messages', `The request has over ${most} messages (limits.messages).`);
  return slices;
}

/** A body's messages, and its other fields both as written and as checked. */
export async function readBodyAs<Values>(
  shape: BodyShape<Values>,
  bytes: Buffer,
  limits: RequestLimits,
  cache: Cache | undefined,
): Promise<{ fields: RawObject; values: Values; messages: Message[] }> {
  const members = topLevel(bytes, limits);
  const slices = slicesOf(bytes, shape.list, members.get(shape.list), limits.messages);
  members.delete(shape.list);
  const written = [...members].map(([key, slice]) => [key, textAt(bytes, slice)] as const);
  const parsed = written.map(([key, json]) => [key, checked([key], (): unknown => JSON.parse(json))]);
  const values = checked([], () => shape.schema.parse(Object.fromEntries(parsed)));

  const messages: Message[] = [];
  let done = 0;
  await eachPaced(readMessages(bytes, slices, shape, cache), ([more, count]) => {
    messages.push(...more);
    done += count;
  }).catch((error: unknown) => {
    throw refusalOf([shape.list, done], error);
  });
  return { fields: Object.fromEntries(written), values, messages };
}
