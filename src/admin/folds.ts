import type { ChapterContent } from '../compaction/chapter.js';
import { label } from '../messages/range.js';
import { NOTE_UNUSED } from '../pipeline/compact.js';
import { adopt, amended, compacted, compactionEnd, file, pin, placed, unfold } from '../session/edits.js';
import type { Session } from '../session/session.js';
import { ApiError } from '../support/api-error.js';
import type { Decision } from './changes.js';
import { type EditContext, modesOf, requireCompaction, requireTranscript } from './context.js';
import { warning } from './effects.js';
import { foldable, type Numbers, rangeIn, refuseOverPerson } from './ranges.js';
import { NotWritten, summaryOf, type WriteOptions, writeOne, writeUpTo } from './writing.js';

/** What a person decides about a session's messages. */

function digestStandsIn(reason: string): string {
  return `Folded, but with a digest or earlier summaries, since the model wrote none: ${reason}.`;
}

export async function compactNow(context: EditContext, options: WriteOptions): Promise<Decision> {
  requireCompaction(context);
  const { transcript, received, profile } = context;
  const range = { from: 0, to: compactionEnd(received, profile) };
  if (range.to === 0) {
    const message = `The last ${profile.fold.keepTurns} turns always stay, and there are no others yet.`;
    throw new ApiError(409, 'nothing_to_fold', message);
  }
  const { rewritten, failure, isNoteUnused } = await writeUpTo(context, range.to, options);
  return {
    title: `Compact ${label(range)}`,
    range,
    ids: context.session.chapters.map(({ id }) => id),
    change: (session) => compacted(session, transcript, range.to, rewritten),
    effects: [
      ...(failure ? [`${digestStandsIn(failure)} It tries again after the session's next chat.`] : []),
      ...(isNoteUnused ? [NOTE_UNUSED] : []),
    ].map(warning),
  };
}

/** The facts, topics and state count only with a story. */
type Filing = Numbers & Partial<ChapterContent>;

/** Folds a range into one chapter: the model's, or the person's own `story`. */
export async function fileRange(context: EditContext, filing: Filing, options: WriteOptions): Promise<Decision> {
  requireCompaction(context);
  const { transcript, received } = context;
  const range = foldable(received, rangeIn(transcript, filing));
  refuseOverPerson(placed(context.session, transcript), range);
  const [task, title] = [{ kind: 'chapter', range } as const, `File ${label(range)}`];
  try {
    const { story, facts = [], topics = [], state = '' } = filing;
    const notes = { facts: facts.map((fact) => ({ ...fact, byHand: true })), topics, state };
    const chapter = story ? { ...summaryOf(context, task, story), ...notes } : await writeOne(context, task, options);
    const change = (session: Session): Session => {
      refuseOverPerson(placed(session, transcript), range);
      return file(adopt(session, transcript, { ...chapter, title: filing.title || chapter.title }), transcript, range);
    };
    return { title, range, change };
  } catch (error) {
    if (!(error instanceof NotWritten) || options.signal.aborted) throw error;
    const effects = [warning(digestStandsIn(error.reason))];
    return { title, range, change: (session) => file(session, transcript, range), effects };
  }
}

export function bringBack(context: EditContext, numbers: Numbers): Decision {
  requireCompaction(context);
  const range = rangeIn(context.transcript, numbers);
  return {
    title: `Bring back ${label(range)}`,
    range,
    change: (session) => unfold(session, context.transcript, range),
  };
}

export function setPin(context: EditContext, number: number, isPinned: boolean): Decision {
  requireTranscript(context);
  const range = rangeIn(context.transcript, { first: number, last: number });
  return {
    title: `${isPinned ? 'Pin' : 'Unpin'} ${label(range)}`,
    // What an unpinning folds is what was asked for, and what a pin folds is not.
    ...(isPinned && { range }),
    change: (session) => pin(session, context.transcript, range.from, isPinned),
  };
}

/** Null gives the choice back to the key, the model and the default. */
export function setProfile(context: EditContext, name: string | null): Decision {
  const { profiles } = context.services;
  const profile = name === null ? null : profiles.find(name)?.name;
  if (profile === undefined) {
    throw new ApiError(400, 'unknown_profile', `There is no profile "${name}". Allowed: ${profiles.names.join(', ')}.`);
  }
  const { asked } = modesOf(context);
  return {
    title: `Set the mode to ${profile ?? 'the default'}`,
    change: (session) => (session.profile === profile ? session : amended(session, { profile })),
    effects:
      asked && asked !== profile ? [warning(`The client asks for ${asked} in X-Context-Mode, and that wins.`)] : [],
  };
}
