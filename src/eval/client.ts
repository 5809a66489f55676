import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Logger } from 'pino';
import { Agent, request } from 'undici';
import { z } from 'zod';
import { configOf } from '../config/load.js';
import type { Tree } from '../config/validate.js';
import { writeBody } from '../formats/chat-completions/write.js';
import { openServices } from '../pipeline/services.js';
import { startProxy } from '../server/app.js';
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

/** Sends a chat through the proxy. */
export type Send = (session: string, prompt: Prompt) => Promise<Outcome>;

function contentOf(status: number, text: string): string | undefined {
  const { choices, error } = (text.startsWith('{') && bodySchema.safeParse(JSON.parse(text)).data) || {};
  if (status === 200 && choices) return choices[0]?.message.content ?? '';
  if (error?.code === 'window_too_small') return undefined;
  throw new Error(`a request failed with status ${status}: ${error?.message ?? text.slice(0, 300)}`);
}

function senderTo(origin: string, dispatcher: Agent, { model, replyTokens, signal }: Client): Send {
  return async (session, { messages, tools }) => {
    const fields = { model: JSON.stringify(model), max_tokens: String(replyTokens), ...(tools && { tools }) };
    const { statusCode, headers, body } = await request(`${origin}/v1/chat/completions`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', 'x-session-id': session },
      body: writeBody(
        fields,
        messages.map(({ json }) => json),
      ),
      dispatcher,
      signal,
    });
    return {
      content: contentOf(statusCode, await body.text()),
      tokens: Number(headers['x-context-tokens-sent']),
      window: Number(headers['x-context-window']),
    };
  };
}

/** Runs `work` with a proxy that has these settings, on loopback, with a store that is deleted afterwards. */
export async function withProxy<T>(settings: Tree, client: Client, work: (send: Send) => Promise<T>): Promise<T> {
  const dataDir = await mkdtemp(join(tmpdir(), 'pleat-eval-'));
  try {
    const config = configOf({ ...settings, host: '127.0.0.1', port: 0, dataDir });
    const proxy = await startProxy(openServices(config, client.log));
    // A slow model is the proxy's to time out.
    const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
    return await work(senderTo(proxy.origin, dispatcher, client)).finally(async () => {
      await dispatcher.destroy();
      await proxy.close();
    });
  } finally {
    await rm(dataDir, { recursive: true, force: true });
  }
}
