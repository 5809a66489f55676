import type { Chapter } from '../compaction/chapter.js';
import { spanOf } from '../messages/fingerprint.js';
import type { Range } from '../messages/range.js';
import {
  amended,
  clear,
  compacted,
  compactionEnd,
  file,
  pin,
  placed,
  replace,
  unfold,
  withUnreplaced,
} from '../session/edits.js';
import type { Session } from '../session/session.js';
import { chapterId } from '../summarizer/write.js';
import { ApiError } from '../support/api-error.js';
import { commit, type EditContext, requireCompaction, requireTranscript } from './context.js';
import { forecast } from './forecast.js';
import { foldable, type Numbers, rangeIn, refuseOverPerson } from './ranges.js';
import { type Warning, warnIfCrowded, warnIfUnread } from './warnings.js';
import { NotWritten, type WriteOptions, writeAll, writeOne } from './writing.js';

/** What a person decides about a session's messages. Each operation gives a warning if it fell short. */

function digestStandsIn(reason: string): string {
  return `Folded, but with a digest, since the model wrote no summary: ${reason}.`;
}

export async function compactNow(context: EditContext, options: WriteOptions): Promise<Warning> {
  requireCompaction(context);
  const { transcript, received, profile } = context;
  const to = compactionEnd(received, profile);
  if (to === 0) {
    const message = `The last ${profile.fold.keepTurns} turns always stay, and there are no others yet.`;
    throw new ApiError(409, 'nothing_to_fold', message);
  }
  const rewriteFrom = options.note ? ((await forecast(context))?.layout.frontier ?? 0) : undefined;
  const earlier = options.note ? context.session.chapters : [];
  await commit(context, (session) => compacted(session, transcript, to, rewriteFrom));
  const failure = await writeAll(context, { from: 0, to }, options);
  // A request that came meanwhile has folded with the digest, and would keep it.
  await commit(context, (session) => amended(withUnreplaced(session, transcript, earlier)));
  return failure && `${digestStandsIn(failure)} It tries again after the session's next chat.`;
}

/** The session with a new chapter in place of the model's summaries that overlap it, and its range folded. */
export function withFiled({ transcript }: EditContext, session: Session, chapter: Chapter): Session {
  refuseOverPerson(placed(session, transcript), chapter);
  return file(replace(clear(session, transcript, chapter), transcript, chapter), transcript, chapter);
}

function ownChapter({ transcript }: EditContext, range: Range, title: string, story: string): Chapter {
  const span = spanOf(transcript, range);
  const content = { title, story, facts: [], topics: [], state: '' };
  const state = { origin: 'person', draft: false, unbound: false, model: '', writtenAt: Date.now() } as const;
  return { ...span, ...content, ...state, id: chapterId('chapter', span), kind: 'chapter' };
}

/** Folds a range into one chapter: the model's, or the person's own `story`. */
export async function fileRange(
  context: EditContext,
  {
    title = '',
    story,
    ...numbers
  }: Numbers & { readonly title?: string | undefined; readonly story?: string | undefined },
  options: WriteOptions,
): Promise<Warning> {
  requireCompaction(context);
  const { transcript, received } = context;
  const range = foldable(received, rangeIn(transcript, numbers));
  refuseOverPerson(placed(context.session, transcript), range);
  try {
    const chapter = story
      ? ownChapter(context, range, title, story)
      : await writeOne(context, { kind: 'chapter', range }, options);
    const titled = { ...chapter, title: title || chapter.title };
    const session = await commit(context, (session) => withFiled(context, session, titled));
    return story ? warnIfUnread(context, session, chapter.id) : undefined;
  } catch (error) {
    if (!(error instanceof NotWritten) || options.signal.aborted) throw error;
    await commit(context, (session) => file(session, transcript, range));
    return digestStandsIn(error.reason);
  }
}

export async function bringBack(context: EditContext, numbers: Numbers): Promise<Warning> {
  requireCompaction(context);
  const range = rangeIn(context.transcript, numbers);
  return warnIfCrowded(context, await commit(context, (session) => unfold(session, context.transcript, range)), range);
}

export async function setPin(context: EditContext, number: number, isPinned: boolean): Promise<void> {
  requireTranscript(context);
  const { from } = rangeIn(context.transcript, { first: number, last: number });
  await commit(context, (session) => pin(session, context.transcript, from, isPinned));
}

/** Null gives the choice back to the key, the model and the default. */
export async function setProfile(context: EditContext, name: string | null): Promise<void> {
  const { profiles } = context.services;
  const profile = name === null ? null : profiles.find(name)?.name;
  if (profile === undefined) {
    throw new ApiError(400, 'unknown_profile', `There is no profile "${name}". Allowed: ${profiles.names.join(', ')}.`);
  }
  await commit(context, (session) => amended(session, { profile }));
}
