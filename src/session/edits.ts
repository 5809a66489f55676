import { type Chapter, isByHand, spanSchema } from '../compaction/chapter.js';
import { protectedFrom } from '../compaction/fold.js';
import type { Profile } from '../config/profile.js';
import { locate, type Span, spanOf } from '../messages/fingerprint.js';
import type { Message, Transcript } from '../messages/message.js';
import { outlineOf, widen } from '../messages/outline.js';
import { contains, includes, label, overlaps, type Range, single, subtract, union } from '../messages/range.js';
import { leftOutIn } from './left-out.js';
import type { Mark, PendingNote, Session } from './session.js';

/** A person's changes to a session, as pure functions. */

/** Whether two sessions differ in nothing but drafts, which no prompt holds. */
function promptsAlike({ chapters: ones, ...one }: Session, { chapters: others, ...other }: Session): boolean {
  const [old, now] = [ones.filter(({ draft }) => !draft), others.filter(({ draft }) => !draft)];
  const fields = Object.keys({ ...one, ...other }) as (keyof typeof one)[];
  return (
    fields.every((field) => one[field] === other[field]) &&
    old.length === now.length &&
    old.every((summary) => now.includes(summary))
  );
}

/** The session after a change, as its next edition. That has the next request compose its prompt anew, if need be. */
export function amended(session: Session, change: (session: Session) => Session): Session {
  const { sameAs: _, ...before } = session;
  const [after, edition] = [change(before), session.edition + 1];
  if (after === before) return session;
  if (!promptsAlike(before, after)) return { ...after, edition };
  const checkpoints = after.checkpoints.map((one) => (one.edition === session.edition ? { ...one, edition } : one));
  return { ...after, edition, checkpoints };
}

/** Changes the ranges of one kind of mark. Marks on other branches of the chat stay. */
function remarked(
  marks: readonly Mark[],
  transcript: Transcript,
  kind: Mark['kind'],
  change: (ranges: Range[]) => Range[],
): Mark[] {
  const isHere = (mark: Mark): boolean => mark.kind === kind && locate(transcript, [mark]).length > 0;
  const ranges = change(locate(transcript, marks.filter(isHere)));
  return [...marks.filter((mark) => !isHere(mark)), ...ranges.map((range) => ({ ...spanOf(transcript, range), kind }))];
}

/** The summaries where they stand in the transcript or, if none is stored, where they were written. */
export function placed(session: Session, transcript: Transcript): Chapter[] {
  return transcript.length > 0 ? locate(transcript, session.chapters) : session.chapters;
}

/** The chapters without those that `goes`, which sees each where it stands in the transcript. */
function without(session: Session, transcript: Transcript, goes: (chapter: Chapter) => boolean): Chapter[] {
  const gone = new Set(placed(session, transcript).flatMap((chapter) => (goes(chapter) ? [chapter.id] : [])));
  return session.chapters.filter(({ id }) => !gone.has(id));
}

/** An arc repeats what its parts said, so it goes when one of them changes, to be bound again. */
export function isBoundOver(arc: Chapter, part: Chapter): boolean {
  return arc.kind === 'arc' && arc.origin === 'model' && arc.id !== part.id && contains(arc, part);
}

/** Puts a new version of a summary, or a new arc, in its place. */
export function replace(session: Session, transcript: Transcript, chapter: Chapter): Session {
  const others = without(session, transcript, (other) => !chapter.draft && isBoundOver(other, chapter));
  return { ...session, chapters: [...others.filter(({ id }) => id !== chapter.id), chapter] };
}

/** Ends the id of a draft that waits beside an approved summary of the same range. */
const DRAFT = '-draft';

/** Keeps a draft beside what it would replace. */
function withDraft(session: Session, draft: Chapter): Session {
  const isTaken = session.chapters.some((other) => other.id === draft.id && !other.draft);
  const id = isTaken ? draft.id + DRAFT : draft.id;
  const isEarlier = (other: Chapter): boolean =>
    other.id === id || (other.replaces !== undefined && other.replaces === draft.replaces);
  return { ...session, chapters: [...session.chapters.filter((other) => !isEarlier(other)), { ...draft, id }] };
}

/**
 * Adds a summary. It takes the place of the one that it `replaces`, and a chapter that of the model's summaries that
 * cross it. A draft takes no place until it is approved.
 */
export function adopt(session: Session, transcript: Transcript, summary: Chapter): Session {
  if (summary.draft) return withDraft(session, summary);
  const { replaces, ...adopted } = summary;
  const old = placed(session, transcript).find(({ id }) => id === replaces);
  const gives = (other: Chapter): boolean =>
    (old !== undefined && (other.id === old.id || isBoundOver(other, old))) ||
    (summary.kind === 'chapter' && other.origin === 'model' && overlaps(other, summary));
  const changed = replace({ ...session, chapters: without(session, transcript, gives) }, transcript, adopted);
  const hasMoved = old && transcript.length > 0 && label(old) !== label(summary);
  return hasMoved ? file(changed, transcript, summary) : changed;
}

