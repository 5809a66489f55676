import { WindowTooSmall } from '../compaction/plan.js';
import { pushesRecall } from '../config/profile.js';
import type { OwnCalls, Repair, Reply } from '../formats/format.js';
import { DEFAULT_FORMAT } from '../formats/index.js';
import { saidEarlier } from '../formats/replies.js';
import type { Call, Message } from '../messages/message.js';
import type { Quoting } from '../messages/quoted.js';
import type { Additions } from '../session/usage.js';
import { ApiError } from '../support/api-error.js';
import type { Slot } from '../support/cache.js';
import type { Measurement } from '../tokens/correction.js';
import { OVERHEAD } from '../tokens/counter.js';
import { toolNameOf } from '../tools/catalogue.js';
import { errorTextIn, lacksRoute, readOverflow, refusesTools } from '../upstream/refusals.js';
import { SERVERS } from '../upstream/servers.js';
import { lessonsOwner, type RequestContext } from './context.js';
import { heldNames, isBadGuess } from './deferral.js';
import { afterOverflow, afterSuccess, learnCount, type ModelLimits } from './limits.js';
import { keptLookups, lookupRoom } from './lookups.js';
import type { OwnMessage } from './own-tools.js';
import { prepare } from './prepare.js';
import type { PreparedPrompt } from './prompt.js';
import { measure, ownToolsOf, type Round, repaired, roundOf } from './round.js';

const MOST_OVERFLOWS = 2;
/** A 413 seldom names its limit. Each retry sends this share of the refused bytes, so the last leaves little but text. */
const BYTE_SHARES = [1 / 2, 1 / 64];
/** Statuses with which a server or its template turns down what a request holds. */
const REFUSALS = new Set([400, 422, 500]);
/** A tool result of fewer tokens is of no use. */
const LEAST_RESULT_TOKENS = 24;
/** A result may cost this many times the allowance for pushed recall. */
const RESULT_ALLOWANCES = 2;

/** Those that a conversation has needed, so that its later requests are not refused first. */
const REPAIRS: Slot<readonly Repair[]> = {};

function notServed({ upstream, request: { format } }: RequestContext): ApiError {
  const lack = `The upstream at ${upstream.url} does not serve ${format.label} (${format.routes[0]}), and Pleat does not translate.`;
  return new ApiError(404, 'format_not_served', `${lack} It is served by ${format.servedBy}.`);
}

export function tooSmall({ options, info, profile }: RequestContext, error: WindowTooSmall): ApiError {
  const { message, enough, isMessageTooLarge } = error;
  const raise = options.window ? `Raise X-Context-Window to ${enough}.` : SERVERS[info.kind].raiseWindow(enough);
  const mayFold = isMessageTooLarge && profile.policy === 'compact' && profile.oversize === 'refuse';
  // A person in a chat app can set no header, and may be shown only the start of an error.
  const goOn =
    'This message is too large for the model to read at once. Leave it in the chat and send a short one, such as ' +
    '"Summarise it" or a question about it: the model then gets parts of it, from start to end.';
  const fold = 'With X-Context-Oversize: fold (the setting oversize: fold), it gets parts at once.';
  const sentences = [mayFold && pushesRecall(profile) && goOn, message, raise, mayFold && fold];
  return new ApiError(400, 'window_too_small', sentences.filter(Boolean).join(' '), 'messages');
}

/** Whether the prompt is the first with its fold, which was made for this request or ahead of it. */
function isNewFold({ handle: { session, usage } }: RequestContext, { plan, transcript }: PreparedPrompt): boolean {
  const used = session.checkpoints.find(({ id }) => id === plan.layoutId);
  return plan.checkpoint !== undefined || (used?.length === transcript.length && used.id !== usage.latest?.checkpoint);
}

/** Decides, after each answer of the server, whether there is another round, and what it holds. */
export class Exchange {
  readonly #context: RequestContext;
  #ownMessages: readonly OwnMessage[] = [];
  #overflows = 0;
  #isLast = false;
  #repairs: readonly Repair[];
  /** Pleat's tools in any round so far. A new plan may add one or drop one, and the model may still call it. */
  readonly #ownNames = new Set<string>();
  /** The latest reply that called only Pleat's tools. `own` may no longer claim them, once one has been loaded. */
  #answered: Reply | undefined;
  /** The one to send next. After an error it may have been planned anew, and yet never go. */
  round: Round;
  /** The last that went, and the status of the server's answer once there is one. */
  sent: { readonly round: Round; status?: number };
  /** The sizes of the rounds that led to another. */
  readonly earlierRounds: number[] = [];
  /** The model's replies, one for each round that was not refused. */
  readonly replies: Reply[] = [];
  readonly own: OwnCalls;
  measured: Measurement | undefined;
  hasFolded = false;

