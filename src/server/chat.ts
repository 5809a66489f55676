import { once } from 'node:events';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { Activity } from '../pipeline/activity.js';
import { serveChat } from '../pipeline/pipeline.js';
import type { Relayed } from '../pipeline/relay.js';
import type { Services } from '../pipeline/services.js';
import { bodyOf } from './body.js';

declare module 'fastify' {
  interface FastifyRequest {
    activity: Activity | undefined;
  }
}

/** Any text as a header's value: what is not printable ASCII is percent-encoded. */
const printable = (text: string): string => text.replace(/[^\x20-\x7e]+/g, encodeURIComponent);

function headersOf({
  session,
  policy,
  mode,
  window,
  tokensIn,
  tokensSent,
  warnings,
}: Activity): Record<string, string> {
  return {
    'x-context-session': printable(session?.id ?? 'none'),
    'x-context-policy': policy,
    'x-context-mode': mode,
    'x-context-window': String(window ?? 'unknown'),
    'x-context-tokens-in': String(tokensIn),
    'x-context-tokens-sent': String(tokensSent),
    ...(warnings.length > 0 && { 'x-context-warning': warnings.join(', ') }),
  };
}

async function send(reply: FastifyReply, { status, headers, body }: Relayed, signal: AbortSignal): Promise<void> {
  const { raw } = reply.hijack();
  for (const [name, value] of Object.entries({ ...headers, ...reply.getHeaders() })) {
    if (value !== undefined) raw.setHeader(name, value);
  }
  raw.statusCode = status;
  if (typeof body === 'string' || Buffer.isBuffer(body)) return void raw.end(body);
  raw.flushHeaders();
  try {
    for await (const text of body) {
      if (!raw.write(text)) await once(raw, 'drain', { signal });
    }
    raw.end();
  } catch {
    // Without the last chunk of HTTP, no client takes the stream for a whole one.
    raw.socket?.destroySoon();
  }
}

export function registerChat(app: FastifyInstance, services: Services): void {
  async function handle(request: FastifyRequest, reply: FastifyReply): Promise<void> {
    const hangUp = new AbortController();
    const { signal } = hangUp;
    if (reply.raw.destroyed) hangUp.abort();
    reply.raw.once('close', () => reply.raw.writableFinished || hangUp.abort());
    const caller = { ...request.client, query: /\?(.*)/s.exec(request.url)?.[1], signal };
    const body = await bodyOf(request.raw, services);
    await serveChat(services, body, caller, {
      report(activity) {
        request.activity = activity;
        if (!reply.sent) reply.headers(headersOf(activity));
      },
      send: (relayed) => send(reply, relayed, signal),
    })
      .catch((error: unknown) => {
        if (!signal.aborted) throw error;
        reply.hijack();
      })
      .finally(body.reservation.release);
  }

  app.decorateRequest('activity');
  app.register(async (scope) => {
    // The bytes are kept as they came, whatever type the client names.
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser('*', (_request, _payload, done) => done(null));
    for (const url of ['/v1/chat/completions', '/chat/completions']) {
      scope.post(url, { config: { isChat: true } }, handle);
    }
  });
}
