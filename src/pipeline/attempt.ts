import { type ChatRequest, LIMIT_FIELDS } from '../formats/chat-completions/request.js';
import { writeBody, writeMessage } from '../formats/chat-completions/write.js';
import type { Message } from '../messages/message.js';
import { isUnchanged } from '../messages/prompt-message.js';
import { joinArray, joinObject, type RawObject, splitArray, splitObject } from '../support/json.js';
import { noCutFields, SERVERS, type ServerKind } from '../upstream/servers.js';
import type { OwnTool } from './own-tools.js';
import type { PreparedPrompt } from './prompt.js';

/** One request to the model. */
export interface Round {
  readonly prepared: PreparedPrompt;
  /** The calls of Pleat's own tools so far, with their results. */
  readonly toolRounds: readonly Message[];
  readonly tools: readonly OwnTool[];
  /** All of it, in Pleat's count. */
  readonly tokens: number;
}

export interface Outgoing {
  readonly body: Buffer | string;
  /** All but the messages. */
  readonly fields: Readonly<RawObject>;
  /** Pleat asked for the stream's usage, and the client did not. */
  readonly hidesUsage: boolean;
}

/** The output limits that are more than the window has left, lowered to that. */
function loweredLimits({ fields }: ChatRequest, { prepared, tokens }: Round): RawObject {
  const { budget, credit } = prepared.plan;
  if (prepared.limits.window === undefined) return {};
  const free = budget.window - (tokens - credit);
  const left = Math.max(1, Math.floor(Math.max(free - budget.margin, free / 2) * prepared.correction.scale));
  return Object.fromEntries(LIMIT_FIELDS.filter((name) => (fields[name] ?? 0) > left).map((name) => [name, `${left}`]));
}

function keepsMessages({ messages }: ChatRequest, { prepared: { prompt }, toolRounds }: Round): boolean {
  return (
    toolRounds.length === 0 &&
    prompt.length === messages.length &&
    prompt.every((shown, index) => isUnchanged(shown) && shown.message?.id === messages[index]?.id)
  );
}

/** The client's very bytes if nothing needs to change. */
export function outgoingOf(request: ChatRequest, round: Round, kind: ServerKind): Outgoing {
  const { raw, fields: given } = request;
  const changes = loweredLimits(request, round);
  if (round.tools.length > 0) {
    const theirs = given.tools && raw.tools ? splitArray(raw.tools) : [];
    changes.tools = joinArray([...theirs, ...round.tools.map(({ schema }) => schema)]);
  }
  if (Object.keys(changes).length === 0 && keepsMessages(request, round)) {
    return { body: request.bytes, fields: raw, hidesUsage: false };
  }
  const hidesUsage = SERVERS[kind].streamUsage && given.stream === true && !given.stream_options?.include_usage;
  if (hidesUsage) {
    const theirs = given.stream_options && raw.stream_options ? splitObject(raw.stream_options) : {};
    changes.stream_options = joinObject({ ...theirs, include_usage: 'true' });
  }
  const fields = { ...raw, ...changes, ...noCutFields(kind, raw) };
  const messages = [...round.prepared.prompt.map(writeMessage), ...round.toolRounds.map(({ json }) => json)];
  return { body: writeBody(fields, messages), fields, hidesUsage };
}
