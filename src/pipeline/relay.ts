import { nameOf, Reply, readChunk } from '../formats/chat-completions/reply.js';
import { StreamSplice, spliceWhole } from '../formats/chat-completions/splice.js';
import { DONE, isEventStream, readEvents, writeEvent } from '../formats/sse.js';
import { ApiError } from '../support/api-error.js';
import { relayedHeaders } from '../upstream/headers.js';
import { broke } from './errors.js';
import type { Answer, Exchange } from './exchange.js';

/** What goes to the client. A stream that throws has broken, and must not be ended as if it were whole. */
export interface Relayed {
  readonly status: number;
  readonly headers: Record<string, string | string[]>;
  readonly body: Buffer | string | AsyncIterable<string>;
}

const eventOf = (data: unknown): string => writeEvent({ data: JSON.stringify(data) });

/** Relays one round's stream into `reply`. Returns false if it opened with a refusal that has been mended. */
async function* relayRound(
  exchange: Exchange,
  { response }: Answer,
  reply: Reply,
  splice: StreamSplice,
): AsyncGenerator<string, boolean> {
  let [isDone, finishes] = [false, 0];
  for await (const events of readEvents(response.body)) {
    let text = '';
    for (const event of events) {
      if ('comment' in event || event.data === DONE) {
        isDone ||= 'data' in event;
        if ('comment' in event || !splice.holdsEnd || reply.failed) text += writeEvent(event);
        continue;
      }
      const chunk = readChunk(event.data);
      const mayBeRefusal = reply.isEmpty && (!chunk?.choices || chunk.error);
      if (mayBeRefusal && (await exchange.recover(response.statusCode, event.data))) return false;
      for (const { finish_reason } of chunk?.choices ?? []) finishes += Number(Boolean(finish_reason));
      const places = chunk ? reply.add(chunk) : [];
      reply.failed ||= event.event === 'error';
      const passed = chunk && !reply.failed ? splice.pass(event.data, chunk, places) : [event.data];
      for (const data of passed) text += writeEvent({ ...event, data });
    }
    if (text !== '') yield text;
  }
  if (!isDone && finishes < exchange.choices && !reply.failed) throw broke();
  return true;
}

async function* relayRounds(exchange: Exchange, first: Answer): AsyncGenerator<string> {
  const splice = new StreamSplice(exchange.ownNames, () => exchange.outgoing.hidesUsage);
  for (let answer = first; ; answer = await exchange.send()) {
    if (answer.errorBody) {
      const { error } = readChunk(answer.errorBody.toString()) ?? {};
      yield eventOf(error ? { error } : broke().body);
      return;
    }
    const reply = new Reply();
    splice.beginRound([...exchange.replies, reply]);
    if (!(yield* relayRound(exchange, answer, reply, splice)) || (await exchange.take(reply))) continue;
    if (splice.holdsEnd && !reply.failed) yield [...splice.close(), DONE].map((data) => writeEvent({ data })).join('');
    return;
  }
}

async function* relayStream(exchange: Exchange, first: Answer): AsyncGenerator<string> {
  try {
    yield* relayRounds(exchange, first);
  } catch (error) {
    yield eventOf((error instanceof ApiError ? error : broke(error)).body);
    throw error;
  }
}

/** Sends the request, and gives the reply as the client is to see it. */
export async function relay(exchange: Exchange): Promise<Relayed> {
  for (;;) {
    const answer = await exchange.send();
    const { statusCode: status, headers, body } = answer.response;
    const head = { status, headers: relayedHeaders(headers) };
    if (answer.errorBody) return { ...head, body: answer.errorBody };
    if (isEventStream(headers['content-type'])) return { ...head, body: relayStream(exchange, answer) };

    const bytes = await body.arrayBuffer().then(Buffer.from<ArrayBuffer>, (error) => Promise.reject(broke(error)));
    const chunk = readChunk(bytes.toString());
    // Some gateways send their errors with status 200.
    if (chunk?.error && (await exchange.recover(status, bytes.toString()))) continue;
    const reply = new Reply();
    if (chunk) reply.add(chunk);
    if (await exchange.take(reply)) continue;
    const { replies, ownNames } = exchange;
    const isPlain = replies.length === 1 && !reply.calls.some((call) => ownNames.includes(nameOf(call)));
    return {
      ...head,
      body: isPlain || !chunk?.choices?.length ? bytes : spliceWhole(bytes.toString(), replies, ownNames),
    };
  }
}
