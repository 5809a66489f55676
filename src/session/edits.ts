import type { Chapter, ChapterContent } from '../compaction/chapter.js';
import { protectedFrom } from '../compaction/fold.js';
import type { Profile } from '../config/profile.js';
import { locate, spanOf } from '../messages/fingerprint.js';
import type { Message } from '../messages/message.js';
import { outlineOf } from '../messages/outline.js';
import { contains, overlaps, type Range, subtract, union } from '../messages/range.js';
import type { Mark, Session } from './session.js';

/** A person's changes to a session, as pure functions. Each raises the edition, and so holds from the next request. */

type Transcript = readonly Message[];

export function amended(session: Session, changes: Partial<Session> = {}): Session {
  return { ...session, ...changes, edition: session.edition + 1 };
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
function isBoundOver(arc: Chapter, part: Chapter): boolean {
  return arc.kind === 'arc' && arc.origin === 'model' && arc.id !== part.id && contains(arc, part);
}

/** Puts a new version of a summary, or a new arc, in its place. */
export function replace(session: Session, transcript: Transcript, chapter: Chapter): Session {
  const others = without(session, transcript, (other) => isBoundOver(other, chapter));
  return amended(session, { chapters: [...others.filter(({ id }) => id !== chapter.id), chapter] });
}

export function edit(
  session: Session,
  transcript: Transcript,
  chapter: Chapter,
  content: Partial<ChapterContent>,
): Session {
  // What the model noted beside its story may be the very thing that the person corrected.
  const notes = content.story !== undefined && content.story !== chapter.story ? { facts: [], state: '' } : {};
  return replace(session, transcript, { ...chapter, ...notes, ...content, origin: 'person' });
}

export function approve(session: Session, transcript: Transcript, chapter: Chapter): Session {
  return replace(session, transcript, { ...chapter, draft: false });
}

/** The digest goes on standing for the range, and the model may try it again. */
export function reject(session: Session, chapter: Chapter): Session {
  return amended(session, { chapters: session.chapters.filter(({ id }) => id !== chapter.id) });
}

/** Replaces an arc by its parts, or a chapter by its messages, which then stay for as long as they fit. */
export function revert(session: Session, transcript: Transcript, chapter: Chapter): Session {
  const chapters = without(session, transcript, (other) => other.id === chapter.id || isBoundOver(other, chapter));
  if (chapter.kind === 'chapter') {
    if (transcript.length > 0) return unfold({ ...session, chapters }, transcript, chapter);
    const { from, to, fingerprint, opening } = chapter;
    return amended(session, { chapters, marks: [...session.marks, { from, to, fingerprint, opening, kind: 'hold' }] });
  }
  const parts = new Set(placed(session, transcript).flatMap((part) => (contains(chapter, part) ? [part.id] : [])));
  return amended(session, {
    chapters: chapters.map((part) => (parts.has(part.id) ? { ...part, unbound: true } : part)),
  });
}

/** Brings a range's messages back, whatever stood for them. */
export function unfold(session: Session, transcript: Transcript, range: Range): Session {
  const unfiled = remarked(session.marks, transcript, 'file', (filed) => subtract(filed, [range]));
  return amended(session, { marks: remarked(unfiled, transcript, 'hold', (holds) => union([...holds, range])) });
}

/** Folds a range, however much room there is. */
export function file(session: Session, transcript: Transcript, range: Range): Session {
  const released = remarked(session.marks, transcript, 'hold', (holds) => subtract(holds, [range]));
  // Kept apart and not joined, so that an edit to one range leaves the others filed.
  const marks = remarked(released, transcript, 'file', (filed) => [...filed, ...subtract([range], filed)]);
  return amended(session, { marks });
}

/** Makes room for a new chapter over `range`: the model's summaries that cross it go. */
export function clear(session: Session, transcript: Transcript, range: Range): Session {
  const crosses = (other: Chapter): boolean => other.origin === 'model' && overlaps(other, range);
  return { ...session, chapters: without(session, transcript, crosses) };
}

export function pin(session: Session, transcript: Transcript, index: number, isPinned: boolean): Session {
  const marks = remarked(session.marks, transcript, 'pin', (pins) => [
    ...pins.filter(({ from }) => from !== index),
    ...(isPinned ? [{ from: index, to: index + 1 }] : []),
  ]);
  return amended(session, { marks });
}

/** Where a fold on request ends: before the protected turns, or in an agent's one long turn before its last rounds. */
export function compactionEnd(transcript: readonly Message[], { fold, toolResults }: Profile): number {
  const outline = outlineOf(transcript);
  const latestTurn = outline.turns.at(-1) ?? 0;
  const rounds = outline.rounds.filter((round) => round > latestTurn);
  const inLongTurn = rounds.length > 2 * toolResults.keepRounds ? rounds.at(-toolResults.keepRounds) : undefined;
  return inLongTurn ?? protectedFrom(outline, fold.keepTurns);
}

/**
 * The session with everything before `to` folded. `rewriteFrom` is for a note on what to keep: chapters
 * from there on were written without it, so they go, and the newest does in any case.
 */
export function compacted(session: Session, transcript: readonly Message[], to: number, rewriteFrom?: number): Session {
  const kept =
    rewriteFrom === undefined ? session : clear(session, transcript, { from: Math.min(rewriteFrom, to - 1), to });
  return file(kept, transcript, { from: 0, to });
}

/** The session with those of its `earlier` chapters back that went for a note, and that nothing has replaced. */
export function withUnreplaced(session: Session, transcript: readonly Message[], earlier: readonly Chapter[]): Session {
  const ids = new Set(earlier.map(({ id, writtenAt }) => `${id} ${writtenAt}`));
  const written = locate(transcript, session.chapters).filter(({ id, writtenAt }) => !ids.has(`${id} ${writtenAt}`));
  const back = locate(transcript, earlier).filter(
    (old) => !session.chapters.some(({ id }) => id === old.id) && !written.some((chapter) => overlaps(chapter, old)),
  );
  return back.length === 0 ? session : { ...session, chapters: [...session.chapters, ...back] };
}
