import type { AddressInfo } from 'node:net';
import Fastify from 'fastify';
import type { Limits } from '../config/schema.js';
import { type ChatRequest, readChatRequest } from '../formats/chat-completions/request.js';

const REPLY = {
  object: 'chat.completion',
  choices: [{ index: 0, message: { role: 'assistant', content: 'Noted.' }, finish_reason: 'stop' }],
};

/** Stands where the model server would, and keeps the last request that reached it. */
export interface Recorder {
  readonly url: string;
  last: ChatRequest | undefined;
  close(): Promise<void>;
}

export async function startRecorder(limits: Limits): Promise<Recorder> {
  const app = Fastify({ forceCloseConnections: true, bodyLimit: limits.bodyBytes });
  app.addContentTypeParser('application/json', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
  app.get('/v1/models', async () => ({ object: 'list', data: [] }));
  app.post<{ Body: Buffer }>('/v1/chat/completions', async ({ body }) => {
    recorder.last = await readChatRequest(body, limits);
    return REPLY;
  });
  await app.listen({ host: '127.0.0.1', port: 0 });
  const url = `http://127.0.0.1:${(app.server.address() as AddressInfo).port}/v1`;
  const recorder: Recorder = { url, last: undefined, close: () => app.close() };
  return recorder;
}
