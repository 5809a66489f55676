/** Summaries that a person waits for, in the chat or in the inspector. Nothing here stores them. */

import { type Chapter, isByHand } from '../compaction/chapter.js';
import { outermost } from '../compaction/cover.js';
import type { Message } from '../messages/message.js';
import { contains, label, overlaps, type Range, subtract, union } from '../messages/range.js';
import { file, placed, withPendingNote, withWritten } from '../session/edits.js';
import type { PendingNote, Session } from '../session/session.js';
import { causeOf } from '../summarizer/cause.js';
import { type SummaryJob, summaryModelOf } from '../summarizer/job.js';
import { scheduleOf } from '../summarizer/job-state.js';
import { lastChapterOf, nextArc, nextGap, type ScheduleInput, type Task } from '../summarizer/schedule.js';
import { chapterTokens } from '../summarizer/summarise.js';
import type { Services } from './services.js';

/** The model or, in a preview, what stands in for it. */
export interface Writer {
  readonly job: SummaryJob;
  /** The most of the chat that one chapter is written from. */
  chapterTokens(): Promise<number>;
  /** Throws if the model fails. */
  write(task: Task, note: string): Promise<Chapter>;
}

export function modelWriter({ summaryWorker, upstreams }: Services, job: SummaryJob, signal: AbortSignal): Writer {
  return {
    job,
    chapterTokens: async () => chapterTokens(await summaryModelOf(job, upstreams), job.profile.summary),
    write: (task, note) => summaryWorker.writeAsked({ ...job, note }, task, signal),
  };
}

export interface Written {
  readonly summaries: readonly Chapter[];
  /** Why the model stopped, if it failed. */
  readonly failure?: string;
}

/** Has the writer write the chapters that a schedule lacks, and the arcs if `binds`. `next` may see others' changes. */
export async function writeMissing(
  writer: Writer,
  next: (written: readonly Chapter[]) => Promise<ScheduleInput>,
  { note = '', binds = false } = {},
): Promise<Written> {
  const summaries: Chapter[] = [];
  const isDone = ({ kind, range }: Task): boolean =>
    summaries.some((one) => one.kind === kind && label(one) === label(range));
  try {
    for (;;) {
      const schedule = await next(summaries);
      const gap = nextGap(schedule);
      const task = gap ? lastChapterOf(schedule, gap, await writer.chapterTokens()) : binds && nextArc(schedule);
      if (!task || isDone(task)) return { summaries };
      summaries.push(await writer.write(task, note));
    }
  } catch (error) {
    return { summaries, failure: causeOf(error) };
  }
}

export const NOTE_UNUSED =
  "The note was not used: no summary here is the model's to write. Edit one, or choose Rewrite.";

interface Asked {
  readonly transcript: readonly Message[];
  /** Where the fold is to end, and what is folded now. */
  readonly to: number;
  readonly folds: readonly Range[];
  readonly note: Pick<PendingNote, 'text' | 'requests' | 'known'>;
}

export interface Compaction {
  change(session: Session): Session;
  readonly failure?: string | undefined;
  /** There is a note, and nothing is written with it, now or later. */
  readonly isNoteUnused: boolean;
}

/** What has no summary yet, and the model's chapters that no fold has used. If that is too little, its newest as well. */
function rangesForNote({ transcript, to, folds }: Asked, session: Session, { job }: Writer): Range[] {
  const summaries = placed(session, transcript);
  const free = outermost(summaries.filter((one) => one.kind === 'chapter' && one.from < to)).filter(
    (chapter) => !summaries.some((other) => isByHand(other) && overlaps(other, chapter)),
  );
  const newest = nextGap(scheduleOf(job, session, [])) ? undefined : free.at(-1);
  const again = free.filter((chapter) => chapter === newest || !folds.some((fold) => contains(fold, chapter)));
  return union([...subtract([{ from: 0, to }], summaries), ...again]);
}

/** Folds all before `to`, with the summaries that this needs. `now` reads the session, which may change meanwhile. */
export async function compaction(
  asked: Asked,
  writer: Writer | undefined,
  now: () => Promise<Session>,
): Promise<Compaction> {
  const { transcript, to, note } = asked;
  const folded = (session: Session, written: readonly Chapter[]): Session =>
    withWritten(file(session, transcript, { from: 0, to }), transcript, written);
  if (!writer) return { change: (session) => folded(session, []), isNoteUnused: note.text !== '' };

  const [ranges, atMs] = [rangesForNote(asked, await now(), writer), Date.now()];
  const noted = (session: Session): Session => withPendingNote(session, transcript, ranges, { ...note, atMs });
  const { summaries, failure } = await writeMissing(
    writer,
    async (written) => scheduleOf(writer.job, noted(folded(await now(), written)), []),
    { note: note.text, binds: true },
  );
  return {
    change: (session) => (failure ? noted(folded(session, summaries)) : folded(session, summaries)),
    failure,
    isNoteUnused: note.text !== '' && !failure && summaries.length === 0,
  };
}
