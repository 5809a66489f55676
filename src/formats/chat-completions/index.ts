import { randomUUID } from 'node:crypto';
import { joinArray, joinObject } from '../../support/json.js';
import type { ChatRequest, WireFormat } from '../format.js';
import { openAiError } from '../replies.js';
import { DONE, SERVER_EVENTS, writeEvent } from '../streams.js';
import { ID, readMessage } from './message.js';
import { CompletionRelay } from './relay.js';
import { asksForUsage, readRequest, writeFields, writeQuestion } from './request.js';
import { writeMessage } from './write.js';

const NO_USAGE = { prompt_tokens: 0, completion_tokens: 0, total_tokens: 0 };

function writeText(request: ChatRequest, content: string): string {
  const frame = { id: `chatcmpl-${randomUUID()}`, created: Math.floor(Date.now() / 1000), model: request.model };
  const message = { role: 'assistant', content };
  if (!request.stream) {
    const choices = [{ index: 0, message, finish_reason: 'stop' }];
    return JSON.stringify({ ...frame, object: 'chat.completion', choices, usage: NO_USAGE });
  }
  const chunks = [
    { choices: [{ index: 0, delta: message, finish_reason: null }] },
    { choices: [{ index: 0, delta: {}, finish_reason: 'stop' }] },
    ...(asksForUsage(request) ? [{ choices: [], usage: NO_USAGE }] : []),
  ].map((chunk) => JSON.stringify({ ...frame, object: 'chat.completion.chunk', ...chunk }));
  return [...chunks, DONE].map((data) => writeEvent({ data })).join('');
}

/** OpenAI's Chat Completions. */
export const chatCompletions: WireFormat = {
  id: ID,
  routes: ['/v1/chat/completions', '/chat/completions'],
  framing: SERVER_EVENTS,
  label: "OpenAI's Chat Completions",
  servedBy: 'nearly every model server',
  endingFields: ['stop', 'max_tokens', 'max_completion_tokens', 'n_predict'],
  isMarkedIn: () => false,
  readRequest: async (...given) => ({ ...(await readRequest(...given)), format: chatCompletions }),
  readMessage,
  writeMessage,
  writeTool: (tool) => JSON.stringify({ type: 'function', function: tool }),
  writeResult: ({ id }, content) => JSON.stringify({ role: 'tool', tool_call_id: id, content }),
  writeFields,
  writeQuestion,
  writeBody: (fields, messages) => joinObject({ ...fields, messages: joinArray(messages) }),
  openReply: (own, { n }) => new CompletionRelay(own, Math.max(1, Number(n) || 1)),
  writeText,
  writeError: openAiError,
};
