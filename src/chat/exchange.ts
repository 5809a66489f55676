import type { Dispatcher } from 'undici';
import { WindowTooSmall } from '../context/too-small.js';
import { nameOf, type Reply } from '../openai/reply.js';
import type { Measurement } from '../tokens/correction.js';
import type { Message } from '../transcript/message.js';
import { readOverflow } from '../upstream/overflow.js';
import { refusesTools } from '../upstream/refusals.js';
import { SERVERS } from '../upstream/servers.js';
import { type Outgoing, outgoingOf, type Round } from './body.js';
import type { Chat } from './chat.js';
import { learnCount } from './counts.js';
import { broke, tooSmall } from './errors.js';
import { measure } from './estimate.js';
import type { Fitted } from './fit.js';
import { prepare } from './prepare.js';
import { afterOverflow, afterSuccess, type Terms } from './terms.js';
import { answerCalls, roundOf } from './tool-round.js';

const MOST_OVERFLOWS = 2;
/** A 413 seldom names its limit. Each retry sends this share of the refused bytes, so the last leaves little but text. */
const BYTE_SHARES = [1 / 2, 1 / 64];
/** Statuses with which a server or its template turns down what a request holds. */
const REFUSALS = new Set([400, 422, 500]);

export interface Answer {
  readonly response: Dispatcher.ResponseData;
  /** The body of an error, which has been read. */
  readonly complaint?: Buffer;
}

/** All that passes between Pleat and the model for one request: retries after a refusal, and rounds for own tools. */
export class Exchange {
  readonly #chat: Chat;
  #asides: readonly Message[] = [];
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

  constructor(chat: Chat, fitted: Fitted) {
    this.#chat = chat;
    this.ownNames = fitted.tools.map(({ name }) => name);
    [this.#round, this.#outgoing] = this.#compose(fitted);
  }

  get fitted(): Fitted {
    return this.#round.fitted;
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
      const complaint = Buffer.from(await response.body.arrayBuffer().catch((error) => lost(broke(error))));
      if (!(await this.mend(response.statusCode, complaint.toString()))) return { response, complaint };
    }
  }

  /** Plans the round again after an error. False if that would not help. */
  async mend(status: number, complaint: string): Promise<boolean> {
    const { profile, info } = this.#chat;
    const overflow = readOverflow(status, complaint);
    if (!overflow) return status === 413 ? this.#mendSize() : this.#mendTools(status, complaint);
    if (profile.policy === 'off' || this.#overflows++ >= MOST_OVERFLOWS) return false;
    // The other slots may have made room by now.
    if (SERVERS[info.kind].sharesCache && !overflow.limit && this.#overflows === 1) return true;

    const refused = this.#outgoing.body.toString();
    try {
      await this.#replan(afterOverflow(this.#chat, this.fitted.terms, measure(this.#chat, this.#round), overflow));
    } catch (error) {
      if (!(error instanceof WindowTooSmall)) throw error;
      // Where the window is a guess, the server's own words say more.
      if (overflow.limit) throw tooSmall(this.#chat, error);
      return false;
    }
    return this.#outgoing.body.toString() !== refused || this.mend(status, complaint);
  }

  /** Takes in a whole reply. True if it called only Pleat's tools, so that there is a next round to send. */
  async take(reply: Reply): Promise<boolean> {
    const round = this.#round;
    const { terms } = round.fitted;
    if (this.replies.push(reply) === 1 && !reply.failed) {
      const count = reply.usage && measure(this.#chat, round, reply.usage.prompt);
      this.measured = count && learnCount(this.#chat, terms.window, count);
      afterSuccess(this.#chat, round);
    }
    const own = reply.calls.filter((call) => this.ownNames.includes(nameOf(call)));
    if (own.length === 0 || reply.failed || reply.finish === 'length') return false;
    if (round.tools.length === 0) {
      // The model copies its earlier calls, though the tool is gone. Without them it has to answer.
      if (round.asides.length === 0 || own.length < reply.calls.length) return false;
      this.#asides = [];
      this.#isOver = true;
    } else {
      // Answered even beside a client's call, since a save must not be lost.
      this.#asides = [...round.asides, ...(await answerCalls(this.#chat, round, reply))];
      if (own.length < reply.calls.length) return false;
    }
    [this.#round, this.#outgoing] = this.#compose(round.fitted);
    return true;
  }

  async #mendSize(): Promise<boolean> {
    const share = BYTE_SHARES[this.#overflows++];
    if (this.#chat.profile.policy === 'off' || share === undefined) return false;
    const refused = Buffer.byteLength(this.#outgoing.body);
    await this.#replan({ ...this.fitted.terms, maxBytes: share * refused });
    return Buffer.byteLength(this.#outgoing.body) < refused;
  }

  /** Pleat's own tools must never be why a chat fails, so any refusal of a round with them is tried without. */
  async #mendTools(status: number, complaint: string): Promise<boolean> {
    const { upstream, request } = this.#chat;
    const { tools, asides } = this.#round;
    const takesNone = refusesTools(status, complaint);
    if (tools.length + asides.length === 0 || !(takesNone ? request.tools === '' : REFUSALS.has(status))) return false;
    if (takesNone) upstream.learnRefusesTools(request.fields.model, request.raw.reasoning_effort);
    this.#asides = [];
    await this.#replan({ ...this.fitted.terms, takesTools: false });
    return true;
  }

  async #replan(terms: Terms): Promise<void> {
    [this.#round, this.#outgoing] = this.#compose(await prepare(this.#chat, terms));
  }

  #compose(fitted: Fitted): [Round, Outgoing] {
    const { request, info, profile } = this.#chat;
    this.hasFolded ||= fitted.plan.checkpoint !== undefined;
    const isLast = this.#isOver || this.replies.length >= profile.recall.maxRounds;
    const round = roundOf(this.#chat, fitted, this.#asides, isLast);
    return [round, outgoingOf(request, round, info.kind)];
  }
}
