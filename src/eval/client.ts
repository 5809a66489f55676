import { setImmediate as nextTask } from 'node:timers/promises';
import { z } from 'zod';
import type { Tree } from '../config/validate.js';
import type { ChatRequest, RequestLimits } from '../formats/format.js';
import { DEFAULT_FORMAT } from '../formats/index.js';
import { createPleat, type Logger } from '../index.js';
import type { Cache } from '../support/cache.js';
import { parseJson } from '../support/json.js';
import type { Prompt } from './scores.js';

const bodySchema = z.object({
  choices: z.array(z.object({ message: z.object({ content: z.string().nullish() }) })).optional(),
  error: z.object({ code: z.unknown().optional(), message: z.string() }).optional(),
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

function contentOf(status: number, text: string): string | undefined {
  const { choices, error } = bodySchema.safeParse(parseJson(text)).data ?? {};
  if (status === 200 && choices) return choices[0]?.message.content ?? '';
  if (error?.code === 'window_too_small') return undefined;
  throw new Error(`a request failed with status ${status}: ${error?.message ?? text.slice(0, 300)}`);
}

/** Runs `work` with an instance of Pleat that has these options, and keeps its sessions in memory. */
export async function withPleat<T>(options: Tree, client: Client, work: (send: Send) => Promise<T>): Promise<T> {
  const { model, replyTokens, log, signal } = client;
  const pleat = createPleat({ ...options, logger: log, logLevel: 'debug' });
  const send: Send = async (session, { messages, tools }) => {
    const fields = { model: JSON.stringify(model), max_tokens: String(replyTokens), tools };
    const body = DEFAULT_FORMAT.writeBody(
      fields,
      messages.map(({ json }) => json),
    );
    // Nothing here waits on a socket, and a signal is heard only between tasks.
    await nextTask(undefined, { signal });
    const init = { method: 'POST', headers: { 'x-session-id': session }, body, signal: AbortSignal.any([signal]) };
    const response = await pleat.fetch(`http://pleat${DEFAULT_FORMAT.routes[0]}`, init);
    return {
      content: contentOf(response.status, await response.text()),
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
      if (!String(url).endsWith(DEFAULT_FORMAT.routes[0]))
        return Response.json({ data: [] }, { status: String(url).endsWith('/v1/models') ? 200 : 404 });
      this.last = await DEFAULT_FORMAT.readRequest(Buffer.from(init?.body as string), limits, cache);
      return new Response(DEFAULT_FORMAT.writeText(this.last, 'Noted.'));
    };
  }
}
