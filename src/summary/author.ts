import { LRUCache } from 'lru-cache';
import type { Dispatcher } from 'undici';
import { DONE, isEventStream, readEvents } from '../openai/events.js';
import { Reply, readChunk } from '../openai/reply.js';
import { shortHash } from '../support/hash.js';
import type { ClientHeaders } from '../upstream/headers.js';
import { readOverflow } from '../upstream/overflow.js';
import { refusedField } from '../upstream/refusals.js';
import { SERVERS, type ServerKind } from '../upstream/servers.js';
import type { Upstream } from '../upstream/upstream.js';
import { SummaryError } from './answer.js';

/** The model that writes summaries, and how to reach it. */
export interface Author {
  readonly upstream: Upstream;
  readonly kind: ServerKind;
  readonly model: string;
  /** In Pleat's count. */
  readonly window: number;
  /** The client's key, if this is the client's upstream. It lives in memory only. */
  readonly headers: ClientHeaders;
  readonly query: string | undefined;
  /** Fields by which the client limits who may see its text, as OpenRouter's `provider` does. Never left out. */
  readonly routing?: Readonly<Record<string, unknown>>;
}

export interface Question {
  readonly prompt: string;
  readonly outputLimit: number;
  /** Sampler settings and the like. A model may refuse any of them. */
  readonly fields: Readonly<Record<string, unknown>>;
}

const LONGEST_MS = 15 * 60_000;

/** The fields that each model has refused. */
const refused = new LRUCache<string, readonly string[]>({ max: 1024, ttl: 3_600_000 });

async function readReply({ headers, body }: Dispatcher.ResponseData): Promise<Reply> {
  const reply = new Reply();
  if (!isEventStream(headers['content-type'])) {
    reply.add(readChunk(await body.text()) ?? { error: true });
    return reply;
  }
  let isDone = false;
  for await (const events of readEvents(body)) {
    for (const event of events.filter((event) => 'data' in event)) {
      isDone ||= event.data === DONE;
      reply.add(readChunk(event.data) ?? {});
    }
  }
  reply.failed ||= !isDone && !reply.finish;
  return reply;
}

function optionalFields(
  { kind }: Author,
  { outputLimit, fields }: Question,
  left: readonly string[],
): Record<string, unknown> {
  const { limitField, streamUsage } = SERVERS[kind];
  const otherField = limitField === 'max_tokens' ? 'max_completion_tokens' : 'max_tokens';
  const all = {
    ...fields,
    [left.includes(limitField) ? otherField : limitField]: outputLimit,
    // Streamed, because llama.cpp then notices at once that a chat has taken its place.
    stream: true,
    ...(streamUsage && !left.includes('stream') && { stream_options: { include_usage: true } }),
  };
  return Object.fromEntries(Object.entries(all).filter(([name]) => !left.includes(name)));
}

/** Asks once, and again without each field that the model refuses. Throws a SummaryError if it gets no whole reply. */
export async function ask(author: Author, question: Question, signal: AbortSignal): Promise<Reply> {
  const { upstream, model, headers, query } = author;
  const key = shortHash(`${upstream.url} ${model}`);
  const left = refused.get(key) ?? [];
  const optional = optionalFields(author, question, left);
  const body = JSON.stringify({
    ...optional,
    ...author.routing,
    model,
    messages: [{ role: 'user', content: question.prompt }],
  });
  const response = await upstream.post('/chat/completions', body, {
    headers: { ...headers, 'x-pleat-task': 'summary' },
    query,
    signal: AbortSignal.any([signal, AbortSignal.timeout(LONGEST_MS)]),
  });
  if (response.statusCode === 200) {
    const reply = await readReply(response);
    if (reply.failed) throw new SummaryError('the reply broke off or was an error');
    return reply;
  }
  const complaint = await response.body.text();
  const field = refusedField(response.statusCode, complaint, Object.keys(optional));
  if (field) {
    refused.set(key, [...left, field]);
    return ask(author, question, signal);
  }
  const limit = readOverflow(response.statusCode, complaint)?.limit;
  if (limit) upstream.learnLimit(model, headers, limit);
  const retryMs = 1000 * (Number(response.headers['retry-after']) || 0);
  throw new SummaryError(`${upstream.url} answered ${response.statusCode}`, retryMs);
}
