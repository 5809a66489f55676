import { LRUCache } from 'lru-cache';
import type { Dispatcher } from 'undici';
import { Reply, readChunk } from '../formats/chat-completions/reply.js';
import { DONE, isEventStream, readEvents } from '../formats/sse.js';
import { shortHash } from '../support/hash.js';
import { timeoutIn } from '../upstream/connection.js';
import { type ClientHeaders, keysOf } from '../upstream/headers.js';
import { readOverflow } from '../upstream/overflow.js';
import { afterRefusal, isBadRequest, nextOmissions, type Omissions } from '../upstream/refusals.js';
import { SERVERS, type ServerKind } from '../upstream/servers.js';
import type { Upstream } from '../upstream/upstream.js';
import { SummaryError } from './answer.js';

/** The model that writes summaries, and how to reach it. */
export interface SummaryModel {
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

/** By model, from its last request that was answered. */
const learned = new LRUCache<string, Omissions>({ max: 1024, ttl: 3_600_000 });
/** Questions that were refused whatever was left out. A retry soon after is not sent. */
const hopeless = new LRUCache<string, SummaryError>({ max: 1024, ttl: 4 * 60_000 });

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
  { kind }: SummaryModel,
  { outputLimit, fields }: Question,
  { refused, suspects }: Omissions,
): Record<string, unknown> {
  const left = [...refused, ...suspects];
  const { limitField, streamUsage, noCutPlugin } = SERVERS[kind];
  const otherField = limitField === 'max_tokens' ? 'max_completion_tokens' : 'max_tokens';
  const all = {
    ...(noCutPlugin && { plugins: [noCutPlugin] }),
    ...fields,
    [left.includes(limitField) ? otherField : limitField]: outputLimit,
    // Streamed, because llama.cpp then notices at once that a chat has taken its place.
    stream: true,
    ...(streamUsage && !left.includes('stream') && { stream_options: { include_usage: true } }),
  };
  return Object.fromEntries(Object.entries(all).filter(([name]) => !left.includes(name)));
}

function post(
  summaryModel: SummaryModel,
  prompt: string,
  fields: object,
  signal: AbortSignal,
): Promise<Dispatcher.ResponseData> {
  const { upstream, model, headers, query, routing } = summaryModel;
  const body = JSON.stringify({ ...fields, ...routing, model, messages: [{ role: 'user', content: prompt }] });
  return upstream.post('/chat/completions', body, {
    headers: { ...headers, 'x-pleat-task': 'summary' },
    query,
    signal: AbortSignal.any([signal, AbortSignal.timeout(LONGEST_MS)]),
  });
}

/** Asks once, and again without the fields that the model refuses. Throws a SummaryError if it gets no whole reply. */
export async function ask(summaryModel: SummaryModel, question: Question, signal: AbortSignal): Promise<Reply> {
  const { upstream, model, headers } = summaryModel;
  const modelKey = shortHash(`${upstream.url} ${model}`);
  const questionKey = shortHash(JSON.stringify([modelKey, keysOf(headers), question]));
  const earlier = hopeless.get(questionKey);
  if (earlier) throw earlier;

  async function attempt(omissions: Omissions): Promise<Reply> {
    const optional = optionalFields(summaryModel, question, omissions);
    const response = await post(summaryModel, question.prompt, optional, signal);
    const { statusCode: status } = response;
    if (status === 200) {
      learned.set(modelKey, omissions, { noUpdateTTL: true });
      const reply = await readReply(response).catch((error: unknown) => Promise.reject(timeoutIn(error) ?? error));
      if (reply.failed) throw new SummaryError('the reply broke off or was an error');
      return reply;
    }
    const errorBody = await response.body.text();
    const fewer = afterRefusal(omissions, Object.keys(optional), status, errorBody);
    if (fewer) return attempt(fewer);
    const limit = readOverflow(status, errorBody)?.limit;
    if (limit) upstream.learnLimit(model, headers, limit);
    const retryMs = 1000 * (Number(response.headers['retry-after']) || 0);
    const error = new SummaryError(`${upstream.url} answered ${status}`, retryMs);
    if (isBadRequest(status, errorBody)) hopeless.set(questionKey, error);
    throw error;
  }
  return attempt(nextOmissions(learned.get(modelKey)));
}
