import type { Dispatcher } from 'undici';
import { WindowTooSmall } from '../compaction/too-small.js';
import { nameOf, type Reply } from '../formats/chat-completions/reply.js';
import type { Message } from '../messages/message.js';
import type { Measurement } from '../tokens/correction.js';
import { readOverflow } from '../upstream/overflow.js';
import { refusesTools } from '../upstream/refusals.js';
import { SERVERS } from '../upstream/servers.js';
import { type Outgoing, outgoingOf, type Round } from './attempt.js';
import type { Chat } from './chat.js';
import { learnCount } from './counts.js';
import { broke, tooSmall } from './errors.js';
import { measure } from './estimate.js';
import { prepare } from './fold.js';
import { afterOverflow, afterSuccess, type ModelLimits } from './limits.js';
import type { PreparedPrompt } from './prompt.js';
import { answerCalls, roundOf } from './tool-round.js';

const MOST_OVERFLOWS = 2;
/** A 413 seldom names its limit. Each retry sends this share of the refused bytes, so the last leaves little but text. */
const BYTE_SHARES = [1 / 2, 1 / 64];
/** Statuses with which a server or its template turns down what a request holds. */
const REFUSALS = new Set([400, 422, 500]);

export interface Answer {
  readonly response: Dispatcher.ResponseData;
  /** The body of an error, which has been read. */
  readonly errorBody?: Buffer;
}

/** All that passes between Pleat and the model for one request: retries after a refusal, and rounds for own tools. */
export class Exchange {
  readonly #chat: Chat;
  #toolRounds: readonly Message[] = [];
  #overflows = 0;
  #isOver = false;
  #round: Round;
  #outgoing: Outgoing;
  /** The model's replies, one for each round. */
  readonly replies: Reply[] = [];
  /** The names of all tools that Pleat has offered. */
  readonly ownNames: readonly string[];
  measured: Measurement | undefined;
  hasFolded = false;

  constructor(chat: Chat, prepared: PreparedPrompt) {
    this.#chat = chat;
    this.ownNames = prepared.tools.map(({ name }) => name);
    [this.#round, this.#outgoing] = this.#compose(prepared);
  }

  get prepared(): PreparedPrompt {
    return this.#round.prepared;
  }

  /** How many the client asked for. */
  get choices(): number {
    return Math.max(1, this.#chat.request.fields.n ?? 1);
  }

  get outgoing(): Outgoing {
    return this.#outgoing;
  }

  /** Sends the current round, and again for as long as a refusal can be mended. */
  async send(): Promise<Answer> {
    const { upstream, request, caller } = this.#chat;
    const lost = (error: unknown): never => {
      // A server that went away may come back with another window.
      if (!caller.signal.aborted) upstream.forgetWindow(request.fields.model);
      throw error;
    };
    for (;;) {
      const response = await upstream.post('/chat/completions', this.#outgoing.body, caller).catch(lost);
      if (response.statusCode < 300) return { response };
      const errorBody = Buffer.from(await response.body.arrayBuffer().catch((error) => lost(broke(error))));
      if (!(await this.recover(response.statusCode, errorBody.toString()))) return { response, errorBody };
    }
  }

  /** Plans the round again after an error. False if that would not help. */
  async recover(status: number, errorBody: string): Promise<boolean> {
    const { profile, info } = this.#chat;
    const overflow = readOverflow(status, errorBody);
    if (!overflow) return status === 413 ? this.#recoverFromSize() : this.#recoverWithoutTools(status, errorBody);
    if (profile.policy === 'off' || this.#overflows++ >= MOST_OVERFLOWS) return false;
    // The other slots may have made room by now.
    if (SERVERS[info.kind].sharesCache && !overflow.limit && this.#overflows === 1) return true;

    const refused = this.#outgoing.body.toString();
    try {
      await this.#replan(afterOverflow(this.#chat, this.prepared.limits, measure(this.#chat, this.#round), overflow));
    } catch (error) {
      if (!(error instanceof WindowTooSmall)) throw error;
      // Where the window is a guess, the server's own words say more.
      if (overflow.limit) throw tooSmall(this.#chat, error);
      return false;
    }
    return this.#outgoing.body.toString() !== refused || this.recover(status, errorBody);
  }

  /** Takes in a whole reply. True if it called only Pleat's tools, so that there is a next round to send. */
  async take(reply: Reply): Promise<boolean> {
    const round = this.#round;
    const { limits } = round.prepared;
    if (this.replies.push(reply) === 1 && !reply.failed) {
      const count = reply.usage && measure(this.#chat, round, reply.usage.prompt);
      this.measured = count && learnCount(this.#chat, limits.window, count);
      afterSuccess(this.#chat, round);
    }
    const own = reply.calls.filter((call) => this.ownNames.includes(nameOf(call)));
    if (own.length === 0 || reply.failed || reply.finish === 'length') return false;
    if (round.tools.length === 0) {
      // The model copies its earlier calls, though the tool is gone. Without them it has to answer.
      if (round.toolRounds.length === 0 || own.length < reply.calls.length) return false;
      this.#toolRounds = [];
      this.#isOver = true;
    } else {
      // Answered even beside a client's call, since a save must not be lost.
      this.#toolRounds = [...round.toolRounds, ...(await answerCalls(this.#chat, round, reply))];
      if (own.length < reply.calls.length) return false;
    }
    [this.#round, this.#outgoing] = this.#compose(round.prepared);
    return true;
  }

  async #recoverFromSize(): Promise<boolean> {
    const share = BYTE_SHARES[this.#overflows++];
    if (this.#chat.profile.policy === 'off' || share === undefined) return false;
    const refused = Buffer.byteLength(this.#outgoing.body);
    await this.#replan({ ...this.prepared.limits, maxBytes: share * refused });
    return Buffer.byteLength(this.#outgoing.body) < refused;
  }

  /** Pleat's own tools must never be why a chat fails, so any refusal of a round with them is tried without. */
  async #recoverWithoutTools(status: number, errorBody: string): Promise<boolean> {
    const { upstream, request } = this.#chat;
    const { tools, toolRounds } = this.#round;
    const takesNone = refusesTools(status, errorBody);
    if (tools.length + toolRounds.length === 0 || !(takesNone ? request.tools === '' : REFUSALS.has(status)))
      return false;
    if (takesNone) upstream.learnRefusesTools(request.fields.model, request.raw.reasoning_effort);
    this.#toolRounds = [];
    await this.#replan({ ...this.prepared.limits, takesTools: false });
    return true;
  }

  async #replan(limits: ModelLimits): Promise<void> {
    [this.#round, this.#outgoing] = this.#compose(await prepare(this.#chat, limits));
  }

  #compose(prepared: PreparedPrompt): [Round, Outgoing] {
    const { request, info, profile } = this.#chat;
    this.hasFolded ||= prepared.plan.checkpoint !== undefined;
    const isLast = this.#isOver || this.replies.length >= profile.recall.maxRounds;
    const round = roundOf(this.#chat, prepared, this.#toolRounds, isLast);
    return [round, outgoingOf(request, round, info.kind)];
  }
}
