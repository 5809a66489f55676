import type { Chapter } from '../compaction/chapter.js';
import { type Profile, policySchema } from '../config/profile.js';
import type { Message } from '../messages/message.js';
import { chooseProfile } from '../pipeline/options.js';
import type { Services } from '../pipeline/services.js';
import { placed } from '../session/edits.js';
import type { Session } from '../session/session.js';
import type { Opened } from '../session/sessions.js';
import type { TranscriptHead } from '../session/usage.js';
import { ApiError } from '../support/api-error.js';

/** A session laid out for a person to read and change, outside any chat request. */
export interface EditContext extends Opened {
  readonly services: Services;
  /** Empty if no messages are stored. */
  readonly transcript: readonly Message[];
  /** The same without the latest reply, which the client has yet to send back. */
  readonly received: readonly Message[];
  /** The one that the next request is expected to use. */
  readonly profile: Profile;
}

function noSession(): ApiError {
  return new ApiError(404, 'session_not_found', 'There is no such session. It may have been deleted, or have expired.');
}

export async function findSession({ sessions }: Services, key: string): Promise<Opened> {
  const opened = await sessions.open(key);
  if (!opened) throw noSession();
  return opened;
}

/** Messages stored before the setting was turned off are out of date, so they count as none. */
export function transcriptHeadOf({ settings }: Services, { usage }: Opened): TranscriptHead | null {
  return settings.store.transcripts ? usage.shelf : null;
}

export function profileOf(services: Services, { session, usage: { latest } }: Opened): Profile {
  const named = (policy?: Profile['policy']): Profile =>
    chooseProfile(services, { profile: undefined, policy, recall: undefined }, [session.profile, latest?.profile]);
  // A policy other than its profile's came from a header, which the client will send again.
  const isOverride = latest && latest.policy !== services.profiles.find(latest.profile)?.policy;
  return named(isOverride ? policySchema.safeParse(latest.policy).data : undefined);
}

export async function openEditContext(services: Services, key: string): Promise<EditContext> {
  const opened = await findSession(services, key);
  const head = transcriptHeadOf(services, opened);
  const transcript = await services.transcripts.load(key, head);
  const received = transcript.slice(0, head?.received);
  return { ...opened, services, transcript, received, profile: profileOf(services, opened) };
}

/** Stores a change, which is given the session as it is by then, and may be called more than once. */
export async function commit({ services, key }: EditContext, change: (session: Session) => Session): Promise<Session> {
  const session = await services.sessions.update(key, (now) => now && change(now));
  if (!session) throw noSession();
  return session;
}

export function findSummary(session: Session, transcript: readonly Message[], id: string): Chapter {
  const summary = placed(session, transcript).find((chapter) => chapter.id === id);
  if (!summary) throw new ApiError(404, 'summary_not_found', 'This session has no such chapter or arc any more.');
  return summary;
}

export function requireTranscript({ transcript, services }: EditContext): void {
  if (transcript.length > 0) return;
  const cause = services.settings.store.transcripts ? 'none is stored yet' : 'store.transcripts is off';
  throw new ApiError(409, 'no_transcript', `This needs the session's messages, and ${cause}.`);
}

/** For whatever folds messages or writes about them. */
export function requireCompaction(context: EditContext): void {
  requireTranscript(context);
  const { policy } = context.profile;
  if (policy === 'compact') return;
  throw new ApiError(409, 'wrong_policy', `This session's policy is ${policy}, and only compact uses summaries.`);
}
