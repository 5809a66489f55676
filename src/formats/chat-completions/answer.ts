import { randomUUID } from 'node:crypto';
import { DONE, writeEvent } from '../sse.js';
import type { ChatRequest } from './request.js';

const NO_USAGE = { prompt_tokens: 0, completion_tokens: 0, total_tokens: 0 };

export function contentTypeOf({ fields }: ChatRequest): string {
  return fields.stream ? 'text/event-stream' : 'application/json';
}

/** A reply of Pleat's own, in the form that the request asks for. */
export function writeAnswer({ fields }: ChatRequest, content: string): string {
  const frame = { id: `chatcmpl-${randomUUID()}`, created: Math.floor(Date.now() / 1000), model: fields.model };
  const message = { role: 'assistant', content };
  if (!fields.stream) {
    const choices = [{ index: 0, message, finish_reason: 'stop' }];
    return JSON.stringify({ ...frame, object: 'chat.completion', choices, usage: NO_USAGE });
  }
  const chunks = [
    { choices: [{ index: 0, delta: message, finish_reason: null }] },
    { choices: [{ index: 0, delta: {}, finish_reason: 'stop' }] },
    ...(fields.stream_options?.include_usage ? [{ choices: [], usage: NO_USAGE }] : []),
  ].map((chunk) => JSON.stringify({ ...frame, object: 'chat.completion.chunk', ...chunk }));
  return [...chunks, DONE].map((data) => writeEvent({ data })).join('');
}
