import { ASSUMED_WINDOW, type Order, writesSummaries } from '../chat/order.js';
import { causeOf } from '../chat/scribe.js';
import { ApiError } from '../openai/errors.js';
import type { Task } from '../summary/agenda.js';
import type { Chapter } from '../summary/chapter.js';
import type { Range } from '../transcript/range.js';
import type { Desk } from './desk.js';
import { forecast } from './forecast.js';

/** What a person adds to a request for a summary. */
export interface Wish {
  /** What the summary must keep. */
  readonly note: string;
  /** Aborted when they stop waiting. */
  readonly signal: AbortSignal;
}

const NO_MODEL = 'the setting summary.model is none';

function explained(cause: string): string {
  return /answered 40[13]$/.test(cause)
    ? `${cause}. It wants a key, and Pleat never stores a client's: give it one of its own with upstreamKey`
    : cause.replace(/\.$/, '');
}

export const reasonOf = (error: unknown): string => explained(causeOf(error));

async function orderOf(desk: Desk, wanted: Range, note: string): Promise<Order> {
  const { services, key, transcript, profile, usage } = desk;
  const model = usage.latest?.model ?? '';
  const upstream = await services.upstreams.forModel(model);
  const [{ kind }, plan] = await Promise.all([upstream.describe(model, {}), forecast(desk)]);
  const window = usage.latest?.window && plan ? plan.budget.window : ASSUMED_WINDOW;
  const chat = { upstream, kind, model, window, headers: {}, query: undefined };
  return { key, transcript, wanted: [wanted], profile, chat, allowance: plan?.budget.summary ?? 0, note };
}

/** Has the model write every chapter that a range lacks. Gives the cause if it could not. */
export async function writeAll(desk: Desk, range: Range, { note, signal }: Wish): Promise<string | undefined> {
  if (!writesSummaries(desk.profile)) return undefined;
  const failure = await orderOf(desk, range, note).then(
    (order) => desk.services.scribe.writeNow(order, signal),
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
export async function writeOne(desk: Desk, task: Task, { note, signal }: Wish): Promise<Chapter> {
  const { scribe, events } = desk.services;
  if (!writesSummaries(desk.profile)) throw new NotWritten(409, NO_MODEL);
  try {
    return await scribe.writeOne(await orderOf(desk, task.range, note), task, signal);
  } catch (error) {
    if (!signal.aborted) events.emit('summary', 'failed');
    throw new NotWritten(502, reasonOf(error));
  }
}