/** A summary that is to take the place of `old`, or of the one that `old` waits to replace. */
export function successorOf(old: Chapter, { replaces: _, ...summary }: Chapter): Chapter {
  const replaces = old.draft ? old.replaces : old.id;
  return replaces === undefined ? summary : { ...summary, replaces };
}

export function approve(session: Session, transcript: Transcript, draft: Chapter): Session {
  const id = draft.id.endsWith(DRAFT) ? draft.id.slice(0, -DRAFT.length) : draft.id;
  return adopt(reject(session, draft), transcript, { ...draft, id, draft: false });
}

/** Whatever stood for the range goes on doing so. If that is the digest, the model may try again. */
export function reject(session: Session, chapter: Chapter): Session {
  return { ...session, chapters: session.chapters.filter(({ id }) => id !== chapter.id) };
}

/** Replaces an arc by its parts, or a chapter by its messages, which then stay for as long as they fit. */
export function revert(session: Session, transcript: Transcript, chapter: Chapter): Session {
  const chapters = without(session, transcript, (other) => other.id === chapter.id || isBoundOver(other, chapter));
  if (chapter.kind === 'chapter') {
    if (transcript.length > 0) return unfold({ ...session, chapters }, transcript, chapter);
    return { ...session, chapters, marks: [...session.marks, { ...spanSchema.parse(chapter), kind: 'hold' }] };
  }
  const parts = new Set(placed(session, transcript).flatMap((part) => (contains(chapter, part) ? [part.id] : [])));
  return { ...session, chapters: chapters.map((part) => (parts.has(part.id) ? { ...part, unbound: true } : part)) };
}

/** Brings a range's messages back, whatever stood for them. */
export function unfold(session: Session, transcript: Transcript, range: Range): Session {
  const unfiled = remarked(session.marks, transcript, 'file', (filed) => subtract(filed, [range]));
  return { ...session, marks: remarked(unfiled, transcript, 'hold', (holds) => union([...holds, range])) };
}

/** Folds a range, however much room there is. */
export function file(session: Session, transcript: Transcript, range: Range): Session {
  const released = remarked(session.marks, transcript, 'hold', (holds) => subtract(holds, [range]));
  // Kept apart and not joined, so that an edit to one range leaves the others filed.
  const marks = remarked(released, transcript, 'file', (filed) => [...filed, ...subtract([range], filed)]);
  return { ...session, marks };
}

export function pin(session: Session, transcript: Transcript, index: number, isPinned: boolean): Session {
  const marks = remarked(session.marks, transcript, 'pin', (pins) => [
    ...pins.filter(({ from }) => from !== index),
    ...(isPinned ? [single(index)] : []),
  ]);
  return { ...session, marks };
}

/** Leaves a message out of the context, with the rest of its round, or puts them back. */
export function leaveOut(session: Session, transcript: Transcript, index: number, atMs: number | undefined): Session {
  const holding = leftOutIn(session, transcript).filter((mark) => includes([mark], index));
  if (holding.length > 0 === (atMs !== undefined)) return session;
  const others = (session.leftOut ?? []).filter((mark) => !holding.some((one) => one.atMs === mark.atMs));
  const [span, history] = [index, 0].map((from) => spanOf(transcript, { from, to: index + 1 })) as [Span, Span];
  const round = spanOf(transcript, widen(span, outlineOf(transcript).cuts, transcript.length));
  return { ...session, leftOut: atMs === undefined ? others : [...others, { ...span, history, round, atMs }] };
}

/** The step in hand and those that led to it. Fewer would also make a chat's turn with a few calls count as long. */
const LAST_ROUNDS = 4;

/** Where a fold on request ends: before the protected turns, or in an agent's one long turn before its last rounds. */
export function compactionEnd(transcript: readonly Message[], { fold, toolResults }: Profile): number {
  const outline = outlineOf(transcript);
  const latestTurn = outline.turns.at(-1) ?? 0;
  const rounds = outline.rounds.filter((round) => round > latestTurn);
  const kept = Math.max(LAST_ROUNDS, toolResults.keepRounds);
  const inLongTurn = rounds.length > 2 * kept ? rounds.at(-kept) : undefined;
  return inLongTurn ?? protectedFrom(outline, fold.keepTurns);
}

/** The session with what the model has written, but for any summary over which a person has written meanwhile. */
export function withWritten(session: Session, transcript: Transcript, written: readonly Chapter[]): Session {
  const byHand = placed(session, transcript).filter(isByHand);
  const free = written.filter((summary) => !byHand.some((other) => overlaps(other, summary)));
  return free.reduce((all, summary) => adopt(all, transcript, summary), session);
}

/** Has the model write these ranges with a note, in place of its earlier summaries and of any earlier note. */
export function withPendingNote(
  session: Session,
  transcript: Transcript,
  ranges: readonly Range[],
  note: Omit<PendingNote, keyof Span>,
): Session {
  if (note.text === '' || ranges.length === 0) return session;
  const isOutdated = (old: PendingNote): boolean =>
    locate(transcript, [old]).some((here) => subtract([here], ranges).length === 0);
  const others = (session.pendingNotes ?? []).filter((old) => !isOutdated(old));
  return {
    ...session,
    pendingNotes: [...others, ...ranges.map((range) => ({ ...spanOf(transcript, range), ...note }))],
  };
}
