import { locate } from '../messages/fingerprint.js';
import { type Range, subtract } from '../messages/range.js';
import { withBlanks } from '../session/left-out.js';
import { type SummaryJob, writesSummaries } from '../summarizer/job.js';
import { ASSUMED_WINDOW } from '../summarizer/model.js';
import { memoryOwner, modelUseOf, type RequestContext } from './context.js';
import type { ModelLimits } from './limits.js';
import { fit, type PreparedPrompt } from './prompt.js';
import { keepOffer } from './tool-state.js';

/** Undefined if no model is to write, or there is nothing to write about. */
export function summaryJobFor(
  context: RequestContext,
  { transcript, limits, plan }: PreparedPrompt,
  wanted: readonly Range[],
): SummaryJob | undefined {
  const { profile, handle } = context;
  if (!writesSummaries(profile) || wanted.length === 0 || limits.isGuess) return undefined;
  const window = limits.window === undefined ? ASSUMED_WINDOW : plan.budget.window;
  return {
    key: handle.key,
    // Even the latest user message, since a summary outlasts its turn.
    transcript: withBlanks(handle.session, transcript),
    surroundings: handle.surroundings,
    wanted,
    profile,
    chat: { ...modelUseOf(context), window },
    allowance: plan.budget.summary,
    edition: handle.session.edition,
    isFirstRequest: !handle.carried.hasComeBack,
    ...(profile.memory.enabled && profile.memory.propose && { owner: memoryOwner(context) }),
  };
}

/** A user who chose to wait gets chapters at this fold, and not the digest until the next. */
async function afterWaiting(context: RequestContext, prepared: PreparedPrompt): Promise<PreparedPrompt> {
  const { services, profile, handle, caller } = context;
  const { checkpoint, layout } = prepared.plan;
  const job = checkpoint && profile.summary.waitMs > 0 ? summaryJobFor(context, prepared, layout.folds) : undefined;
  if (!job || !services.summaryWorker.hasWork(job, handle.session)) return prepared;
  await handle.update();
  if (handle.fault) return prepared;
  await services.summaryWorker.writeNow(
    job,
    AbortSignal.any([caller.signal, AbortSignal.timeout(profile.summary.waitMs)]),
  );
  await handle.refresh();
  return fit(context, prepared.limits);
}

/** What is left of a chapter whose start the client has dropped will be gone before a new one is of use. */
function worthWriting({ handle }: RequestContext, { plan, transcript }: PreparedPrompt): readonly Range[] {
  const held = handle.isSliding ? locate(transcript, handle.session.chapters).map(({ from }) => from) : [];
  return held.length === 0 ? plan.wanted : subtract(plan.wanted, [{ from: 0, to: Math.min(...held) }]);
}

/** Fits the request, stores a new fold, and queues the chapters that it and the next one need. */
export async function prepare(context: RequestContext, limits: ModelLimits): Promise<PreparedPrompt> {
  const { services, handle } = context;
  const prepared = await afterWaiting(context, await fit(context, limits));
  const { checkpoint } = prepared.plan;
  const job = summaryJobFor(context, prepared, worthWriting(context, prepared));
  const hasWork = job !== undefined && services.summaryWorker.hasWork(job, handle.session);

  if (checkpoint) await handle.fold(checkpoint, prepared.transcript);
  else if (handle.isAhead || (hasWork && !handle.isStored)) await handle.update();
  const { index, window } = checkpoint?.crowded ?? {};
  if (index === prepared.transcript.length - 1)
    services.log.warn({ window }, 'An agent needs two results that do not fit together. This window would hold both.');
  if (hasWork && !handle.fault && !(await services.summaryWorker.enqueue(job)))
    context.warnings.add('summary_queue_full');
  const { additions, deferral, isOversize } = prepared;
  if (isOversize) context.warnings.add('message_folded');
  if (deferral && !deferral.loader && context.request.namedTools.length === 0) context.warnings.add('tools_left_out');
  if (deferral) keepOffer(context, deferral.offer);
  handle.carry({ additions });
  return prepared;
}
