import { randomUUID } from 'node:crypto';
import { messageFrom } from '../formats/chat-completions/message.js';
import { argumentsOf, nameOf, type Reply, type WireCall } from '../formats/chat-completions/reply.js';
import type { Message } from '../messages/message.js';
import { sum } from '../support/numbers.js';
import { OVERHEAD } from '../tokens/counter.js';
import type { Round } from './attempt.js';
import type { Chat } from './chat.js';
import type { PreparedPrompt } from './prompt.js';

/** In less, no result is of any use. */
const LEAST_RESULT_TOKENS = 24;
/** A result may cost this many times the allowance for pushed recall. */
const RESULT_ALLOWANCES = 2;

/** The round of `fitted` after `asides`. If they do not fit, the model must answer without them. */
export function roundOf(
  { counter }: Chat,
  prepared: PreparedPrompt,
  toolRounds: readonly Message[],
  isLast: boolean,
): Round {
  const { budget, credit } = prepared.plan;
  const spent = sum(toolRounds, (message) => counter.message(message));
  const withoutTools = prepared.tokens - sum(prepared.tools, ({ schema }) => counter.tools(schema));
  const fits = (tokens: number): boolean => toolRounds.length === 0 || tokens + spent - credit <= budget.hardLimit;
  if (!isLast && fits(prepared.tokens))
    return { prepared, toolRounds, tools: prepared.tools, tokens: prepared.tokens + spent };
  if (fits(withoutTools)) return { prepared, toolRounds, tools: [], tokens: withoutTools + spent };
  return { prepared, toolRounds: [], tools: [], tokens: withoutTools };
}

/** A call as a strict server takes it back. Mistral insists on an id of nine letters and digits. */
function echoOf(call: WireCall): WireCall {
  const { index, ...fields } = call;
  let json = argumentsOf(call);
  try {
    JSON.parse(json);
  } catch {
    json = '{}';
  }
  const id = call.id || randomUUID().replaceAll('-', '').slice(0, 9);
  return { type: 'function', ...fields, id, function: { ...call.function, arguments: json } };
}

/** Answers a reply's calls of Pleat's tools. Gives that reply and the results, as messages for the next round. */
export async function answerCalls(chat: Chat, { prepared, tokens }: Round, reply: Reply): Promise<Message[]> {
  const { counter, profile } = chat;
  const calls = reply.calls.flatMap((call) => {
    const tool = prepared.tools.find(({ name }) => name === nameOf(call));
    return tool ? [{ tool, json: argumentsOf(call), echo: echoOf(call) }] : [];
  });
  const asking = messageFrom({ ...reply.message, tool_calls: calls.map(({ echo }) => echo) });
  const room = prepared.plan.budget.hardLimit + prepared.plan.credit - tokens - counter.message(asking);
  // Half is left for the next call and the answer.
  const forResults = Math.min(room / 2, RESULT_ALLOWANCES * profile.recall.maxTokens);
  const each = Math.max(
    LEAST_RESULT_TOKENS,
    Math.floor(forResults / calls.length) - OVERHEAD.message - OVERHEAD.result,
  );
  const results: Message[] = [];
  for (const { tool, json, echo } of calls) {
    results.push(messageFrom({ role: 'tool', tool_call_id: echo.id, content: await tool.answer(json, each) }));
  }
  return [asking, ...results];
}
