/** Requests of Pleat's own that begin as a chat's did, so that the server finds that start in its cache. */

import type { Question, Reply, WireFormat } from '../formats/format.js';
import { readReply, textMessage } from '../formats/index.js';
import type { Message } from '../messages/message.js';
import { awaitsResult } from '../messages/text-calls.js';
import { blanksIn } from '../session/left-out.js';
import { SummaryError } from '../summarizer/answer.js';
import type { CachedPrompt } from '../summarizer/cached-prompt.js';
import { mergeFields } from '../support/json.js';
import { sum } from '../support/numbers.js';
import { send } from '../upstream/send.js';
import { SERVERS } from '../upstream/servers.js';
import { modelUseOf, type RequestContext } from './context.js';
import { messagesOf, type Round, roomForReply, schemasOf } from './round.js';

/** The round's messages and then `more`, with its tools and settings. Undefined if no whole reply comes. */
export async function sendAfter(
  context: RequestContext,
  round: Round,
  more: readonly string[],
  task: 'summary' | 'warm',
  question: Question,
  signal: AbortSignal,
): Promise<Reply | undefined> {
  const { request, info } = context;
  const [{ format }, server] = [request, SERVERS[info.kind]];
  const changes = { tools: schemasOf(context, round), outputLimit: question.outputLimit, server };
  const ofChat = Object.entries(format.writeFields(request, changes).fields).filter(
    ([name]) => !format.endingFields?.includes(name),
  );
  const shared = { ...Object.fromEntries(ofChat), ...request.standingFields };
  const fields = mergeFields(shared, format.writeQuestion(question, server, []));
  const body = format.writeBody(fields, [...messagesOf(context, round), ...more]);
  const response = await send(modelUseOf(context), task, body, signal);
  if (response.statusCode === 200) return readReply(format, response);
  await response.body.text();
  return undefined;
}

/**
 * What follows the prompt: the reply, and then Pleat's task. A user message would end an agent's turn, and a template such
 * as Qwen3's would then leave out that turn's thinking, so that none of the turn is found in the cache. So there the task
 * is the result of a call: the reply's, or else the last one's again.
 */
function withTask(format: WireFormat, transcript: readonly Message[], reply: Message, task: string): Message[] {
  const before =
    transcript.at(-1)?.role === 'tool' ? transcript.findLast(({ role }) => role === 'assistant') : undefined;
  const calling = [reply, before].find((message) => message && message.calls.length > 0 && !message.original);
  if (!calling) return [reply, textMessage('user', task, format)];
  const results = calling.calls.map((call, at, calls) =>
    format.readMessage(format.writeResult(call, at === calls.length - 1 ? task : 'Not run yet.')),
  );
  return [calling, ...results];
}

export function cachedPromptOf(context: RequestContext, round: Round, reply: Message): CachedPrompt {
  const { request, handle, counter } = context;
  const { transcript, plan } = round.prepared;
  const from = plan.layout.folds.at(-1)?.to ?? 0;

  async function ask(
    { fields: { response_format, ...sampler }, ...question }: Question,
    signal: AbortSignal,
  ): Promise<Reply> {
    // A schema beside tools changes the prompt on some servers.
    const fields = request.tools === '' && round.tools.length === 0 ? { response_format, ...sampler } : sampler;
    const more = withTask(request.format, transcript, reply, question.prompt).map(({ json }) => json);
    const answer = await sendAfter(context, round, more, 'summary', { ...question, fields }, signal);
    if (!answer) throw new SummaryError('the server did not answer after the chat');
    return answer;
  }

  return {
    key: handle.key,
    model: request.model,
    from,
    saw: handle.sight,
    lacks: blanksIn(transcript),
    room:
      roomForReply(round) - sum(withTask(request.format, transcript, reply, ''), (message) => counter.message(message)),
    isMidTurn: awaitsResult(transcript, reply),
    // What is written here holds only for requests that hold this one, so it is of no use to a client that changes them.
    ask: handle.isSteady && request.acceptsTools && transcript.at(-1)?.role !== 'assistant' ? ask : undefined,
  };
}
