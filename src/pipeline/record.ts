import type { Breakdown } from '../compaction/breakdown.js';
import { hides } from '../compaction/state.js';
import { callAnswered, type Message } from '../messages/message.js';
import { RECALL_TOOL } from '../selection/lookup.js';
import { encode } from '../session/encoding.js';
import { promptChanges } from '../session/last-prompt.js';
import type { UsageChange } from '../session/sessions.js';
import { added, KEPT_POINTS, type Latest, type Point, pointName, type Totals, type Usage } from '../session/usage.js';
import type { Changes } from '../store/store.js';
import { smallest, sum } from '../support/numbers.js';
import { clip } from '../support/text.js';
import { memoryOwner, type RequestContext } from './context.js';
import { deferredOf } from './deferral.js';
import type { Exchange } from './exchange.js';
import type { PreparedPrompt } from './prompt.js';
import type { Round } from './round.js';
import { embedderFor } from './search.js';
import { inBackground } from './services.js';
import { ledgerFor } from './statuses.js';
import { embedTools, keepOffer } from './tool-state.js';

const TITLE_CHARACTERS = 80;

function totalsOf({ sent: { round }, earlierRounds, replies }: Exchange): Partial<Totals> {
  return {
    requests: 1,
    tokensIn: round.prepared.tokensIn,
    tokensSent: round.tokens + sum(earlierRounds, Number),
    promptTokens: sum(replies, ({ usage }) => usage?.prompt ?? 0),
    completionTokens: sum(replies, ({ usage }) => usage?.completion ?? 0),
    cachedTokens: sum(replies, ({ usage }) => usage?.cached ?? 0),
    toolRounds: Math.max(0, replies.length - 1),
  };
}

/** The last round's: with the calls of Pleat's own tools and their results, and without a tool that was withdrawn. */
function breakdownOf(
  { counter }: RequestContext,
  { prepared: { breakdown, ...prepared }, ownMessages, tokens }: Round,
): Breakdown {
  const cost = (messages: readonly Message[]): number => sum(messages, (message) => counter.message(message));
  const recalls = ownMessages.filter((message, at) =>
    [...message.calls, callAnswered(ownMessages, at)].some((call) => call?.name === RECALL_TOOL),
  );
  return {
    ...breakdown,
    tools: breakdown.tools + tokens - prepared.tokens - cost(ownMessages),
    recalled: breakdown.recalled + cost(recalls),
    toolResults: breakdown.toolResults + cost(ownMessages) - cost(recalls),
  };
}

function plannedOf(
  { request, profile, options, usualProfile, handle, info }: RequestContext,
  prepared: PreparedPrompt,
): Latest {
  return {
    model: request.model,
    policy: profile.policy,
    profile: profile.name,
    window: prepared.limits.window ?? null,
    outputLimit: request.outputLimit ?? null,
    checkpoint: prepared.plan.layoutId || null,
    breakdown: prepared.breakdown,
    frame: {
      server: info.kind,
      window: prepared.limits.window ?? smallest([options.window ?? info.window, request.window, info.limit]) ?? null,
      fixed: prepared.plan.fixed - prepared.breakdown.rules,
      reserve: prepared.plan.reserve,
      replaced: handle.replaced,
      surroundings: handle.surroundings,
    },
    ...(prepared.deferral && { deferred: deferredOf(prepared.deferral) }),
    promptTokens: prepared.tokens,
    completionTokens: 0,
    edition: handle.session.edition,
    modes: { asked: options.profile?.name ?? null, usual: usualProfile },
  };
}

function sentOf(context: RequestContext, { sent: { round }, replies }: Exchange, reply: Message | undefined): Latest {
  const reported = replies.at(-1)?.usage;
  return {
    ...plannedOf(context, round.prepared),
    breakdown: breakdownOf(context, round),
    promptTokens: reported?.prompt ?? round.tokens,
    completionTokens: reported?.completion || (reply ? context.counter.message(reply) : 0),
  };
}

