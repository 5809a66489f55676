import type { Chapter, ChapterContent } from '../compaction/chapter.js';
import { spanOf } from '../messages/fingerprint.js';
import { contains, label, overlaps, type Range } from '../messages/range.js';
import { approve, edit, file, placed, reject, replace, revert } from '../session/edits.js';
import type { Session } from '../session/session.js';
import { arcOver, type Task } from '../summarizer/schedule.js';
import { chapterId } from '../summarizer/write.js';
import { ApiError } from '../support/api-error.js';
import { commit, type EditContext, findSummary, requireCompaction } from './context.js';
import { withFiled } from './folds.js';
import { foldable, type Numbers, partsOf, rangeIn, refuseOverPerson } from './ranges.js';
import { type Warning, warnIfCovered, warnIfCrowded, warnIfUnread } from './warnings.js';
import { type WriteOptions, writeOne } from './writing.js';

/** What a person does to chapters and arcs. */

function change(
  context: EditContext,
  id: string,
  how: (session: Session, summary: Chapter) => Session,
): Promise<Session> {
  return commit(context, (session) => how(session, findSummary(session, context.transcript, id)));
}

/** The model takes its time, and what a person wrote in that time must not be lost. */
function refuseIfEdited({ session: before, transcript }: EditContext, now: Session, range: Range): void {
  const byHand = (session: Session): string =>
    JSON.stringify(placed(session, transcript).filter((other) => other.origin === 'person' && overlaps(other, range)));
  if (byHand(before) === byHand(now)) return;
  const message = `A summary in ${label(range)} was edited while the model wrote, and that edit stays.`;
  throw new ApiError(409, 'edited_meanwhile', message);
}

export async function editSummary(
  context: EditContext,
  id: string,
  content: Partial<ChapterContent>,
): Promise<Warning> {
  const session = await change(context, id, (session, summary) => edit(session, context.transcript, summary, content));
  return warnIfUnread(context, session, id);
}

export async function decideDraft(context: EditContext, id: string, isApproved: boolean): Promise<void> {
  await change(context, id, (session, summary) => {
    if (!summary.draft) throw new ApiError(409, 'not_a_draft', `This ${summary.kind} is no draft.`);
    return isApproved ? approve(session, context.transcript, summary) : reject(session, summary);
  });
}

export async function revertSummary(context: EditContext, id: string): Promise<Warning> {
  const summary = findSummary(context.session, context.transcript, id);
  const session = await change(context, id, (session, now) => revert(session, context.transcript, now));
  return summary.kind === 'chapter' ? warnIfCrowded(context, session, summary) : undefined;
}

export async function bindArc(context: EditContext, numbers: Numbers, options: WriteOptions): Promise<void> {
  requireCompaction(context);
  const { transcript } = context;
  const range = rangeIn(transcript, numbers);
  const arc = await writeOne(context, arcOver(partsOf(placed(context.session, transcript), range)), options);
  await commit(context, (session) => {
    refuseIfEdited(context, session, range);
    return file(replace(session, transcript, arc), transcript, range);
  });
}

export async function rewriteSummary(context: EditContext, id: string, options: WriteOptions): Promise<Warning> {
  requireCompaction(context);
  const { transcript } = context;
  const old = findSummary(context.session, transcript, id);
  const inside = placed(context.session, transcript).filter((other) => other.id !== id && contains(old, other));
  const task: Task = old.kind === 'arc' ? arcOver(partsOf(inside, old)) : { kind: 'chapter', range: old };
  const written = await writeOne(context, task, options);
  const session = await change(context, id, (session) => {
    refuseIfEdited(context, session, old);
    return replace(reject(session, old), transcript, written);
  });
  return warnIfCovered(context, session, old);
}

/** Moves a summary to another range, written anew or with the text that it has. What it leaves stays folded. */
export async function moveSummary(
  context: EditContext,
  id: string,
  { rewrite, ...numbers }: Numbers & { readonly rewrite: boolean },
  options: WriteOptions,
): Promise<void> {
  requireCompaction(context);
  const { transcript, received } = context;
  const old = findSummary(context.session, transcript, id);
  const range = foldable(received, rangeIn(transcript, numbers));
  const others = placed(context.session, transcript).filter((other) => other.id !== id);
  if (old.kind === 'chapter') refuseOverPerson(others, range);
  const task: Task = old.kind === 'arc' ? arcOver(partsOf(others, range)) : { kind: 'chapter', range };
  const span = spanOf(transcript, range);
  const moved: Chapter = rewrite
    ? await writeOne(context, task, options)
    : { ...old, ...span, id: chapterId(old.kind, span), origin: 'person' };
  await change(context, id, (session) => {
    refuseIfEdited(context, session, { from: Math.min(old.from, range.from), to: Math.max(old.to, range.to) });
    // Through `replace`, so that the model's arcs over the old range go too.
    const rest = reject(replace(session, transcript, old), old);
    return old.kind === 'arc'
      ? file(replace(rest, transcript, moved), transcript, range)
      : withFiled(context, rest, moved);
  });
}
