/** How a job stands against what its session holds now. */

import type { Chapter } from '../compaction/chapter.js';
import { locate } from '../messages/fingerprint.js';
import type { Range } from '../messages/range.js';
import { lacksNote, type Session } from '../session/session.js';
import { counterFor } from '../tokens/counter.js';
import type { SummaryJob } from './job.js';
import type { ScheduleInput } from './schedule.js';

/** A client that rewrites old messages on every turn gets their chapters again once in so many messages. */
const REPAIR_EVERY = 12;

/** The session's chapters whose messages are not, or no longer, those of this transcript. */
export function outdated(session: Session, held: readonly Chapter[]): Chapter[] {
  const ids = new Set(held.map(({ id }) => id));
  return session.chapters.filter(({ id, kind }) => kind === 'chapter' && !ids.has(id));
}

export function scheduleOf(job: SummaryJob, session: Session, skipped: readonly Range[]): ScheduleInput {
  const { transcript, wanted, profile, allowance, chat, note } = job;
  const [located, notes] = [locate(transcript, session.chapters), locate(transcript, session.pendingNotes ?? [])];
  const chapters = located.filter((chapter) => !lacksNote(chapter, notes));
  const sinceRepair = Math.abs(transcript.length - (session.repairedAt ?? -REPAIR_EVERY));
  const urgent = note !== undefined;
  const resting = !urgent && sinceRepair > 0 && sinceRepair < REPAIR_EVERY ? outdated(session, located) : [];
  const counter = counterFor(chat.model);
  const { window } = chat;
  return { transcript, wanted, chapters, notes, resting, skipped, profile, counter, window, allowance, urgent };
}
