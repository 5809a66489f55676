import { type Chapter, isByHand } from '../compaction/chapter.js';
import type { Ask } from '../memory/lint.js';
import { spanOf } from '../messages/fingerprint.js';
import { overlaps, type Range, subtract } from '../messages/range.js';
import { modelWriter, type Writer, writeMissing } from '../pipeline/compact.js';
import { placed, withWritten } from '../session/edits.js';
import { blanksIn, withBlanks } from '../session/left-out.js';
import { causeOf } from '../summarizer/cause.js';
import { type SummaryJob, writesSummaries } from '../summarizer/job.js';
import { scheduleOf } from '../summarizer/job-state.js';
import { ASSUMED_WINDOW, ask, modelOn } from '../summarizer/model.js';
import type { ScheduleInput, Task } from '../summarizer/schedule.js';
import { chapterEntries, messageEntries, withoutLabels } from '../summarizer/source.js';
import { chapterTokens, LEAST_PART_TOKENS, storyTokens } from '../summarizer/summarise.js';
import { chapterId } from '../summarizer/write.js';
import { ApiError } from '../support/api-error.js';
import { once } from '../support/derived.js';
import { sum } from '../support/numbers.js';
import { counterFor } from '../tokens/counter.js';
import { head } from '../tokens/cut.js';
import { SERVERS, type ServerKind } from '../upstream/servers.js';
import type { Upstreams } from '../upstream/upstreams.js';
import type { Decision } from './changes.js';
import type { EditContext } from './context.js';
import { forecast } from './forecast.js';
import { lastRequest } from './reading.js';

/** What a person adds to a request for a summary. */
export interface WriteOptions {
  /** What the summary must keep. */
  readonly note: string;
  /** Aborted when they stop waiting. */
  readonly signal: AbortSignal;
  /** They only ask what would happen, so no model is asked. */
  readonly isPreview: boolean;
}

/** Enough for a model that thinks first, and still within a window of 2,048 tokens. */
const ANSWER_TOKENS = 800;
/** The model is asked for words and not for tokens, and adds a title. */
const OVERSHOOT = 1.25;
const NO_MODEL = 'the setting summary.model is none';

export const TRIES_AGAIN = "It tries again after the session's next chat.";

export function explained(cause: string): string {
  return /answered 40[13]$/.test(cause)
    ? `${cause}. It wants a key, and Pleat never stores a client's: give it one of its own with upstreamKey`
    : cause.replace(/\.$/, '');
}

const reasonOf = (error: unknown): string => explained(causeOf(error));

/** A chapter or arc that no model wrote. */
export function summaryOf({ transcript }: EditContext, { kind, range }: Task, story: string): Chapter {
  const span = spanOf(transcript, range);
  const content = { title: '', story, facts: [], topics: [], state: '' };
  const state = { origin: 'person', draft: false, unbound: false, model: '', writtenAt: Date.now() } as const;
  return { ...span, ...content, ...state, id: chapterId(kind, span), kind };
}

/** Writes the start of the source, at the length that the model would be asked for. */
function standInWriter(context: EditContext, job: SummaryJob): Writer {
  const { transcript, profile, allowance, chat } = job;
  const counter = counterFor(chat.model);
  async function write(task: Task, note: string): Promise<Chapter> {
    const entries = task.kind === 'arc' ? chapterEntries(task.parts) : messageEntries(transcript, task.range);
    const source = sum(entries, (entry) => counter.text(entry));
    const parts = Math.ceil(source / chapterTokens(chat, profile.summary));
    const asked = Math.max(storyTokens({ kind: task.kind, profile, allowance }, source), parts * LEAST_PART_TOKENS);
    const story = head(withoutLabels(entries.join('\n')), OVERSHOOT * asked, counter);
    const state = { origin: 'model', draft: profile.summary.approval, ...(note !== '' && { asked: true }) } as const;
    return { ...summaryOf(context, task, story), ...state, lacks: blanksIn(transcript) };
  }
  return { job, write, chapterTokens: async () => chapterTokens(chat, profile.summary) };
}

