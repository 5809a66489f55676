import type { Chapter } from '../compaction/chapter.js';
import { contains, label, overlaps, type Range } from '../messages/range.js';
import { placed } from '../session/edits.js';
import type { Session } from '../session/session.js';
import { grouped } from '../support/numbers.js';
import { type EditContext, findSummary } from './context.js';
import { forecast } from './forecast.js';

/** Why a change that was stored will not show in the next prompt, or only in part. */
export type Warning = string | undefined;

/** Says so if messages that were brought back have no room. */
export async function warnIfCrowded(context: EditContext, session: Session, range: Range): Promise<Warning> {
  const folds = (await forecast({ ...context, session }))?.layout.folds ?? [];
  if (!folds.some((fold) => overlaps(fold, range))) return undefined;
  return `The window has no room for all of ${label(range)}, so a summary goes on standing for it.`;
}

/** A person's arc is never dropped for a change under it, so the model does not see that change. */
export function warnIfCovered({ transcript }: EditContext, session: Session, summary: Chapter): Warning {
  const arc = placed(session, transcript).find(
    (other) => other.kind === 'arc' && other.origin === 'person' && other.id !== summary.id && contains(other, summary),
  );
  return arc && `The model goes on reading the arc ${label(arc)}, which a person edited. Edit or revert that too.`;
}

/** Says so if the model will not read all of a summary's story where its messages are folded. */
export async function warnIfUnread(context: EditContext, session: Session, id: string): Promise<Warning> {
  const summary = findSummary(session, context.transcript, id);
  if (summary.draft) return `The ${summary.kind} is still a draft, so the model reads it once it is approved.`;
  const covered = warnIfCovered(context, session, summary);
  if (covered) return covered;
  const plan = await forecast({ ...context, session });
  const fold = plan?.layout.folds.find((one) => contains(one, summary));
  if (!plan || !fold || context.profile.policy !== 'compact' || fold.text.includes(summary.story)) return undefined;
  const room = `All summaries together get ${grouped(plan.budget.summary)} tokens of this window`;
  return `${room}, so the model will not read all of this ${summary.kind}. Shorten it, or raise summary.share.`;
}
