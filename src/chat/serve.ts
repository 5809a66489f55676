import { WindowTooSmall } from '../context/too-small.js';
import { writeAnswer } from '../openai/answer.js';
import { ApiError } from '../openai/errors.js';
import { readChatRequest } from '../openai/request.js';
import { SERVERS } from '../upstream/servers.js';
import { answerCommand } from './answers.js';
import { type Caller, type Chat, openChat } from './chat.js';
import type { Activity } from './events.js';
import { Exchange } from './exchange.js';
import type { Fitted } from './fit.js';
import { readOptions } from './options.js';
import { prepare } from './prepare.js';
import { record } from './record.js';
import { type Relayed, relay } from './relay.js';
import type { Services } from './services.js';
import { firstTerms } from './terms.js';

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

async function forward(chat: Chat, outlet: Outlet, began: number): Promise<void> {
  const exchange = new Exchange(chat, await prepare(chat, firstTerms(chat)));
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

async function respond(chat: Chat, outlet: Outlet, began: number): Promise<void> {
  if (!chat.command) return forward(chat, outlet, began);
  const addedMs = performance.now() - began;
  const { text, fitted } = await answerCommand(chat, chat.command);
  const { contentType, body } = writeAnswer(chat.request, text);
  outlet.report(activityOf(chat, fitted, addedMs));
  if (fitted.transcript.length > 0) record(chat, fitted);
  await outlet.send({ status: 200, headers: { 'content-type': contentType }, body });
}

/** One chat request, from its bytes to the end of its reply. Throws an ApiError for what the client must be told. */
export async function serveChat(services: Services, bytes: Buffer, caller: Caller, outlet: Outlet): Promise<void> {
  const began = performance.now();
  const request = await readChatRequest(bytes, services.settings.limits);
  const options = readOptions(caller.headers, request, services);
  const upstream = await services.upstreams.forModel(request.fields.model);
  const leave = services.queue.trafficOf(upstream).begin();
  try {
    const chat = await openChat({ services, caller, request, options, upstream });
    await respond(chat, outlet, began).catch((error: unknown) => {
      if (!(error instanceof WindowTooSmall)) throw error;
      const advice = options.window ? 'Raise X-Context-Window.' : SERVERS[chat.info.kind].raiseWindow;
      throw new ApiError(400, 'window_too_small', `${error.message} ${advice}`, 'messages');
    });
  } finally {
    leave();
  }
}