  constructor(context: RequestContext, prepared: PreparedPrompt) {
    const names = (): string[] => [...this.#ownNames, ...heldNames(this.round.prepared.deferral)];
    this.#context = context;
    this.#repairs = context.services.cache.get(REPAIRS, lessonsOwner(context), context.request.format.id) ?? [];
    this.own = {
      // A refusal may be what makes Pleat defer tools, so these are asked for anew in each round.
      get names() {
        return names();
      },
      owns: (call) => this.#ownNames.has(call.name) || this.#isBadGuess(call),
    };
    this.round = this.#roundOf(prepared);
    this.sent = { round: this.round };
  }

  /** Plans the round again after an error. False if that would not help. */
  async recover(status: number, errorBody: string): Promise<boolean> {
    const [context, refused] = [this.#context, this.round];
    const { format, route } = context.request;
    if (format !== DEFAULT_FORMAT && !route && lacksRoute(status, errorBody)) throw notServed(context);
    if (this.#repair(errorTextIn(status, errorBody))) return true;
    const overflow = readOverflow(status, errorBody);
    if (!overflow) return status === 413 ? this.#recoverFromSize() : this.#recoverWithoutTools(status, errorBody);
    if (context.profile.policy === 'off' || this.#overflows++ >= MOST_OVERFLOWS) return false;
    // The other slots may have made room by now.
    if (SERVERS[context.info.kind].sharesCache && !overflow.limit && this.#overflows === 1) return true;

    try {
      await this.#replan(afterOverflow(context, refused.prepared.limits, measure(context, refused), overflow));
    } catch (error) {
      // Where the window is a guess, the server's own words say more.
      if (error instanceof WindowTooSmall && !overflow.limit) return false;
      throw error;
    }
    return this.round.body.toString() !== refused.body.toString() || this.recover(status, errorBody);
  }

  /** Takes in a whole reply. True if it called only Pleat's tools, so that there is a next round to send. */
  async takeReply(reply: Reply): Promise<boolean> {
    const [context, round] = [this.#context, this.round];
    const { limits } = round.prepared;
    if (this.replies.push(reply) === 1 && !reply.failed) {
      this.measured = reply.usage && learnCount(context, limits.window, measure(context, round, reply.usage.prompt));
      afterSuccess(context, limits, () => measure(context, round));
    }
    if (!reply.calls.some(this.own.owns) || reply.failed || reply.finish === 'length') return false;
    // Answered even beside a client's call, since a save must not be lost.
    const loaded = context.loadedTools.size;
    if (round.tools.length > 0) this.#ownMessages = [...round.ownMessages, ...(await this.#answerCalls(reply))];
    if (!reply.calls.every(this.own.owns)) return false;
    if (round.tools.length === 0) {
      // The model copies its earlier calls, though the tool is gone. Without them it has to answer.
      if (round.ownMessages.length === 0) return false;
      [this.#ownMessages, this.#isLast] = [[], true];
    }
    this.#answered = reply;
    if (context.loadedTools.size > loaded) await this.#replan(limits);
    else this.round = this.#roundOf(round.prepared);
    this.earlierRounds.push(round.tokens);
    return true;
  }

  /** The model's reply as the client saw it. */
  get reply(): Message | undefined {
    const { replies, own } = this;
    const last = replies.at(-1);
    const earlier = saidEarlier(replies);
    const isClients = (call: Call): boolean => last !== this.#answered && !own.owns(call);
    const saysNothing = !last || last.failed || (earlier + last.text === '' && !last.calls.some(isClients));
    return saysNothing || this.#context.request.asksCompaction ? undefined : last.message(isClients, earlier);
  }

  /** What is added to this turn, with what the model has looked up in this request. */
  get additions(): Additions {
    const { prepared } = this.round;
    const lookups = keptLookups(this.#context, prepared, this.#ownMessages);
    return { ...prepared.additions, ...(lookups.length > 0 && { lookups }) };
  }

  #isBadGuess(call: Call): boolean {
    const { prepared, tools } = this.round;
    return prepared.deferral?.loader !== undefined && tools.length > 0 && isBadGuess(prepared.deferral, call);
  }

  async #answer(call: Call, tokens: number): Promise<Quoting> {
    const { prepared, tools } = this.round;
    const [tool, loader] = [tools.find(({ name }) => name === call.name), prepared.deferral?.loader];
    if (tool) return tool.answer(call.arguments, tokens);
    if (!loader || this.#ownNames.has(call.name))
      return { text: `${call.name} is no longer offered. Use the tools that you have.` };
    const loading = await loader.answer(JSON.stringify({ names: [toolNameOf(call)] }), tokens);
    return { text: `Not run, since it does not fit the tool's schema. ${loading.text}` };
  }

  /** The reply with its calls of Pleat's tools, and their results. */
  async #answerCalls(reply: Reply): Promise<OwnMessage[]> {
    const [{ counter, profile, request }, { prepared, tokens }] = [this.#context, this.round];
    const asking = reply.message(this.own.owns);
    const room = prepared.plan.budget.hardLimit + prepared.plan.credit - tokens - counter.message(asking);
    // Half is left for the next call and the answer.
    const most = Math.min(room / 2, RESULT_ALLOWANCES * profile.recall.maxTokens);
    // Where the client's tools can make the turn go on, a result must be small enough to stay.
    const staying = lookupRoom(prepared.plan.budget, prepared.plan.fixed) - counter.message(asking);
    const forResults = request.tools === '' ? most : Math.min(most, staying);
    const each = Math.floor(forResults / asking.calls.length) - OVERHEAD.message - OVERHEAD.result;
    const messages: OwnMessage[] = [asking];
    for (const [place, call] of reply.calls.filter(this.own.owns).entries()) {
      const { text, quoted } = await this.#answer(call, Math.max(LEAST_RESULT_TOKENS, each));
      const json = request.format.writeResult(asking.calls[place] ?? call, text);
      messages.push({ ...request.format.readMessage(json), quoted });
    }
    return messages;
  }

  #repair(errorText: string): boolean {
    const { request, profile, services } = this.#context;
    const repair = request.format.repairs?.find(
      (repair) => !this.#repairs.includes(repair) && repair.answers(errorText, request),
    );
    if (!repair || profile.policy === 'off') return false;
    this.#repairs = [...this.#repairs, repair];
    services.cache.set(REPAIRS, lessonsOwner(this.#context), this.#repairs, request.format.id);
    this.round = this.#roundOf(this.round.prepared);
    return true;
  }

  async #recoverFromSize(): Promise<boolean> {
    const share = BYTE_SHARES[this.#overflows++];
    if (this.#context.profile.policy === 'off' || share === undefined) return false;
    const refused = Buffer.byteLength(this.round.body);
    await this.#replan({ ...this.round.prepared.limits, maxBytes: share * refused });
    return Buffer.byteLength(this.round.body) < refused;
  }

  /** Pleat's own tools must never be why a chat fails, so any refusal of a round with them is tried without. */
  async #recoverWithoutTools(status: number, errorBody: string): Promise<boolean> {
    const { upstream, request } = this.#context;
    const { tools, ownMessages, prepared } = this.round;
    const takesNone = refusesTools(status, errorBody);
    if (
      tools.length + ownMessages.length + (prepared.additions.lookups?.length ?? 0) === 0 ||
      !(takesNone ? request.tools === '' : REFUSALS.has(status))
    )
      return false;
    if (takesNone) upstream.learnRefusesTools(request.model, request.effort);
    this.#ownMessages = [];
    await this.#replan({ ...this.round.prepared.limits, takesTools: false });
    return true;
  }

  async #replan(limits: ModelLimits): Promise<void> {
    this.round = this.#roundOf(await prepare(this.#context, limits));
  }

  #roundOf(prepared: PreparedPrompt): Round {
    for (const { name } of ownToolsOf(prepared)) this.#ownNames.add(name);
    this.hasFolded ||= isNewFold(this.#context, prepared);
    const isLast = this.#isLast || this.replies.length >= this.#context.profile.recall.maxRounds;
    const round = roundOf(this.#context, prepared, this.#ownMessages, isLast);
    return repaired(this.#context, round, this.#context.profile.policy === 'off' ? [] : this.#repairs);
  }
}
