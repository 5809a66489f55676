import { clip } from '../compaction/digest/text.js';
import { hides } from '../compaction/state.js';
import { messageFrom } from '../formats/chat-completions/message.js';
import { nameOf } from '../formats/chat-completions/reply.js';
import { outputLimit } from '../formats/chat-completions/request.js';
import { writeMessage } from '../formats/chat-completions/write.js';
import type { Message } from '../messages/message.js';
import { isUnchanged } from '../messages/prompt-message.js';
import { encode } from '../session/encoding.js';
import type { UsageChange } from '../session/sessions.js';
import { added, type Latest, type Point, type StoredPrompt, type Totals, type Usage } from '../session/usage.js';
import { joinObject } from '../support/json.js';
import { sum } from '../support/numbers.js';
import { type Chat, memoryOwner } from './chat.js';
import { embedderFor } from './embedder.js';
import type { Exchange } from './exchange.js';
import type { PreparedPrompt } from './prompt.js';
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
  return messageFrom({ role: 'assistant', content, ...(calls.length > 0 && { tool_calls: calls }) });
}

function totalsOf({ prepared, replies }: Exchange): Partial<Totals> {
  return {
    requests: 1,
    tokensIn: prepared.tokensIn,
    tokensSent: prepared.tokens,
    promptTokens: sum(replies, ({ usage }) => usage?.prompt ?? 0),
    completionTokens: sum(replies, ({ usage }) => usage?.completion ?? 0),
    cachedTokens: sum(replies, ({ usage }) => usage?.cached ?? 0),
    toolRounds: Math.max(0, replies.length - 1),
  };
}

function latestOf(
  chat: Chat,
  prepared: PreparedPrompt,
  exchange: Exchange | undefined,
  reply: Message | undefined,
): Latest {
  const { request, profile, counter } = chat;
  const reported = exchange?.replies.at(-1)?.usage;
  return {
    model: request.fields.model,
    policy: profile.policy,
    profile: profile.name,
    window: prepared.limits.window ?? null,
    outputLimit: outputLimit(request) ?? null,
    checkpoint: prepared.plan.layoutId || null,
    breakdown: prepared.breakdown,
    promptTokens: reported?.prompt ?? prepared.tokens,
    completionTokens: reported?.completion || (reply ? counter.message(reply) : 0),
  };
}

/** Messages that went unchanged are named by their place, since the transcript holds them already. */
function promptOf({ whole }: Chat, { prepared, outgoing }: Exchange): StoredPrompt {
  const offset = whole.transcript.length - prepared.transcript.length;
  return {
    fields: joinObject(outgoing.fields),
    messages: prepared.prompt.map((shown) =>
      shown.index !== undefined && isUnchanged(shown) ? offset + shown.index : writeMessage(shown),
    ),
  };
}

function titleOf(transcript: readonly Message[]): string {
  const opening = transcript.find(({ role, text }) => role === 'user' && text.trim() !== '')?.text ?? '';
  return clip(opening.trimStart(), TITLE_CHARACTERS).toWellFormed();
}

async function changeOf(
  chat: Chat,
  prepared: PreparedPrompt,
  exchange: Exchange | undefined,
  before: Usage,
): Promise<UsageChange> {
  const { services, handle, whole } = chat;
  const at = Math.max(Date.now(), before.lastUsedAt + 1);
  const usage = { ...before, lastUsedAt: at, totals: added(before.totals, exchange ? totalsOf(exchange) : {}) };
  const reply = exchange && replyOf(exchange);
  const keepsText = services.settings.store.transcripts;
  const changes =
    keepsText && (await services.transcripts.changesFor(handle.key, before.shelf, whole.transcript, reply));
  // A side request, such as one for a title, counts, but is not what the session is about.
  if (changes === undefined) return { usage };

  const latest = { latest: latestOf(chat, prepared, exchange, reply), measured: exchange?.measured ?? before.measured };
  const text = changes && { title: titleOf(whole.transcript), shelf: changes.shelf, additions: prepared.additions };
  const records = { ...(changes ? changes.records : {}) };
  if (exchange) {
    const point: Point = { at, tokensIn: prepared.tokensIn, tokensSent: prepared.tokens, folded: exchange.hasFolded };
    records[pointName(usage.totals.requests % KEPT_POINTS)] = encode(point);
    if (changes) records.prompt = encode(promptOf(chat, exchange));
  }
  return { usage: { ...usage, ...latest, ...text }, records };
}

/** Writes down what happened, without anyone waiting. A command that Pleat answered has no exchange. */
export function record(chat: Chat, prepared: PreparedPrompt, exchange?: Exchange): void {
  const { services, handle, profile, reservation } = chat;
  const embedder = embedderFor(chat);
  if (embedder && profile.memory.enabled) {
    inBackground(services, Promise.resolve(services.memories.catchUp(memoryOwner(chat), embedder)));
  }
  if (!handle.exists || handle.fault) return;
  // Both are queued now, so that the session's next request finds them done.
  if (!handle.isStored) inBackground(services, handle.update());
  const written = services.sessions.updateUsage(handle.key, (usage) => changeOf(chat, prepared, exchange, usage));
  reservation.keepFor(written);
  const needsVectors = embedder && profile.recall.mode !== 'off' && hides(prepared.plan.layout);
  inBackground(services, needsVectors ? written.then(() => prepared.search.embedMissing()) : written);
}
