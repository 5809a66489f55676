// How clients and strict servers speak each wire format. Tests write their chats as Chat Completions, and a dialect
// has `write` for the client, `read` and `reply` for the server, and `ask`, which goes through the format's own SDK.
import OpenAI from 'openai';
import { messages } from './messages.js';
import { ollama } from './ollama.js';
import { responses } from './responses.js';

const chatCompletions = {
  id: 'chat-completions',
  route: '/v1/chat/completions',
  write: (body) => body,
  read: (body) => body,
  streamedError: (message) => `data: ${JSON.stringify({ error: { message } })}\n\n`,

  async ask(origin, { stream, ...body }, defaultHeaders) {
    const { completions } = new OpenAI({ baseURL: `${origin}/v1`, apiKey: 'none', maxRetries: 0, defaultHeaders }).chat;
    const streamed = () =>
      completions.stream({ ...body, stream_options: { include_usage: true } }).finalChatCompletion();
    const { choices, usage } = await (stream ? streamed() : completions.create(body));
    const { content, tool_calls = [] } = choices[0].message;
    const calls = tool_calls.map((made) => [made.function.name, JSON.parse(made.function.arguments)]);
    return { text: content ?? '', calls, written: usage.completion_tokens };
  },
};

export const DIALECTS = [chatCompletions, messages, responses, ollama];
