import type { Question, Reply, WireFormat } from '../formats/format.js';
import { DEFAULT_FORMAT, readReply } from '../formats/index.js';
import type { Slot } from '../support/cache.js';
import { shortHash } from '../support/hash.js';
import { mergeFields } from '../support/json.js';
import { timeoutIn } from '../upstream/connection.js';
import { keysOf } from '../upstream/headers.js';
import type { ModelUse } from '../upstream/load-state.js';
import { withoutWords } from '../upstream/loading.js';
import { afterRefusal, isBadRequest, nextOmissions, type Omissions, readOverflow } from '../upstream/refusals.js';
import { send } from '../upstream/send.js';
import { SERVERS } from '../upstream/servers.js';
import type { Upstream } from '../upstream/upstream.js';
import { SummaryError } from './answer.js';

/** The model that writes summaries, and how to reach it. */
export interface SummaryModel extends ModelUse {
  /** In Pleat's count. */
  readonly window: number;
  /** From the client's request. */
  readonly query?: string | undefined;
  readonly format?: WireFormat | undefined;
}

/** For a model whose window nobody knows. */
export const ASSUMED_WINDOW = 8192;

/** From the model's last request that was answered. */
const OMISSIONS: Slot<Omissions> = { lifeMs: 3_600_000 };
/** A question was refused whatever was left out. A retry soon after is not sent. */
const REFUSED: Slot<SummaryError> = { lifeMs: 4 * 60_000 };

/** The server has no Chat Completions, or none for this key. */
const NEEDS_CLIENTS_FORMAT: Slot<true> = { lifeMs: 3_600_000 };

/** A model as Pleat reaches it with no client's key. */
export async function modelOn(upstream: Upstream, model: string): Promise<SummaryModel> {
  const { kind, parameters, window = ASSUMED_WINDOW } = await upstream.describe(model, {});
  return { upstream, kind, model, parameters, window, headers: {} };
}

/** Throws a SummaryError if it gets no whole reply. It may take several requests, and `confirm` runs before each. */
export async function ask(
  summaryModel: SummaryModel,
  question: Question,
  signal: AbortSignal,
  confirm?: () => Promise<void>,
): Promise<Reply> {
  const { upstream, model, format = DEFAULT_FORMAT } = summaryModel;
  const owner = upstream.cacheOwner(model);
  const asksIn = (chosen: WireFormat): Promise<Reply> => askIn(chosen, summaryModel, question, signal, confirm);
  if (format === DEFAULT_FORMAT || format.isUsedForQuestions || upstream.cache.get(NEEDS_CLIENTS_FORMAT, owner))
    return asksIn(format);
  // Chat Completions goes first, since local servers enforce a JSON schema there.
  return asksIn(DEFAULT_FORMAT).catch(async (error: unknown) => {
    if (!(error instanceof NotServed)) throw error;
    const reply = await asksIn(format);
    upstream.cache.set(NEEDS_CLIENTS_FORMAT, owner, true);
    return reply;
  });
}

class NotServed extends SummaryError {}

/** Asks once, and again without the fields that the model refuses. The standing fields are never left out. */
async function askIn(
  format: WireFormat,
  summaryModel: SummaryModel,
  question: Question,
  signal: AbortSignal,
  confirm: (() => Promise<void>) | undefined,
): Promise<Reply> {
  const { upstream, kind, model, headers, standingFields } = summaryModel;
  const [{ cache }, owner] = [upstream, upstream.cacheOwner(model, format.id)];
  const questionId = shortHash(JSON.stringify([keysOf(headers), question]));
  const earlier = cache.get(REFUSED, owner, questionId);
  if (earlier) throw earlier;
  const messages = [format.writeMessage({ role: 'user', after: [question.prompt], tokens: 0 })];
  const learned = cache.get(OMISSIONS, owner);

  for (let omissions = nextOmissions(learned); ; ) {
    const leftOut = [...omissions.refused, ...omissions.suspects];
    const optional = Object.entries(format.writeQuestion(question, SERVERS[kind], leftOut)).filter(
      ([name]) => !leftOut.includes(name),
    );
    const fields = {
      ...mergeFields(withoutWords(standingFields), Object.fromEntries(optional)),
      model: JSON.stringify(model),
    };
    await confirm?.();
    const response = await send({ ...summaryModel, format }, 'summary', format.writeBody(fields, messages), signal);
    const { statusCode: status } = response;
    if (status === 200) {
      // Changed in place, so that it expires in time and the fields are tried again.
      if (learned) Object.assign(learned, omissions);
      else cache.set(OMISSIONS, owner, omissions);
      const reply = await readReply(format, response).catch((error) => Promise.reject(timeoutIn(error) ?? error));
      if (!reply) throw new SummaryError('the reply broke off or was an error');
      return reply;
    }
    const errorBody = await response.body.text();
    const fewer = afterRefusal(
      omissions,
      optional.map(([name]) => name),
      status,
      errorBody,
    );
    if (fewer) {
      omissions = fewer;
      continue;
    }
    // The status alone, since a gateway may blame the model for a route that it does not serve it on.
    if ([401, 403, 404, 405, 501].includes(status)) throw new NotServed(`${upstream.url} answered ${status}`);
    const limit = readOverflow(status, errorBody)?.limit;
    if (limit) upstream.learnLimit(model, headers, limit);
    const error = new SummaryError(
      `${upstream.url} answered ${status}`,
      1000 * (Number(response.headers['retry-after']) || 0),
    );
    if (isBadRequest(status, errorBody)) cache.set(REFUSED, owner, error, questionId);
    throw error;
  }
}
