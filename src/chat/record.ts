import { hides } from '../context/gauge.js';
import { joinObject } from '../openai/json.js';
import { writeMessage } from '../openai/message.js';
import { nameOf } from '../openai/reply.js';
import { outputLimit } from '../openai/request.js';
import { writeShown } from '../openai/write.js';
import { encode } from '../session/format.js';
import type { UsageChange } from '../session/sessions.js';
import { added, type Latest, type Point, type StoredPrompt, type Totals, type Usage } from '../session/usage.js';
import { clip } from '../summary/digest/text.js';
import { sum } from '../support/numbers.js';
import type { Message } from '../transcript/message.js';
import { isUnchanged } from '../transcript/shown.js';
import { type Chat, memoryOwner } from './chat.js';
import { embedderFor } from './embedder.js';
import type { Exchange } from './exchange.js';
import type { Fitted } from './fit.js';
import { inBackground } from './services.js';

/** The chart of a session shows its newest requests. */
export const KEPT_POINTS = 500;
const TITLE_CHARACTERS = 80;

export const pointName = (request: number): string => `request:${request}`;

/** The model's reply as the client saw it. */
function replyOf({ replies, ownNames }: Exchange): Message | undefined {
  const last = replies.at(-1);
  const content = replies.map(({ text }) => text).join('');
  const theirs = last?.calls.filter((call) => !ownNames.includes(nameOf(call))) ?? [];
  const calls = theirs.map(({ index, ...call }) => ({ type: 'function', ...call }));
  if (!last || last.failed || (content === '' && calls.length === 0)) return undefined;
  return writeMessage({ role: 'assistant', content, ...(calls.length > 0 && { tool_calls: calls }) });
}

function totalsOf({ fitted, replies }: Exchange): Partial<Totals> {
  return {
    requests: 1,
    tokensIn: fitted.tokensIn,
    tokensSent: fitted.tokens,
    promptTokens: sum(replies, ({ usage }) => usage?.prompt ?? 0),
    completionTokens: sum(replies, ({ usage }) => usage?.completion ?? 0),
    cachedTokens: sum(replies, ({ usage }) => usage?.cached ?? 0),
    toolRounds: Math.max(0, replies.length - 1),
  };
}

function latestOf(chat: Chat, fitted: Fitted, exchange: Exchange | undefined, reply: Message | undefined): Latest {
  const { request, profile, counter } = chat;
  const reported = exchange?.replies.at(-1)?.usage;
  return {
    model: request.fields.model,
    policy: profile.policy,
    profile: profile.name,
    window: fitted.terms.window ?? null,
    outputLimit: outputLimit(request) ?? null,
    checkpoint: fitted.plan.layoutId || null,
    breakdown: fitted.breakdown,
    promptTokens: reported?.prompt ?? fitted.tokens,
    completionTokens: reported?.completion || (reply ? counter.message(reply) : 0),
  };
}

/** Messages that went unchanged are named by their place, since the transcript holds them already. */
function promptOf({ whole }: Chat, { fitted, outgoing }: Exchange): StoredPrompt {
  const offset = whole.transcript.length - fitted.transcript.length;
  return {
    fields: joinObject(outgoing.fields),
    messages: fitted.prompt.map((shown) =>
      shown.index !== undefined && isUnchanged(shown) ? offset + shown.index : writeShown(shown),
    ),
  };
}

function titleOf(transcript: readonly Message[]): string {
  const opening = transcript.find(({ role, text }) => role === 'user' && text.trim() !== '')?.text ?? '';
  return clip(opening.trimStart(), TITLE_CHARACTERS).toWellFormed();
}

async function changeOf(
  chat: Chat,
  fitted: Fitted,
  exchange: Exchange | undefined,
  before: Usage,
): Promise<UsageChange> {
  const { services, seat, whole } = chat;
  const at = Math.max(Date.now(), before.lastUsedAt + 1);
  const usage = { ...before, lastUsedAt: at, totals: added(before.totals, exchange ? totalsOf(exchange) : {}) };
  const reply = exchange && replyOf(exchange);
  const keepsText = services.settings.store.transcripts;
  const shelving = keepsText && (await services.transcripts.shelve(seat.key, before.shelf, whole.transcript, reply));
  // A side request, such as one for a title, counts, but is not what the session is about.
  if (shelving === undefined) return { usage };

  const latest = { latest: latestOf(chat, fitted, exchange, reply), measured: exchange?.measured ?? before.measured };
  const text = shelving && { title: titleOf(whole.transcript), shelf: shelving.shelf, additions: fitted.additions };
  const records = { ...(shelving ? shelving.records : {}) };
  if (exchange) {
    const point: Point = { at, tokensIn: fitted.tokensIn, tokensSent: fitted.tokens, folded: exchange.hasFolded };
    records[pointName(usage.totals.requests % KEPT_POINTS)] = encode(point);
    if (shelving) records.prompt = encode(promptOf(chat, exchange));
  }
  return { usage: { ...usage, ...latest, ...text }, records };
}

/** Writes down what happened, without anyone waiting. A command that Pleat answered has no exchange. */
export function record(chat: Chat, fitted: Fitted, exchange?: Exchange): void {
  const { services, seat, profile, reservation } = chat;
  const embedder = embedderFor(chat);
  if (embedder && profile.memory.enabled) {
    inBackground(services, Promise.resolve(services.memories.catchUp(memoryOwner(chat), embedder)));
  }
  if (!seat.exists || seat.fault) return;
  // Both are queued now, so that the session's next request finds them done.
  if (!seat.isStored) inBackground(services, seat.update());
  const written = services.sessions.updateUsage(seat.key, (usage) => changeOf(chat, fitted, exchange, usage));
  reservation.keepFor(written);
  const needsVectors = embedder && profile.recall.mode !== 'off' && hides(fitted.plan.layout);
  inBackground(services, needsVectors ? written.then(() => fitted.search.embedMissing()) : written);
}
