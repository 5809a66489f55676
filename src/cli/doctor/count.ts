import { randomUUID } from 'node:crypto';
import { DEFAULT_FORMAT, NO_OWN_CALLS, readStored } from '../../formats/index.js';
import type { SummaryModel } from '../../summarizer/model.js';
import { sum } from '../../support/numbers.js';
import { counterFor, OVERHEAD } from '../../tokens/counter.js';
import { errorTextIn } from '../../upstream/error-body.js';
import { refusedField } from '../../upstream/refusals.js';
import { SERVERS } from '../../upstream/servers.js';
import { oneLine } from '../terminal.js';
import { PATIENCE_MS, sampleFor } from './sample.js';

/** The least that every hosted server takes. */
const REPLY_TOKENS = 16;
const ERROR_CHARACTERS = 200;

/** One prompt's tokens. */
export interface Count {
  readonly counted: number;
  readonly reported: number | undefined;
}

/** Sends the model a short chat. Throws if it does not answer. */
export async function measureCount(
  summaryModel: SummaryModel,
  limitField = SERVERS[summaryModel.kind].limitField,
): Promise<Count> {
  const { upstream, model, window } = summaryModel;
  const counter = counterFor(model);
  // A new start each time, since some servers do not count what they had in their cache.
  const messages = (await sampleFor(window, counter)).map(({ role, text }, index) => ({
    role,
    content: index === 0 ? `(${randomUUID().slice(0, 8)}) ${text}` : text,
  }));
  const request = JSON.stringify({ model, messages, [limitField]: REPLY_TOKENS });
  const options = { headers: {}, signal: AbortSignal.timeout(PATIENCE_MS) };
  const { statusCode, body } = await upstream.post(DEFAULT_FORMAT.routes[0], request, options);
  const text = await body.text();
  if (limitField === 'max_tokens' && refusedField(statusCode, text, [limitField])) {
    return measureCount(summaryModel, 'max_completion_tokens');
  }
  const relay = DEFAULT_FORMAT.openReply(NO_OWN_CALLS, {});
  const reply = relay.nextRound();
  if (statusCode === 200) relay.passWhole(text);
  if (!reply.isWhole) {
    const errorBody = oneLine(errorTextIn(statusCode, text)).slice(0, ERROR_CHARACTERS);
    throw new Error(`status ${statusCode}, ${errorBody || 'with no completion'}`);
  }
  const counted = OVERHEAD.prompt + sum(messages, (message) => counter.message(readStored(JSON.stringify(message))));
  return { counted, reported: reply.usage?.prompt };
}
