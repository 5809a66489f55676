import type { Chapter } from '../compaction/chapter.js';
import { lineOf } from '../compaction/fact-line.js';
import { type Profile, policySchema } from '../config/profile.js';
import type { Message } from '../messages/message.js';
import { label } from '../messages/range.js';
import { withTextCalls } from '../messages/text-calls.js';
import { chooseProfile } from '../pipeline/options.js';
import type { Services } from '../pipeline/services.js';
import { placed } from '../session/edits.js';
import type { Session } from '../session/session.js';
import type { Opened } from '../session/sessions.js';
import { versionOf } from '../session/undo.js';
import type { TranscriptHead } from '../session/usage.js';
import { ApiError, requireVersion } from '../support/api-error.js';
import { textOfSummary } from './markdown.js';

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

export function noSession(): ApiError {
  return new ApiError(404, 'session_not_found', 'There is no such session. It may have been deleted, or have expired.');
}

export async function requireSession({ sessions }: Services, key: string): Promise<Opened> {
  const opened = await sessions.open(key);
  if (!opened) throw noSession();
  return opened;
}

/** Messages stored before the setting was turned off are out of date, so they count as none. */
export function storedHeadOf({ settings }: Services, { usage }: Opened): TranscriptHead | null {
  return settings.store.transcripts ? usage.shelf : null;
}

/** The modes of the latest request's header and of its key or model, which the next request is expected to share. */
export function modesOf({ usage: { latest }, session }: Opened): { asked: string | null; usual: string | undefined } {
  // An earlier release stored only the mode that was used.
  return latest?.modes ?? { asked: null, usual: latest?.profile === session.profile ? undefined : latest?.profile };
}

export function profileOf(services: Services, opened: Opened): Profile {
  const [{ latest }, { asked, usual }] = [opened.usage, modesOf(opened)];
  // A policy other than its profile's came from a header, which the client will send again.
  const isOverride = latest && latest.policy !== services.profiles.find(latest.profile)?.policy;
  const policy = isOverride ? policySchema.safeParse(latest.policy).data : undefined;
  const names = [asked, opened.session.profile, usual];
  return chooseProfile(services, { profile: undefined, policy, recall: undefined }, names);
}

export async function openEditContext(services: Services, key: string): Promise<EditContext> {
  services.wording.refresh();
  const opened = await requireSession(services, key);
  const head = storedHeadOf(services, opened);
  const transcript = withTextCalls(await services.transcripts.load(key, head));
  const received = transcript.slice(0, head?.received);
  return { ...opened, services, transcript, received, profile: profileOf(services, opened) };
}

/** The same context, were the session as given. */
export function withSession(context: EditContext, session: Session): EditContext {
  return { ...context, session, profile: profileOf(context.services, { ...context, session }) };
}

/** Names a summary, and the version of it that a person saw. */
export interface Seen {
  readonly id: string;
  readonly version?: string | undefined;
}

/** Whether it stands in a preview for what the model is yet to write. */
export const isStandIn = ({ origin, model }: Chapter): boolean => origin === 'model' && model === '';

export const nameOf = (summary: Chapter): string => `${summary.draft ? 'draft' : summary.kind} ${label(summary)}`;

function fieldsOf({ title, story, facts, topics, state }: Chapter): Record<string, string> {
  return { title, story, facts: facts.map(lineOf).join('\n'), topics: topics.join('\n'), state };
}

export function findSummary(session: Session, transcript: readonly Message[], { id, version }: Seen): Chapter {
  const summary = placed(session, transcript).find((chapter) => chapter.id === id);
  if (!summary) throw new ApiError(404, 'summary_not_found', 'This session has no such chapter or arc any more.');
  const text = [summary.title, textOfSummary(summary)].join('\n\n').trim();
  requireVersion(version, `The ${nameOf(summary)}`, { version: versionOf(summary), text, fields: fieldsOf(summary) });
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
