import type { Dispatcher } from 'undici';
import { WindowTooSmall } from '../context/too-small.js';
import { ApiError } from '../openai/errors.js';
import type { Reply } from '../openai/reply.js';
import type { Measurement } from '../tokens/correction.js';
import type { Message } from '../transcript/message.js';
import { readOverflow } from '../upstream/overflow.js';
import { refusesTools } from '../upstream/refusals.js';
import { SERVERS } from '../upstream/servers.js';
import { type Outgoing, outgoingOf, type Round } from './body.js';
import type { Chat } from './chat.js';
import { measure } from './estimate.js';
import type { Fitted } from './fit.js';
import { prepare } from './prepare.js';
import { afterOverflow, learnCount, type Terms } from './terms.js';
import { answerCalls, nameOf, roundOf } from './tool-round.js';

const MOST_OVERFLOWS = 2;

export function broke(): ApiError {
  return new ApiError(
    502,
    'upstream_broke',
    "The upstream's reply broke off before its end. Look in the server's log.",
  );
}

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
      const complaint = Buffer.from(await response.body.arrayBuffer().catch(() => lost(broke())));
      if (!(await this.mend(response.statusCode, complaint.toString()))) return { response, complaint };
    }
  }

  /** Plans the round again after an error. False if that would not help. */
  async mend(status: number, complaint: string): Promise<boolean> {
    const terms = this.#termsAfter(status, complaint);
    if (!terms) return false;
    const refused = this.#outgoing.body.toString();
    try {
      [this.#round, this.#outgoing] = this.#compose(await prepare(this.#chat, terms));
    } catch (error) {
      // Where the window is a guess, the server's own words say more.
      if (error instanceof WindowTooSmall && !readOverflow(status, complaint)?.limit) return false;
      throw error;
    }
    return this.#outgoing.body.toString() !== refused || this.mend(status, complaint);
  }

  /** Takes in a whole reply. True if it called only Pleat's tools, so that there is a next round to send. */
  async take(reply: Reply): Promise<boolean> {
    const round = this.#round;
    if (this.replies.push(reply) === 1 && reply.usage) {
      this.measured = learnCount(this.#chat, round.fitted.terms, measure(this.#chat, round, reply.usage.prompt));
    }
    const own = reply.calls.filter((call) => round.tools.some(({ name }) => name === nameOf(call)));
    if (own.length === 0 || reply.failed || reply.finish === 'length') return false;
    // Answered even beside a client's call, since a save must not be lost.
    this.#asides = [...round.asides, ...(await answerCalls(this.#chat, round, reply))];
    if (own.length < reply.calls.length) return false;
    [this.#round, this.#outgoing] = this.#compose(round.fitted);
    return true;
  }

  #compose(fitted: Fitted): [Round, Outgoing] {
    const { request, info, profile } = this.#chat;
    this.hasFolded ||= fitted.plan.checkpoint !== undefined;
    const round = roundOf(this.#chat, fitted, this.#asides, this.replies.length >= profile.recall.maxRounds);
    return [round, outgoingOf(request, round, SERVERS[info.kind].streamUsage)];
  }

  #termsAfter(status: number, complaint: string): Terms | undefined {
    const { upstream, request, profile } = this.#chat;
    const { terms } = this.fitted;
    if (this.#round.tools.length > 0 && request.tools === '' && refusesTools(status, complaint)) {
      upstream.learnRefusesTools(request.fields.model);
      return { ...terms, takesTools: false };
    }
    const overflow = profile.policy === 'off' ? undefined : readOverflow(status, complaint);
    if (!overflow || this.#overflows++ >= MOST_OVERFLOWS) return undefined;
    return afterOverflow(this.#chat, terms, measure(this.#chat, this.#round), overflow);
  }
}
