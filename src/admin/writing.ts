import type { Chapter } from '../compaction/chapter.js';
import type { Ask } from '../memory/lint.js';
import type { Range } from '../messages/range.js';
import { type SummaryJob, writesSummaries } from '../summarizer/job.js';
import { ASSUMED_WINDOW, ask, modelOn } from '../summarizer/model.js';
import type { Task } from '../summarizer/schedule.js';
import { causeOf } from '../summarizer/worker.js';
import { ApiError } from '../support/api-error.js';
import type { Upstreams } from '../upstream/upstreams.js';
import type { EditContext } from './context.js';
import { forecast } from './forecast.js';

/** What a person adds to a request for a summary. */
export interface WriteOptions {
  /** What the summary must keep. */
  readonly note: string;
  /** Aborted when they stop waiting. */
  readonly signal: AbortSignal;
}

/** Enough for a model that thinks first, and still within a window of 2,048 tokens. */
const ANSWER_TOKENS = 800;
const NO_MODEL = 'the setting summary.model is none';

function explained(cause: string): string {
  return /answered 40[13]$/.test(cause)
    ? `${cause}. It wants a key, and Pleat never stores a client's: give it one of its own with upstreamKey`
    : cause.replace(/\.$/, '');
}

const reasonOf = (error: unknown): string => explained(causeOf(error));

async function summaryJobOf(context: EditContext, wanted: Range, note: string): Promise<SummaryJob> {
  const { services, key, transcript, profile, usage } = context;
  const model = usage.latest?.model ?? '';
  const upstream = await services.upstreams.forModel(model);
  const [{ kind }, plan] = await Promise.all([upstream.describe(model, {}), forecast(context)]);
  const window = usage.latest?.window && plan ? plan.budget.window : ASSUMED_WINDOW;
  const chat = { upstream, kind, model, window, headers: {} };
  return { key, transcript, wanted: [wanted], profile, chat, allowance: plan?.budget.summary ?? 0, note };
}

/** Has the model write every chapter that a range lacks. Gives the cause if it could not. */
export async function writeAll(
  context: EditContext,
  range: Range,
  { note, signal }: WriteOptions,
): Promise<string | undefined> {
  if (!writesSummaries(context.profile)) return undefined;
  const failure = await summaryJobOf(context, range, note).then(
    (job) => context.services.summaryWorker.writeNow(job, signal),
    causeOf,
  );
  return failure && explained(failure);
}

/** The message says why the model wrote no summary. */
export class NotWritten extends ApiError {
  readonly reason: string;

  constructor(status: number, reason: string) {
    super(status, 'summary_failed', `No summary was written, so nothing changed: ${reason}.`);
    this.reason = reason;
  }
}

/** Has the model write one summary, which the caller stores. */
export async function writeOne(context: EditContext, task: Task, { note, signal }: WriteOptions): Promise<Chapter> {
  const { summaryWorker, events } = context.services;
  if (!writesSummaries(context.profile)) throw new NotWritten(409, NO_MODEL);
  try {
    return await summaryWorker.writeOne(await summaryJobOf(context, task.range, note), task, signal);
  } catch (error) {
    if (!signal.aborted) events.emit('summary', 'failed');
    throw new NotWritten(502, reasonOf(error));
  }
}

/** Puts single questions to a model for a person who waits. */
export function askerOf({ upstreams }: { upstreams: Upstreams }, model: string, signal: AbortSignal): Ask {
  return async (prompt) => {
    try {
      const question = { prompt, outputLimit: ANSWER_TOKENS, fields: { temperature: 0 } };
      return (await ask(await modelOn(await upstreams.forModel(model), model), question, signal)).text;
    } catch (error) {
      throw new ApiError(502, 'model_failed', `The model gave no answer: ${reasonOf(error)}.`);
    }
  };
}
