import { setTimeout as sleep } from 'node:timers/promises';
import { WindowTooSmall } from '../context/too-small.js';
import { contentTypeOf, writeAnswer } from '../openai/answer.js';
import { writeEvent } from '../openai/events.js';
import { readChatRequest } from '../openai/request.js';
import { answerCommand } from './answers.js';
import { type Caller, type Chat, openChat } from './chat.js';
import type { Command } from './commands.js';
import { tooSmall } from './errors.js';
import type { Activity } from './events.js';
import { Exchange } from './exchange.js';
import { type Fitted, fit } from './fit.js';
import { readOptions } from './options.js';
import { prepare } from './prepare.js';
import type { Body } from './read-body.js';
import { record } from './record.js';
import { type Relayed, relay } from './relay.js';
import type { Services } from './services.js';
import { firstTerms, sureTerms } from './terms.js';

const PATIENCE_MS = 3000;

/** Where a request's outcome goes. */
export interface Outlet {
  /** What is being done with the request. Called again when that changes. */
  report(activity: Activity): void;
  /** Resolves once the client has it all, or has gone. */
  send(reply: Relayed): Promise<void>;
}

function activityOf(chat: Chat, fitted: Fitted, addedMs: number, exchange?: Exchange): Activity {
  const { seat, request, profile, options, info, warnings } = chat;
  return {
    at: Date.now(),
    session: seat.exists ? { key: seat.key, id: seat.session.id } : null,
    model: request.fields.model,
    policy: profile.policy,
    mode: profile.name,
    window: fitted.terms.window ?? options.window ?? info.window ?? null,
    tokensIn: fitted.tokensIn,
    tokensSent: fitted.tokens,
    folded: exchange?.hasFolded ?? fitted.plan.checkpoint !== undefined,
    recalled: fitted.additions.recalled !== '',
    toolRounds: Math.max(0, (exchange?.replies.length ?? 0) - 1),
    warnings: [...(seat.fault ? [seat.fault] : []), ...warnings],
    addedMs,
  };
}

async function underTerms(chat: Chat, attempt: typeof fit): Promise<Fitted> {
  return attempt(chat, firstTerms(chat)).catch((error: unknown) => {
    if (!(error instanceof WindowTooSmall)) throw error;
    return attempt(chat, sureTerms(chat));
  });
}

async function forward(chat: Chat, outlet: Outlet, began: number): Promise<void> {
  const exchange = new Exchange(chat, await underTerms(chat, prepare));
  const addedMs = performance.now() - began;
  const report = (): void => outlet.report(activityOf(chat, exchange.fitted, addedMs, exchange));
  try {
    const reply = await relay(exchange);
    report();
    await outlet.send(reply);
  } finally {
    report();
    record(chat, exchange.fitted, exchange);
  }
}

/** Comments until `body` is there, since a client gives up on a silent stream long before a slow model is done. */
async function* keepingAlive(body: Promise<string>): AsyncGenerator<string> {
  for (let text: string | undefined; text === undefined; ) {
    text = await Promise.race([body, sleep(PATIENCE_MS, undefined, { ref: false })]);
    yield text ?? writeEvent({ comment: 'compacting' });
  }
}

async function carryOut(chat: Chat, command: Command, outlet: Outlet, began: number): Promise<void> {
  const before = await underTerms(chat, fit);
  const addedMs = performance.now() - began;
  outlet.report(activityOf(chat, before, addedMs));
  const body = answerCommand(chat, command, before).then(({ text, fitted }) => {
    outlet.report(activityOf(chat, fitted, addedMs));
    if (fitted.transcript.length > 0) record(chat, fitted);
    return writeAnswer(chat.request, text);
  });
  const isStream = chat.request.fields.stream === true;
  const ready = await (isStream ? Promise.race([body, sleep(PATIENCE_MS, undefined, { ref: false })]) : body);
  const headers = { 'content-type': contentTypeOf(chat.request) };
  await outlet.send({ status: 200, headers, body: ready ?? keepingAlive(body) });
  await body;
}

/** One chat request, from its bytes to the end of its reply. Throws an ApiError for what the client must be told. */
export async function serveChat(
  services: Services,
  { bytes, reservation }: Body,
  caller: Caller,
  outlet: Outlet,
): Promise<void> {
  const began = performance.now();
  const request = await readChatRequest(bytes, services.settings.limits);
  const options = readOptions(caller.headers, request, services);
  const upstream = await services.upstreams.forModel(request.fields.model);
  const leave = services.queue.trafficOf(upstream).begin();
  try {
    const chat = await openChat({ services, caller, request, reservation, options, upstream });
    const served = chat.command ? carryOut(chat, chat.command, outlet, began) : forward(chat, outlet, began);
    await served.catch((error: unknown) => {
      throw error instanceof WindowTooSmall ? tooSmall(chat, error) : error;
    });
  } finally {
    leave();
  }
}
