import { chapterId } from '../chat/write-summary.js';
import { ApiError } from '../openai/errors.js';
import { approve, edit, file, placed, reject, replace, revert } from '../session/edits.js';
import type { Session } from '../session/session.js';
import { arcOver, type Task } from '../summary/agenda.js';
import type { Chapter, ChapterContent } from '../summary/chapter.js';
import { spanOf } from '../transcript/fingerprint.js';
import { contains, label, overlaps, type Range } from '../transcript/range.js';
import { commit, type Desk, findSummary, requireCompaction } from './desk.js';
import { withFiled } from './folds.js';
import { foldable, type Numbers, partsOf, rangeIn, refuseOverPerson } from './ranges.js';
import { type Warning, warnIfCovered, warnIfCrowded, warnIfUnread } from './warnings.js';
import { type Wish, writeOne } from './writing.js';

/** What a person does to chapters and arcs. */

function change(desk: Desk, id: string, how: (session: Session, summary: Chapter) => Session): Promise<Session> {
  return commit(desk, (session) => how(session, findSummary(session, desk.transcript, id)));
}

/** The model takes its time, and what a person wrote in that time must not be lost. */
function refuseIfEdited({ session: before, transcript }: Desk, now: Session, range: Range): void {
  const byHand = (session: Session): string =>
    JSON.stringify(placed(session, transcript).filter((other) => other.origin === 'person' && overlaps(other, range)));
  if (byHand(before) === byHand(now)) return;
  const message = `A summary in ${label(range)} was edited while the model wrote, and that edit stays.`;
  throw new ApiError(409, 'edited_meanwhile', message);
}

export async function editSummary(desk: Desk, id: string, content: Partial<ChapterContent>): Promise<Warning> {
  const session = await change(desk, id, (session, summary) => edit(session, desk.transcript, summary, content));
  return warnIfUnread(desk, session, id);
}

export async function decideDraft(desk: Desk, id: string, isApproved: boolean): Promise<void> {
  await change(desk, id, (session, summary) => {
    if (!summary.draft) throw new ApiError(409, 'not_a_draft', `This ${summary.kind} is no draft.`);
    return isApproved ? approve(session, desk.transcript, summary) : reject(session, summary);
  });
}

export async function revertSummary(desk: Desk, id: string): Promise<Warning> {
  const summary = findSummary(desk.session, desk.transcript, id);
  const session = await change(desk, id, (session, now) => revert(session, desk.transcript, now));
  return summary.kind === 'chapter' ? warnIfCrowded(desk, session, summary) : undefined;
}

export async function bindArc(desk: Desk, numbers: Numbers, wish: Wish): Promise<void> {
  requireCompaction(desk);
  const { transcript } = desk;
  const range = rangeIn(transcript, numbers);
  const arc = await writeOne(desk, arcOver(partsOf(placed(desk.session, transcript), range)), wish);
  await commit(desk, (session) => {
    refuseIfEdited(desk, session, range);
    return file(replace(session, transcript, arc), transcript, range);
  });
}

export async function rewriteSummary(desk: Desk, id: string, wish: Wish): Promise<Warning> {
  requireCompaction(desk);
  const { transcript } = desk;
  const old = findSummary(desk.session, transcript, id);
  const inside = placed(desk.session, transcript).filter((other) => other.id !== id && contains(old, other));
  const task: Task = old.kind === 'arc' ? arcOver(partsOf(inside, old)) : { kind: 'chapter', range: old };
  const written = await writeOne(desk, task, wish);
  const session = await change(desk, id, (session) => {
    refuseIfEdited(desk, session, old);
    return replace(reject(session, old), transcript, written);
  });
  return warnIfCovered(desk, session, old);
}

/** Moves a summary to another range, written anew or with the text that it has. What it leaves stays folded. */
export async function moveSummary(
  desk: Desk,
  id: string,
  { rewrite, ...numbers }: Numbers & { readonly rewrite: boolean },
  wish: Wish,
): Promise<void> {
  requireCompaction(desk);
  const { transcript, received } = desk;
  const old = findSummary(desk.session, transcript, id);
  const range = foldable(received, rangeIn(transcript, numbers));
  const others = placed(desk.session, transcript).filter((other) => other.id !== id);
  if (old.kind === 'chapter') refuseOverPerson(others, range);
  const task: Task = old.kind === 'arc' ? arcOver(partsOf(others, range)) : { kind: 'chapter', range };
  const span = spanOf(transcript, range);
  const moved: Chapter = rewrite
    ? await writeOne(desk, task, wish)
    : { ...old, ...span, id: chapterId(old.kind, span), origin: 'person' };
  await change(desk, id, (session) => {
    refuseIfEdited(desk, session, { from: Math.min(old.from, range.from), to: Math.max(old.to, range.to) });
    // Through `replace`, so that the model's arcs over the old range go too.
    const rest = reject(replace(session, transcript, old), old);
    return old.kind === 'arc'
      ? file(replace(rest, transcript, moved), transcript, range)
      : withFiled(desk, rest, moved);
  });
}
