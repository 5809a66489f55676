import { compacted, compactionEnd, withUnreplaced } from '../chat/compact-now.js';
import { chapterId } from '../chat/write-summary.js';
import { ApiError } from '../openai/errors.js';
import { amended, clear, file, pin, placed, replace, unfold } from '../session/edits.js';
import type { Session } from '../session/session.js';
import type { Chapter } from '../summary/chapter.js';
import { spanOf } from '../transcript/fingerprint.js';
import type { Range } from '../transcript/range.js';
import { commit, type Desk, requireCompaction, requireTranscript } from './desk.js';
import { forecast } from './forecast.js';
import { foldable, type Numbers, rangeIn, refuseOverPerson } from './ranges.js';
import { type Warning, warnIfCrowded, warnIfUnread } from './warnings.js';
import { NotWritten, type Wish, writeAll, writeOne } from './writing.js';

/** What a person decides about a session's messages. Each operation gives a warning if it fell short. */

function digestStandsIn(reason: string): string {
  return `Folded, but with a digest, since the model wrote no summary: ${reason}.`;
}

export async function compactNow(desk: Desk, wish: Wish): Promise<Warning> {
  requireCompaction(desk);
  const { transcript, received, profile } = desk;
  const to = compactionEnd(received, profile);
  if (to === 0) {
    const message = `The last ${profile.fold.keepTurns} turns always stay, and there are no others yet.`;
    throw new ApiError(409, 'nothing_to_fold', message);
  }
  const rewriteFrom = wish.note ? ((await forecast(desk))?.layout.frontier ?? 0) : undefined;
  const earlier = wish.note ? desk.session.chapters : [];
  await commit(desk, (session) => compacted(session, transcript, to, rewriteFrom));
  const failure = await writeAll(desk, { from: 0, to }, wish);
  // A request that came meanwhile has folded with the digest, and would keep it.
  await commit(desk, (session) => amended(withUnreplaced(session, transcript, earlier)));
  return failure && `${digestStandsIn(failure)} It tries again after the session's next chat.`;
}

/** The session with a new chapter in place of the model's summaries that overlap it, and its range folded. */
export function withFiled({ transcript }: Desk, session: Session, chapter: Chapter): Session {
  refuseOverPerson(placed(session, transcript), chapter);
  return file(replace(clear(session, transcript, chapter), transcript, chapter), transcript, chapter);
}

function ownChapter({ transcript }: Desk, range: Range, title: string, story: string): Chapter {
  const span = spanOf(transcript, range);
  const content = { title, story, facts: [], topics: [], state: '' };
  const state = { origin: 'person', draft: false, unbound: false, model: '', writtenAt: Date.now() } as const;
  return { ...span, ...content, ...state, id: chapterId('chapter', span), kind: 'chapter' };
}

/** Folds a range into one chapter: the model's, or the person's own `story`. */
export async function fileRange(
  desk: Desk,
  {
    title = '',
    story,
    ...numbers
  }: Numbers & { readonly title?: string | undefined; readonly story?: string | undefined },
  wish: Wish,
): Promise<Warning> {
  requireCompaction(desk);
  const { transcript, received } = desk;
  const range = foldable(received, rangeIn(transcript, numbers));
  refuseOverPerson(placed(desk.session, transcript), range);
  try {
    const chapter = story
      ? ownChapter(desk, range, title, story)
      : await writeOne(desk, { kind: 'chapter', range }, wish);
    const titled = { ...chapter, title: title || chapter.title };
    const session = await commit(desk, (session) => withFiled(desk, session, titled));
    return story ? warnIfUnread(desk, session, chapter.id) : undefined;
  } catch (error) {
    if (!(error instanceof NotWritten) || wish.signal.aborted) throw error;
    await commit(desk, (session) => file(session, transcript, range));
    return digestStandsIn(error.reason);
  }
}

export async function bringBack(desk: Desk, numbers: Numbers): Promise<Warning> {
  requireCompaction(desk);
  const range = rangeIn(desk.transcript, numbers);
  return warnIfCrowded(desk, await commit(desk, (session) => unfold(session, desk.transcript, range)), range);
}

export async function setPin(desk: Desk, number: number, isPinned: boolean): Promise<void> {
  requireTranscript(desk);
  const { from } = rangeIn(desk.transcript, { first: number, last: number });
  await commit(desk, (session) => pin(session, desk.transcript, from, isPinned));
}

/** Null gives the choice back to the key, the model and the default. */
export async function setProfile(desk: Desk, name: string | null): Promise<void> {
  const { profiles } = desk.services;
  const profile = name === null ? null : profiles.find(name)?.name;
  if (profile === undefined) {
    throw new ApiError(400, 'unknown_profile', `There is no profile "${name}". Allowed: ${profiles.names.join(', ')}.`);
  }
  await commit(desk, (session) => amended(session, { profile }));
}
