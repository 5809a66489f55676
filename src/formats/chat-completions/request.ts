import { z } from 'zod';
import type { Message } from '../../messages/message.js';
import { ApiError } from '../../support/api-error.js';
import {
  type Bounds,
  itemsOf,
  membersOf,
  NestingError,
  type RawObject,
  type Slice,
  TooManyValues,
  textAt,
} from '../../support/json.js';
import { eachPaced } from '../../support/pace.js';
import { readMessages } from '../read-messages.js';

const limit = z.number().nullish();

/** The fields that Pleat acts on. All others are forwarded unread. */
const fieldsSchema = z.object({
  model: z.string().default(''),
  stream: z.boolean().nullish(),
  stream_options: z.looseObject({ include_usage: z.boolean().nullish() }).nullish(),
  max_tokens: limit,
  max_completion_tokens: limit,
  n: limit,
  tools: z.array(z.object({ function: z.object({ name: z.string().nullish() }).nullish() })).nullish(),
  tool_choice: z.unknown().optional(),
  response_format: z.object({ type: z.string().nullish() }).nullish(),
  prompt_cache_key: z.string().nullish(),
});

export interface ChatRequest {
  readonly bytes: Buffer;
  /** Every field but `messages`, exactly as written. */
  readonly raw: Readonly<RawObject>;
  readonly fields: z.output<typeof fieldsSchema>;
  readonly messages: readonly Message[];
  /** The tool schemas, as JSON without spaces. */
  readonly tools: string;
}

export interface RequestLimits extends Bounds {
  readonly messages: number;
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

function messageSlices(bytes: Buffer, list: Slice | undefined, most: number): Slice[] {
  const isList = list && textAt(bytes, { start: list.start, end: list.start + 1 }) === '[';
  const slices = isList ? checked(['messages'], () => itemsOf(bytes, list, most + 1)) : [];
  if (slices.length === 0) {
    throw new ApiError(
      400,
      'invalid_field',
      'Bad field messages: it must be a list of one or more messages.',
      'messages',
    );
  }
  if (slices.length > most) {
    throw new ApiError(
      400,
      'too_many_messages',
      `The request has over ${most} messages (limits.messages).`,
      'messages',
    );
  }
  return slices;
}

export async function readChatRequest(bytes: Buffer, limits: RequestLimits): Promise<ChatRequest> {
  const members = topLevel(bytes, limits);
  const slices = messageSlices(bytes, members.get('messages'), limits.messages);
  members.delete('messages');
  const written = [...members].map(([key, slice]) => [key, textAt(bytes, slice)] as const);
  const values = Object.fromEntries(
    written.map(([key, json]) => [key, checked([key], (): unknown => JSON.parse(json))]),
  );
  const fields = checked([], () => fieldsSchema.parse(values));

  const messages: Message[] = [];
  await eachPaced(readMessages(bytes, slices, messages)).catch((error: unknown) => {
    throw refusalOf(['messages', messages.length], error);
  });
  const schemas = [values.tools, values.functions].filter((list) => Array.isArray(list) && list.length > 0);
  const tools = schemas.map((list) => JSON.stringify(list)).join('');
  return { bytes, raw: Object.fromEntries(written), fields, messages, tools };
}

export const LIMIT_FIELDS = ['max_tokens', 'max_completion_tokens'] as const;

/** The most that the client lets the model write. Ollama and llama.cpp take 0 and -1 for no limit. */
export function outputLimit({ fields }: ChatRequest): number | undefined {
  const most = Math.max(...LIMIT_FIELDS.map((name) => fields[name] ?? 0));
  return most > 0 ? most : undefined;
}
