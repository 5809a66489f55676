/** One chat request, from its bytes to the end of its reply. Read it from the top. */

import { setTimeout as sleep } from 'node:timers/promises';
import { WindowTooSmall } from '../compaction/plan.js';
import type { ChatRequest, WireFormat } from '../formats/format.js';
import { ApiError } from '../support/api-error.js';
import { broke } from '../upstream/connection.js';
import { relayedHeaders } from '../upstream/headers.js';
import { lost, send } from '../upstream/send.js';
import { workAhead } from './ahead.js';
import { answerCommand, fitNext } from './command-answers.js';
import type { Command } from './commands.js';
import { type Arrival, type Caller, modelUseOf, openContext, type RequestContext } from './context.js';
import { Exchange, tooSmall } from './exchange.js';
import { certainLimits, knownLimits } from './limits.js';
import { readOptions } from './options.js';
import { prepare } from './prepare.js';
import { fit, type PreparedPrompt } from './prompt.js';
import type { Body } from './read-body.js';
import { record } from './record.js';
import { activityOf, type Head, type ReplyStream, type Responder, writeInTime } from './responder.js';
import type { Services } from './services.js';

export interface Incoming extends Body {
  readonly format: WireFormat;
  readonly caller: Caller;
}

/** A client gives up on a silent stream long before a slow model has written a summary. */
const KEEP_ALIVE_MS = 3000;

/** Throws an ApiError for what the client must be told, unless its reply has begun. */
export async function serveChat(services: Services, incoming: Incoming, responder: Responder): Promise<void> {
  const began = performance.now();
  const arrival = await readRequest(services, incoming);
  // On a server with one slot, background work stops until this chat is over.
  const endTraffic = services.queue.trafficOf(arrival.upstream).begin();
  let answered: [RequestContext, Exchange] | undefined;
  try {
    answered = await answerChat(arrival, responder, began);
  } finally {
    endTraffic();
  }
  if (answered) workAhead(...answered);
}

/** Gives nothing for a command, which reaches no model. */
async function answerChat(
  arrival: Arrival,
  responder: Responder,
  began: number,
): Promise<[RequestContext, Exchange] | undefined> {
  const context = await openContext(arrival);
  const prepared = await withinLimits(context, context.command ? fitNext : prepare);
  const addedMs = performance.now() - began;
  if (context.command) {
    await runCommand(context, context.command, prepared, responder, addedMs);
    return undefined;
  }

  const exchange = new Exchange(context, prepared);
  const report = (): void => responder.report(activityOf(context, exchange.round.prepared, addedMs, exchange));
  await sendRounds(context, exchange, responder, report).finally(() => {
    report();
    record(context, exchange.round.prepared, exchange);
  });
  return [context, exchange];
}

/** What `serveChat` would send. It stores nothing, and asks no model. */
export async function previewChat(services: Services, incoming: Incoming): Promise<[RequestContext, Exchange]> {
  const context = await openContext(await readRequest(services, incoming));
  return [context, new Exchange(context, await withinLimits(context, fit))];
}

async function readRequest(services: Services, { format, bytes, reservation, caller }: Incoming): Promise<Arrival> {
  const request = await format.readRequest(bytes, services.settings.limits, services.cache);
  services.wording.refresh();
  const options = readOptions(caller.headers, request, services);
  const upstream = caller.upstream ?? (await services.upstreams.forModel(request.model));
  return { services, caller, request, reservation, options, upstream };
}

/** Before a request is refused as too large, it is tried without the limits that Pleat has only inferred. */
function withinLimits(context: RequestContext, attempt: typeof fit): Promise<PreparedPrompt> {
  return attempt(context, knownLimits(context))
    .catch((error: unknown) =>
      error instanceof WindowTooSmall ? attempt(context, certainLimits(context)) : Promise.reject(error),
    )
    .catch((error: unknown) => Promise.reject(error instanceof WindowTooSmall ? tooSmall(context, error) : error));
}

/** The one send loop. It goes round again after an overflow, a refused feature, or a call of Pleat's own tools. */
async function sendRounds(
  context: RequestContext,
  exchange: Exchange,
  responder: Responder,
  report: () => void,
): Promise<void> {
  const { request, caller } = context;
  const { format } = request;
  const relay = format.openReply(exchange.own, request.fields);
  const to = modelUseOf(context);
  let stream: ReplyStream | undefined;
  try {
    rounds: for (;;) {
      const { round } = exchange;
      exchange.sent = { round };
      const chat = { route: request.route, headers: round.headers ?? caller.headers };
      const { statusCode: status, headers, body } = await send(to, chat, round.body, caller.signal);
      exchange.sent.status = status;
      const head = { status, headers: relayedHeaders(headers) };
      const reply = relay.nextRound(round.hidesUsage);

      if (status < 300 && (stream || format.framing.matches(headers['content-type']))) {
        report();
        stream ??= responder.openStream(head);
        for await (const events of format.framing.read(body)) {
          let text = '';
          for (const event of events) {
            // Some servers refuse in a stream's first event.
            if (reply.isEmpty && 'data' in event && (await exchange.recover(status, event.data))) continue rounds;
            text += relay.pass(event);
          }
          if (text !== '') await writeInTime(stream, text);
        }
        if (!reply.isWhole && !reply.failed) throw broke();
        if (await exchange.takeReply(reply)) continue;
        return stream.end(relay.end());
      }

      const bytes = Buffer.from(
        await body.arrayBuffer().catch((error: unknown) => lost(to, caller.signal, broke(error))),
      );
      const changed = status < 300 ? relay.passWhole(bytes.toString()) : undefined;
      // Some gateways send their errors with status 200.
      if ((status >= 300 || reply.failed) && (await exchange.recover(status, bytes.toString()))) continue;
      if (status < 300 && (await exchange.takeReply(reply))) continue;
      report();
      return stream ? stream.end(relay.fail(bytes.toString())) : responder.send(head, changed ?? bytes);
    }
  } catch (thrown) {
    const error = thrown instanceof WindowTooSmall ? tooSmall(context, thrown) : thrown;
    if (!stream) throw error;
    // The kind alone, since a message may quote the chat.
    if (!caller.signal.aborted)
      context.services.log.warn({ kind: Object(error).code ?? Object(error).name }, 'A stream ended early');
    stream.abort(relay.fail(format.writeError(error instanceof ApiError ? error : broke(error))));
  }
}

function headOf({ format, stream }: ChatRequest): Head {
  return { status: 200, headers: { 'content-type': stream ? format.framing.contentType : 'application/json' } };
}

/** A command is answered by Pleat, and reaches no model. */
async function runCommand(
  context: RequestContext,
  command: Command,
  before: PreparedPrompt,
  responder: Responder,
  addedMs: number,
): Promise<void> {
  const { request } = context;
  responder.report(activityOf(context, before, addedMs));
  const answer = answerCommand(context, command, before).then(({ text, prepared }) => {
    responder.report(activityOf(context, prepared, addedMs));
    if (context.whole.transcript.length > 0) record(context, prepared);
    return request.format.writeText(request, text);
  });
  let stream: ReplyStream | undefined;
  try {
    while (request.stream && !(await Promise.race([answer, sleep(KEEP_ALIVE_MS, '', { ref: false })]))) {
      stream ??= responder.openStream(headOf(request));
      await stream.write(request.format.framing.keepAlive);
    }
    return stream ? stream.end(await answer) : responder.send(headOf(request), await answer);
  } catch (error) {
    if (!stream) throw error instanceof WindowTooSmall ? tooSmall(context, error) : error;
    stream.abort('');
    await answer;
  }
}
