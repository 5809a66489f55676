import type { Chapter } from '../compaction/chapter.js';
import { placed, rangesForNote } from '../session/edits.js';
import type { Session } from '../session/session.js';
import type { SummaryJob } from '../summarizer/job.js';
import { causeOf } from '../summarizer/worker.js';
import type { Services } from './services.js';

/** What the model did for a fold that a person asked for, in the chat or in the inspector. */
export interface Compaction {
  /** Chapters that it wrote again for the note. The caller stores them with the fold. */
  readonly rewritten: readonly Chapter[];
  /** Why it stopped, if it failed. */
  readonly failure?: string | undefined;
  /** There is a note, and nothing was written with it. */
  readonly isNoteUnused: boolean;
}

export const NOTE_UNUSED =
  "The note was not used: no summary here is the model's to write. Edit one, or choose Rewrite.";

/** Has the model write the chapters that the job's range lacks, and those that its note calls for. It folds nothing. */
export async function writeForCompaction(
  { summaryWorker, sessions }: Services,
  job: SummaryJob,
  { session, frontier }: { readonly session: Session; readonly frontier: number },
  signal: AbortSignal,
): Promise<Compaction> {
  const failure = await summaryWorker.writeNow(job, signal);
  if (failure || !job.note) return { rewritten: [], failure, isNoteUnused: false };

  const summaries = placed((await sessions.open(job.key))?.session ?? session, job.transcript);
  const earlier = new Set(session.chapters.map(({ id }) => id));
  const noted = new Set(
    summaries.flatMap(({ id, kind, from }) => (kind === 'chapter' && !earlier.has(id) ? from : [])),
  );
  const ranges = rangesForNote(summaries, frontier, job.wanted.at(-1)?.to ?? 0);
  const rewritten: Chapter[] = [];
  try {
    for (const range of ranges.filter(({ from }) => !noted.has(from))) {
      rewritten.push(await summaryWorker.writeOne(job, { kind: 'chapter', range }, signal));
    }
  } catch (error) {
    return { rewritten, failure: causeOf(error), isNoteUnused: false };
  }
  return { rewritten, isNoteUnused: ranges.length === 0 };
}
