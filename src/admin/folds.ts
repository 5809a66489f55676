import type { Chapter, ChapterContent } from '../compaction/chapter.js';
import { outlineOf, widen } from '../messages/outline.js';
import { label, subtract } from '../messages/range.js';
import { compaction, NOTE_UNUSED } from '../pipeline/compact.js';
import { adopt, compactionEnd, file, leaveOut, pin, placed, unfold, withPendingNote } from '../session/edits.js';
import type { Session } from '../session/session.js';
import { allOf } from '../session/sources.js';
import { ApiError } from '../support/api-error.js';
import type { Decision } from './changes.js';
import { type EditContext, modesOf, requireCompaction, requireSession, requireTranscript } from './context.js';
import { forecast } from './forecast.js';
import { foldable, type Numbers, rangeIn, refuseOverPerson } from './ranges.js';
import {
  explained,
  NotWritten,
  refuseIfCancelled,
  summaryOf,
  TRIES_AGAIN,
  type WriteOptions,
  withRestWritten,
  writeOne,
  writerFor,
} from './writing.js';

/** What a person decides about a session's messages. */

function digestStandsIn(reason: string, isRetried: boolean): string {
  const text = `Folded, but with a digest or earlier summaries, since the model wrote none: ${explained(reason)}.`;
  return isRetried ? `${text} ${TRIES_AGAIN}` : text;
}

export async function compactNow(context: EditContext, options: WriteOptions): Promise<Decision> {
  requireCompaction(context);
  const { transcript, received, profile } = context;
  const range = { from: 0, to: compactionEnd(received, profile) };
  if (range.to === 0) {
    const message = `The last ${profile.fold.keepTurns} turns always stay, and there are no others yet.`;
    throw new ApiError(409, 'nothing_to_fold', message);
  }
  const folds = (await forecast(context))?.layout.folds ?? [];
  const asked = { transcript, to: range.to, folds, note: { text: options.note, known: allOf(received) } };
  const now = async (): Promise<Session> => (await requireSession(context.services, context.key)).session;
  const { change, failure, isNoteUnused } = await compaction(asked, await writerFor(context, range, options), now);
  refuseIfCancelled(options);
  const warnings = [...(failure ? [digestStandsIn(failure, true)] : []), ...(isNoteUnused ? [NOTE_UNUSED] : [])];
  return { title: `Compact ${label(range)}`, range, change, warnings };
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
  const { story, facts = [], topics = [], state = '' } = filing;
  const notes = { facts: facts.map((fact) => ({ ...fact, byHand: true })), topics, state };
  const writer = await writerFor(context, range, options);
  let chapter: Chapter;
  try {
    chapter = story ? { ...summaryOf(context, task, story), ...notes } : await writeOne(writer, task, options);
  } catch (error) {
    if (!(error instanceof NotWritten)) throw error;
    refuseIfCancelled(options);
    const note = { text: writer ? options.note : '', atMs: Date.now(), known: allOf(received) };
    const change = (now: Session): Session => withPendingNote(file(now, transcript, range), transcript, [range], note);
    const isCovered = subtract([range], placed(context.session, transcript)).length === 0;
    const isRetried = writer !== undefined && (note.text !== '' || !isCovered);
    return { title, range, change, warnings: [digestStandsIn(error.reason, isRetried)] };
  }
  const change = (session: Session): Session => {
    refuseOverPerson(placed(session, transcript), range);
    return file(adopt(session, transcript, { ...chapter, title: filing.title || chapter.title }), transcript, range);
  };
  return withRestWritten(context, { title, range, change }, chapter, writer, options);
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

export function setLeftOut(context: EditContext, number: number, isLeftOut: boolean): Decision {
  requireTranscript(context);
  const { transcript, profile } = context;
  const message = rangeIn(transcript, { first: number, last: number });
  const [range, atMs] = [widen(message, outlineOf(transcript).cuts, transcript.length), Date.now()];
  return {
    title: `${isLeftOut ? 'Leave out' : 'Put back'} ${label(range)}`,
    range,
    change: (session) => leaveOut(session, transcript, message.from, isLeftOut ? atMs : undefined),
    warnings: isLeftOut && profile.policy === 'off' ? ["This session's policy is off, which sends every message."] : [],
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
    change: (session) => (session.profile === profile ? session : { ...session, profile }),
    warnings: asked && asked !== profile ? [`The client asks for ${asked} in X-Context-Mode, and that wins.`] : [],
  };
}
