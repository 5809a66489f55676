import { type Chapter, type ChapterContent, isByHand } from '../compaction/chapter.js';
import { spanOf } from '../messages/fingerprint.js';
import { contains, label, overlaps, type Range } from '../messages/range.js';
import { adopt, approve, file, placed, reject, replace, revert, successorOf } from '../session/edits.js';
import type { Session } from '../session/session.js';
import { versionOf } from '../session/undo.js';
import { arcOver, type Task } from '../summarizer/schedule.js';
import { chapterId } from '../summarizer/write.js';
import { ApiError } from '../support/api-error.js';
import type { Decision } from './changes.js';
import { type EditContext, findSummary, nameOf, requireCompaction, type Seen } from './context.js';
import { corrected } from './correction.js';
import { foldable, type Numbers, partsOf, rangeIn, refuseOverPerson } from './ranges.js';
import { type WriteOptions, withRestWritten, writeOne, writerFor } from './writing.js';

/** What a person does to chapters and arcs. */

type How = (session: Session, summary: Chapter) => Session;

/** A decision on one summary, which is looked up again, and its version checked, when the change is stored. */
function decisionOn({ session, transcript }: EditContext, seen: Seen, verb: string, how: How): Decision {
  const summary = findSummary(session, transcript, seen);
  const change = (now: Session): Session => how(now, findSummary(now, transcript, seen));
  return { title: `${verb} ${nameOf(summary)}`, range: summary, change };
}

/** The model takes its time, and what a person wrote in that time must not be lost. */
function refuseIfEdited({ session: before, transcript }: EditContext, now: Session, range: Range): void {
  const byHand = (session: Session): string =>
    JSON.stringify(placed(session, transcript).filter((other) => isByHand(other) && overlaps(other, range)));
  if (byHand(before) === byHand(now)) return;
  const message = `A summary in ${label(range)} was edited while the model wrote, and that edit stays.`;
  throw new ApiError(409, 'edited_meanwhile', message);
}

/** All summaries but this one, the one that it waits to replace, and any that waits to replace it. */
function othersThan({ id, replaces }: Chapter, session: Session, { transcript }: EditContext): Chapter[] {
  return placed(session, transcript).filter(
    (other) => other.id !== id && other.id !== replaces && other.replaces !== id,
  );
}

/** Puts `summary` in the place of `old`: at once, or when it is approved. */
function succeed({ transcript }: EditContext, session: Session, old: Chapter, summary: Chapter): Session {
  return adopt(old.draft ? reject(session, old) : session, transcript, successorOf(old, summary));
}

export function editSummary(context: EditContext, seen: Seen, content: Partial<ChapterContent>): Decision {
  const { transcript } = context;
  return decisionOn(context, seen, 'Edit', (session, old) => {
    const summary = corrected(old, content, transcript);
    if (versionOf(summary) === versionOf(old)) return session;
    return replace(session, transcript, { ...summary, origin: 'person' });
  });
}

export function decideDraft(context: EditContext, seen: Seen, isApproved: boolean): Decision {
  return decisionOn(context, seen, isApproved ? 'Approve' : 'Reject', (session, draft) => {
    if (!draft.draft) throw new ApiError(409, 'not_a_draft', `This ${draft.kind} is no draft.`);
    if (!isApproved) return reject(session, draft);
    const others = othersThan(draft, session, context).filter(({ kind }) => kind === 'chapter');
    if (draft.kind === 'chapter') refuseOverPerson(others, draft);
    return approve(session, context.transcript, draft);
  });
}

export function revertSummary(context: EditContext, seen: Seen): Decision {
  return decisionOn(context, seen, 'Revert', (session, summary) => revert(session, context.transcript, summary));
}

export async function bindArc(context: EditContext, numbers: Numbers, options: WriteOptions): Promise<Decision> {
  requireCompaction(context);
  const { transcript } = context;
  const range = rangeIn(transcript, numbers);
  const task = arcOver(partsOf(placed(context.session, transcript), range));
  const arc = await writeOne(await writerFor(context, range, options), task, options);
  const change = (session: Session): Session => {
    refuseIfEdited(context, session, range);
    return file(adopt(session, transcript, arc), transcript, range);
  };
  return { title: `Bind ${label(range)}`, range, change };
}

export async function rewriteSummary(context: EditContext, seen: Seen, options: WriteOptions): Promise<Decision> {
  requireCompaction(context);
  const old = findSummary(context.session, context.transcript, seen);
  const inside = othersThan(old, context.session, context).filter((other) => contains(old, other));
  const task: Task = old.kind === 'arc' ? arcOver(partsOf(inside, old)) : { kind: 'chapter', range: old };
  const written = await writeOne(await writerFor(context, old, options), task, options);
  return decisionOn(context, seen, 'Rewrite', (session, now) => {
    refuseIfEdited(context, session, old);
    return succeed(context, session, now, written);
  });
}

/** Moves a summary to another range, written anew or with the text that it has. What it leaves stays folded. */
export async function moveSummary(
  context: EditContext,
  seen: Seen,
  { rewrite, ...numbers }: Numbers & { readonly rewrite: boolean },
  options: WriteOptions,
): Promise<Decision> {
  requireCompaction(context);
  const { transcript, received } = context;
  const old = findSummary(context.session, transcript, seen);
  const range = foldable(received, rangeIn(transcript, numbers));
  const others = othersThan(old, context.session, context);
  if (old.kind === 'chapter') refuseOverPerson(others, range);
  const task: Task = old.kind === 'arc' ? arcOver(partsOf(others, range)) : { kind: 'chapter', range };
  const span = spanOf(transcript, range);
  const writer = await writerFor(context, range, options);
  const moved: Chapter = rewrite
    ? await writeOne(writer, task, options)
    : { ...old, ...span, id: chapterId(old.kind, span), origin: 'person' };
  const decision = decisionOn(context, seen, 'Move', (session, now) => {
    refuseIfEdited(context, session, { from: Math.min(old.from, range.from), to: Math.max(old.to, range.to) });
    return succeed(context, session, now, moved);
  });
  const title = `${decision.title} to ${label(range)}`;
  return withRestWritten(context, { ...decision, title, range }, { ...moved, replaces: old.id }, writer, options);
}
