import type { AddressInfo } from 'node:net';
import Fastify from 'fastify';
import { serverSchema } from '../../config/schema.js';
import type { ChatRequest } from '../../formats/format.js';
import { DEFAULT_FORMAT, readStored } from '../../formats/index.js';
import { sum } from '../../support/numbers.js';
import { counterFor, OVERHEAD } from '../../tokens/counter.js';
import type { ExampleMessage } from '../example.js';
import { extractFrom } from './extract.js';

export const STAND_IN = { model: 'stand-in', window: 4096 } as const;

const NO_ANSWER =
  'I am the stand-in of the demo and no model, so I have no answer to this. ' +
  'The last forwarded prompt shows what a model would have had to answer from.';

/** What the demo has instead of a model server. */
export interface StandIn {
  readonly url: string;
  /** The recorded reply that the next chat gets. */
  nextReply: ExampleMessage | undefined;
  close(): Promise<void>;
}

/** It has no tokenizer of its own, so its usage is Pleat's count. */
function completionOf({ messages, tools }: ChatRequest, message: ExampleMessage): object {
  const counter = counterFor(STAND_IN.model);
  const prompt = OVERHEAD.prompt + counter.tools(tools) + sum(messages, (one) => counter.message(one));
  const completion = counter.message(readStored(JSON.stringify(message)));
  return {
    object: 'chat.completion',
    model: STAND_IN.model,
    choices: [{ index: 0, message, finish_reason: message.tool_calls ? 'tool_calls' : 'stop' }],
    usage: { prompt_tokens: prompt, completion_tokens: completion, total_tokens: prompt + completion },
  };
}

export async function startStandIn(): Promise<StandIn> {
  const { limits } = serverSchema.parse({});
  const app = Fastify({ forceCloseConnections: true });
  app.addContentTypeParser('application/json', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
  app.get('/v1/models', async () => ({
    object: 'list',
    data: [{ id: STAND_IN.model, object: 'model', context_length: STAND_IN.window }],
  }));
  app.post<{ Body: Buffer }>('/v1/chat/completions', async ({ body, headers }, reply) => {
    const request = await DEFAULT_FORMAT.readRequest(body, limits);
    const isSummary = headers['x-pleat-task'] === 'summary';
    const content = isSummary ? JSON.stringify(extractFrom(request.messages.at(-1)?.text ?? '')) : NO_ANSWER;
    if (!isSummary && !request.stream) {
      const message = standIn.nextReply ?? { role: 'assistant', content };
      standIn.nextReply = undefined;
      return completionOf(request, message);
    }
    return reply.type(DEFAULT_FORMAT.framing.contentType).send(DEFAULT_FORMAT.writeText(request, content));
  });
  await app.listen({ host: '127.0.0.1', port: 0 });
  const url = `http://127.0.0.1:${(app.server.address() as AddressInfo).port}/v1`;
  const standIn: StandIn = { url, nextReply: undefined, close: () => app.close() };
  return standIn;
}
