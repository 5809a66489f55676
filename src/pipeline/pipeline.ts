import { setTimeout as sleep } from 'node:timers/promises';
import { WindowTooSmall } from '../compaction/too-small.js';
import { contentTypeOf, writeAnswer } from '../formats/chat-completions/answer.js';
import { readChatRequest } from '../formats/chat-completions/request.js';
import { writeEvent } from '../formats/sse.js';
import type { Activity } from './activity.js';
import { type Caller, type Chat, openChat } from './chat.js';
import { answerCommand } from './command-answers.js';
import type { Command } from './commands.js';
import { tooSmall } from './errors.js';
import { Exchange } from './exchange.js';
import { prepare } from './fold.js';
import { certainLimits, knownLimits } from './limits.js';
import { readOptions } from './options.js';
import { fit, type PreparedPrompt } from './prompt.js';
import type { Body } from './read-body.js';
import { record } from './record.js';
import { type Relayed, relay } from './relay.js';
import type { Services } from './services.js';

const PATIENCE_MS = 3000;

/** Where a request's outcome goes. */
export interface Responder {
  /** What is being done with the request. Called again when that changes. */
  report(activity: Activity): void;
  /** Resolves once the client has it all, or has gone. */
  send(reply: Relayed): Promise<void>;
}

function activityOf(chat: Chat, prepared: PreparedPrompt, addedMs: number, exchange?: Exchange): Activity {
  const { handle, request, profile, options, info, warnings } = chat;
  return {
    at: Date.now(),
    session: handle.exists ? { key: handle.key, id: handle.session.id } : null,
    model: request.fields.model,
    policy: profile.policy,
    mode: profile.name,
    window: prepared.limits.window ?? options.window ?? info.window ?? null,
    tokensIn: prepared.tokensIn,
    tokensSent: prepared.tokens,
    folded: exchange?.hasFolded ?? prepared.plan.checkpoint !== undefined,
    recalled: prepared.additions.recalled !== '',
    toolRounds: Math.max(0, (exchange?.replies.length ?? 0) - 1),
    warnings: [...(handle.fault ? [handle.fault] : []), ...warnings],
    addedMs,
  };
}

async function withinLimits(chat: Chat, attempt: typeof fit): Promise<PreparedPrompt> {
  return attempt(chat, knownLimits(chat)).catch((error: unknown) => {
    if (!(error instanceof WindowTooSmall)) throw error;
    return attempt(chat, certainLimits(chat));
  });
}

async function forward(chat: Chat, responder: Responder, began: number): Promise<void> {
  const exchange = new Exchange(chat, await withinLimits(chat, prepare));
  const addedMs = performance.now() - began;
  const report = (): void => responder.report(activityOf(chat, exchange.prepared, addedMs, exchange));
  try {
    const reply = await relay(exchange);
    report();
    await responder.send(reply);
  } finally {
    report();
    record(chat, exchange.prepared, exchange);
  }
}

/** Comments until `body` is there, since a client gives up on a silent stream long before a slow model is done. */
async function* keepingAlive(body: Promise<string>): AsyncGenerator<string> {
  for (let text: string | undefined; text === undefined; ) {
    text = await Promise.race([body, sleep(PATIENCE_MS, undefined, { ref: false })]);
    yield text ?? writeEvent({ comment: 'compacting' });
  }
}

async function carryOut(chat: Chat, command: Command, responder: Responder, began: number): Promise<void> {
  const before = await withinLimits(chat, fit);
  const addedMs = performance.now() - began;
  responder.report(activityOf(chat, before, addedMs));
  const body = answerCommand(chat, command, before).then(({ text, prepared }) => {
    responder.report(activityOf(chat, prepared, addedMs));
    if (prepared.transcript.length > 0) record(chat, prepared);
    return writeAnswer(chat.request, text);
  });
  const isStream = chat.request.fields.stream === true;
  const ready = await (isStream ? Promise.race([body, sleep(PATIENCE_MS, undefined, { ref: false })]) : body);
  const headers = { 'content-type': contentTypeOf(chat.request) };
  await responder.send({ status: 200, headers, body: ready ?? keepingAlive(body) });
  await body;
}

/** One chat request, from its bytes to the end of its reply. Throws an ApiError for what the client must be told. */
export async function serveChat(
  services: Services,
  { bytes, reservation }: Body,
  caller: Caller,
  responder: Responder,
): Promise<void> {
  const began = performance.now();
  const request = await readChatRequest(bytes, services.settings.limits);
  const options = readOptions(caller.headers, request, services);
  const upstream = await services.upstreams.forModel(request.fields.model);
  const leave = services.queue.trafficOf(upstream).begin();
  try {
    const chat = await openChat({ services, caller, request, reservation, options, upstream });
    const served = chat.command ? carryOut(chat, chat.command, responder, began) : forward(chat, responder, began);
    await served.catch((error: unknown) => {
      throw error instanceof WindowTooSmall ? tooSmall(chat, error) : error;
    });
  } finally {
    leave();
  }
}
