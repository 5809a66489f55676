import type { Chapter } from '../compaction/chapter.js';
import { protectedFrom } from '../compaction/fold.js';
import type { Profile } from '../config/profile.js';
import { locate } from '../messages/fingerprint.js';
import type { Message } from '../messages/message.js';
import { outlineOf } from '../messages/outline.js';
import { overlaps } from '../messages/range.js';
import { clear, file } from './edits.js';
import type { Session } from './session.js';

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
