import type { Chunk, Reply, WireCall, WireUsage } from '../openai/reply.js';
import { sum } from '../support/numbers.js';
import { nameOf } from './tool-round.js';

/** The last round's prompt, and what all rounds wrote. */
function totalUsage(last: WireUsage, replies: readonly Reply[]): WireUsage {
  if (replies.length < 2) return last;
  const completion_tokens = sum(replies, ({ usage }) => usage?.completion ?? 0);
  return { ...last, completion_tokens, total_tokens: (last.prompt_tokens ?? 0) + completion_tokens };
}

/** A reply that called only Pleat's tools has, for the client, simply ended. */
function finishOf(reply: Reply, clientCalls: number): string {
  const finish = reply.finish ?? 'stop';
  return finish === 'tool_calls' && clientCalls === 0 ? 'stop' : finish;
}

/** Gemini signs only the first call of a reply, and refuses the next request if that signature is missing. */
function asFirst(call: WireCall, { calls: [first] }: Pick<Reply, 'calls'>): WireCall {
  return first?.extra_content === undefined ? call : { extra_content: first.extra_content, ...call };
}

export function clientCalls(reply: Reply | undefined, ownNames: readonly string[]): WireCall[] {
  const calls = reply?.calls.filter((call) => !ownNames.includes(nameOf(call))) ?? [];
  return calls.map((call, index) => (reply && index === 0 ? asFirst(call, reply) : call));
}

/** The last round's completion, made to look as if there had been no other, and no call of Pleat's tools. */
export function spliceWhole(last: Chunk, replies: readonly Reply[], ownNames: readonly string[]): Chunk {
  const reply = replies.at(-1);
  const [choice] = last.choices ?? [];
  if (!reply || !choice) return last;
  const calls = clientCalls(reply, ownNames).map((call, index) => ('index' in call ? { ...call, index } : call));
  const content = replies.map(({ text }) => text).join('') || (calls.length > 0 ? null : '');
  const message = { ...choice.message, content, tool_calls: calls.length > 0 ? calls : undefined };
  return {
    ...last,
    choices: [{ ...choice, message, finish_reason: finishOf(reply, calls.length) }],
    usage: last.usage && totalUsage(last.usage, replies),
  };
}

/** Joins the streams of several rounds into one: text flows at once, and the end waits for the last round. */
export class StreamSplice {
  readonly #ownNames: readonly string[];
  /** The number that the client knows each of its calls by, by the call's place in the reply. */
  readonly #numbers = new Map<number, number>();
  #id: Chunk['id'];
  #hasRole = false;
  #ending: Chunk | undefined;
  #counted: Chunk | undefined;

  constructor(ownNames: readonly string[]) {
    this.#ownNames = ownNames;
  }

  /** What the client gets of a chunk, whose fragments of calls have the given `places` in `reply`. */
  pass(chunk: Chunk, reply: Reply, places: readonly number[]): Chunk | undefined {
    this.#id ||= chunk.id;
    const { usage, ...frame } = { ...chunk, id: this.#id };
    const [choice] = chunk.choices ?? [];
    if (usage) this.#counted = { ...frame, choices: [], usage };
    if (!choice) return usage ? undefined : frame;
    if (choice.finish_reason || !this.#ending) this.#ending = { ...frame, choices: [choice] };

    const { role, tool_calls: fragments, ...said } = choice.delta ?? {};
    const calls = (fragments ?? []).flatMap((fragment, at) => {
      const place = places[at] ?? 0;
      const index = this.#numbers.get(place);
      if (index === undefined) return [];
      return [{ ...fragment, index }];
    });
    calls.push(...this.#release(reply, false));
    const opens = role !== undefined && !this.#hasRole;
    this.#hasRole ||= opens;
    if (!opens && calls.length === 0 && !Object.values(said).some(Boolean)) return undefined;
    const delta = { ...(opens && { role }), ...said, ...(calls.length > 0 && { tool_calls: calls }) };
    return { ...frame, choices: [{ ...choice, delta, finish_reason: null }] };
  }

  /** The chunks that end the stream. */
  close(replies: readonly Reply[], withUsage: boolean): Chunk[] {
    const [reply, ending, counted] = [replies.at(-1), this.#ending, this.#counted];
    if (!reply || !ending) return [];
    const held = this.#release(reply, true);
    const { logprobs, ...choice } = ending.choices?.[0] ?? {};
    const chunkOf = (delta: object, finish_reason: string | null): Chunk => ({
      ...ending,
      choices: [{ ...choice, delta: { ...delta }, finish_reason }],
    });
    return [
      ...(held.length > 0 ? [chunkOf({ tool_calls: held }, null)] : []),
      chunkOf({}, finishOf(reply, this.#numbers.size)),
      ...(withUsage && counted?.usage ? [{ ...counted, usage: totalUsage(counted.usage, replies) }] : []),
    ];
  }

  /** The calls that have turned out to be the client's, as far as they have come. A name may come in pieces. */
  #release({ calls }: Reply, isOver: boolean): (WireCall & { index: number })[] {
    return calls.flatMap((call, place) => {
      const name = nameOf(call);
      const isNamed = isOver || Boolean(call.function?.arguments && name);
      const mayBeOwn = this.#ownNames.some((own) => (isNamed ? own === name : own.startsWith(name)));
      if (mayBeOwn || this.#numbers.has(place)) return [];
      const index = this.#numbers.size;
      this.#numbers.set(place, index);
      return [{ ...(index === 0 ? asFirst(call, { calls }) : call), index }];
    });
  }
}