/** A command sends nothing, so the latest request's figures stay. Only a fold that it stored is new. */
function afterCommand(context: RequestContext, prepared: PreparedPrompt, latest: Latest | null): Latest {
  if (!latest || latest.isUnsent) return { ...plannedOf(context, prepared), isUnsent: true };
  const fold = context.handle.session.checkpoints.find(({ id }) => id === prepared.plan.layoutId);
  return fold ? { ...latest, checkpoint: fold.id } : latest;
}

function promptRecords(context: RequestContext, { sent: { round, status } }: Exchange): Promise<Changes> {
  const { services, handle, request, whole } = context;
  const notes = whole.notes.flatMap(({ at, joined }) => (joined === undefined ? at : []));
  const facts = { format: request.format.id, serverStatus: status ?? null, ledger: ledgerFor(context, round), notes };
  return promptChanges(services, handle.key, facts, round.body);
}

function pointOf({ sent: { round }, earlierRounds, hasFolded }: Exchange, at: number): Point {
  const sizes = { tokensIn: round.prepared.tokensIn, tokensSent: round.tokens };
  return { at, ...sizes, ...(earlierRounds.length > 0 && { earlierRounds }), folded: hasFolded };
}

function titleOf(transcript: readonly Message[]): string {
  const opening = transcript.find(({ role, text }) => role === 'user' && text.trim() !== '')?.text ?? '';
  return clip(opening.trimStart(), TITLE_CHARACTERS).toWellFormed();
}

async function changeOf(
  context: RequestContext,
  prepared: PreparedPrompt,
  exchange: Exchange | undefined,
  before: Usage,
): Promise<UsageChange> {
  const { services, handle, whole } = context;
  const at = Math.max(Date.now(), before.lastUsedAt + 1);
  const totals = added(before.totals, exchange ? totalsOf(exchange) : {});
  const keepsText = services.settings.store.transcripts;
  const carried = { ...handle.carriedOver(before), ...(!keepsText && { additions: null }) };
  const usage = { ...before, ...carried, lastUsedAt: at, totals };
  const reply = exchange?.reply;
  const changes =
    keepsText && (await services.transcripts.changesFor(handle.key, before.shelf, whole.transcript, reply));
  // A side request, such as one for a title, counts, but is not what the session is about.
  if (changes === undefined) return { usage };

  const latest = exchange ? sentOf(context, exchange, reply) : afterCommand(context, prepared, before.latest);
  const measured = exchange?.measured ?? before.measured;
  const text = changes && { title: titleOf(whole.transcript), shelf: changes.head };
  const records = { ...(changes ? changes.records : {}) };
  if (exchange) {
    records[pointName(usage.totals.requests % KEPT_POINTS)] = encode(pointOf(exchange, at));
    if (changes) Object.assign(records, await promptRecords(context, exchange));
  }
  return { usage: { ...usage, latest, measured, ...text }, records };
}

/** Writes down what happened, without anyone waiting. A command that Pleat answered has no exchange. */
export function record(context: RequestContext, prepared: PreparedPrompt, exchange?: Exchange): void {
  const { services, handle, profile, reservation } = context;
  const embedder = embedderFor(context);
  if (embedder && profile.memory.enabled) {
    inBackground(services, Promise.resolve(services.memories.catchUp(memoryOwner(context), embedder)));
  }
  handle.carry({ additions: exchange?.additions ?? prepared.additions });
  if (exchange && prepared.deferral) keepOffer(context, prepared.deferral.offer);
  if (prepared.deferral) embedTools(context, prepared.deferral.catalogue);
  if (profile.policy === 'compact' || handle.exists) inBackground(services, handle.bookmark());
  if (!handle.exists || handle.fault) return;
  // Both are queued now, so that the session's next request finds them done.
  if (!handle.isStored) inBackground(services, handle.update());
  const written = services.sessions.updateUsage(handle.key, (usage) => changeOf(context, prepared, exchange, usage));
  reservation.keepFor(written);
  const needsVectors = embedder && profile.recall.mode !== 'off' && hides(prepared.plan.layout);
  inBackground(services, needsVectors ? written.then(() => prepared.search.embedMissing()) : written);
}