/** Undefined where no model is to write. A preview does not even ask the server about its model, which may load it. */
export async function writerFor(
  context: EditContext,
  wanted: Range,
  options: WriteOptions,
): Promise<Writer | undefined> {
  const { services, key, profile, usage } = context;
  if (!writesSummaries(profile)) return undefined;
  const transcript = withBlanks(context.session, context.transcript);
  const model = usage.latest?.model ?? '';
  const [upstream, plan] = await Promise.all([services.upstreams.forModel(model), forecast(context)]);
  const { format, standingFields, window: askedWindow } = (await lastRequest(services, key)) ?? {};
  const window = usage.latest?.window && plan ? plan.budget.window : ASSUMED_WINDOW;
  const { server = '' } = usage.latest?.frame ?? {};
  const chat = { upstream, kind: server in SERVERS ? (server as ServerKind) : 'unknown', model, window, headers: {} };
  const job: SummaryJob = {
    ...{ key, transcript, profile, wanted: [wanted], allowance: plan?.budget.summary ?? 0, note: options.note },
    chat: { ...chat, format, standingFields, askedWindow },
  };
  if (options.isPreview) return standInWriter(context, job);
  const ready = once(async () => {
    const { kind } = await upstream.describe(model, {}, { askedWindow, standingFields });
    return modelWriter(services, { ...job, chat: { ...job.chat, kind } }, options.signal);
  });
  return {
    job,
    chapterTokens: async () => (await ready()).chapterTokens(),
    write: async (task, note) => (await ready()).write(task, note),
  };
}

/** The message says why the model wrote no summary. */
export class NotWritten extends ApiError {
  readonly reason: string;

  constructor(status: number, reason: string) {
    super(status, 'summary_failed', `No summary was written, so nothing changed: ${reason}.`);
    this.reason = reason;
  }
}

/** Nothing is stored for a person who has stopped waiting. */
export function refuseIfCancelled({ signal }: WriteOptions): void {
  if (signal.aborted) throw new NotWritten(409, 'it was cancelled');
}

/** The summary that a person asked for. */
export async function writeOne(writer: Writer | undefined, task: Task, { note }: WriteOptions): Promise<Chapter> {
  if (!writer) throw new NotWritten(409, NO_MODEL);
  try {
    return { ...(await writer.write(task, note)), asked: true };
  } catch (error) {
    throw new NotWritten(502, reasonOf(error));
  }
}

/** The decision, with new chapters for what it would else leave of the chapters that its range cuts into. */
export async function withRestWritten(
  { session, transcript }: EditContext,
  decision: Decision & { readonly range: Range },
  taking: Chapter,
  writer: Writer | undefined,
  options: WriteOptions,
): Promise<Decision> {
  if (!writer || taking.kind === 'arc') return decision;
  const isCut = (old: Chapter): boolean =>
    old.kind === 'chapter' && !old.draft && !isByHand(old) && old.id !== taking.replaces && overlaps(old, taking);
  const cut = placed(session, transcript).filter(isCut);
  const after = decision.change(session);
  const next = async (written: readonly Chapter[]): Promise<ScheduleInput> => {
    const { chapters, ...schedule } = scheduleOf(
      writer.job,
      { ...after, chapters: [...after.chapters, ...written] },
      [],
    );
    // While the new one is a draft, the old ones are still there. And however old they are, they had a summary.
    const others = chapters.filter((one) => one.kind === 'chapter' && !cut.some(({ id }) => id === one.id));
    return { ...schedule, chapters: others, wanted: subtract(cut, [taking]), window: Number.POSITIVE_INFINITY };
  };
  const { summaries, failure } = await writeMissing(writer, next);
  refuseIfCancelled(options);
  const rest = summaries.map((one) => (taking.draft ? { ...one, draft: true } : one));
  return {
    ...decision,
    change: (now) => withWritten(decision.change(now), transcript, rest),
    warnings: failure ? [`The model wrote no summary of the rest: ${explained(failure)}. ${TRIES_AGAIN}`] : [],
  };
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
