import { setImmediate as nextTask } from 'node:timers/promises';
import { z } from 'zod';
import type { Tree } from '../config/validate.js';
import type { ChatRequest, RequestLimits, WireFormat } from '../formats/format.js';
import { FORMATS, formatNamed, NO_OWN_CALLS } from '../formats/index.js';
import { createPleat, type Logger } from '../index.js';
import type { Cache } from '../support/cache.js';
import { parseJson } from '../support/json.js';
import { SERVERS } from '../upstream/servers.js';
import type { Prompt } from './scores.js';

/** Ollama's has its words as `error`, and its code beside that. */
const errorSchema = z.object({
  error: z.union([z.object({ code: z.unknown().optional(), message: z.string() }), z.string()]),
  code: z.unknown().optional(),
});

export interface Client {
  readonly model: string;
  readonly replyTokens: number;
  readonly log: Logger;
  readonly signal: AbortSignal;
}

export interface Outcome {
  /** Undefined if Pleat refused, since what must go word for word is larger than the window. */
  readonly content: string | undefined;
  readonly tokens: number;
  /** NaN if it is not known. */
  readonly window: number;
}

/** Sends a chat through Pleat. */
export type Send = (session: string, prompt: Prompt) => Promise<Outcome>;

function contentOf(format: WireFormat, status: number, text: string): string | undefined {
  const relay = format.openReply(NO_OWN_CALLS, {});
  const reply = relay.nextRound();
  if (status === 200) relay.passWhole(text);
  if (status === 200 && !reply.failed) return reply.text;
  const { error = text.slice(0, 300), code } = errorSchema.safeParse(parseJson(text)).data ?? {};
  const fault = typeof error === 'string' ? { code, message: error } : error;
  if ((fault.code ?? code) === 'window_too_small') return undefined;
  throw new Error(`a request failed with status ${status}: ${fault.message}`);
}

/** Runs `work` with an instance of Pleat that has these options, and keeps its sessions in memory. */
export async function withPleat<T>(options: Tree, client: Client, work: (send: Send) => Promise<T>): Promise<T> {
  const { model, replyTokens, log, signal } = client;
  const pleat = createPleat({ ...options, logger: log, logLevel: 'debug' });
  const send: Send = async (session, { messages, tools }) => {
    const format = formatNamed(messages[0]?.format);
    const limit = format.writeQuestion({ prompt: '', outputLimit: replyTokens, fields: {} }, SERVERS.unknown, []);
    const fields = { ...limit, model: JSON.stringify(model), stream: 'false', tools };
    const body = format.writeBody(
      fields,
      messages.map(({ json }) => json),
    );
    // Nothing here waits on a socket, and a signal is heard only between tasks.
    await nextTask(undefined, { signal });
    const init = { method: 'POST', headers: { 'x-session-id': session }, body, signal: AbortSignal.any([signal]) };
    const response = await pleat.fetch(`http://pleat${format.routes[0]}`, init);
    return {
      content: contentOf(format, response.status, await response.text()),
      tokens: Number(response.headers.get('x-context-tokens-sent')),
      window: Number(response.headers.get('x-context-window')),
    };
  };
  return work(send).finally(pleat.close);
}

/** Stands where the model server would, and keeps the last request that reached it. */
export class Recorder {
  last: ChatRequest | undefined;
  readonly fetch: typeof fetch;

  constructor(limits: RequestLimits, cache: Cache) {
    this.fetch = async (url, init) => {
      const format = FORMATS.find(({ routes }) => String(url).endsWith(routes[0]));
      if (!format) return Response.json({ data: [] }, { status: String(url).endsWith('/v1/models') ? 200 : 404 });
      this.last = await format.readRequest(Buffer.from(init?.body as string), limits, cache);
      return new Response(format.writeText(this.last, 'Noted.'));
    };
  }
}
