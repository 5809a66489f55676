/**
 * Stored text is sent only for a request that holds all that the text was made from. A chapter's span proves its
 * messages and their speakers. If its writer read the whole prompt, a sight proves that too. What a
 * person wrote stays in its session, and goes to another only with all the messages that they could read.
 */

import { z } from 'zod';
import { type Chapter, isByHand, type Sight, type Sources } from '../compaction/chapter.js';
import { applies, type Checkpoint } from '../compaction/checkpoint.js';
import type { Conversation } from '../messages/conversation.js';
import { locate, namedHash, namedPrint, readPrint, type Span, spanOf } from '../messages/fingerprint.js';
import type { Transcript } from '../messages/message.js';
import { shortHash } from '../support/hash.js';
import { writtenFromLeftOut } from './left-out.js';
import type { BoundCheckpoint, Session } from './session.js';

/** What a prompt is made from that is no message. */
export interface Extras {
  /** Such as the tools, and the name of the memories' owner. */
  readonly texts: readonly string[];
  /** What the chat's user has asked summaries to keep. */
  readonly requests: readonly string[];
}

/** Hashes of all that a request holds beside its transcript. */
export const surroundingsSchema = z.object({
  head: z.string(),
  notes: z.array(z.object({ at: z.int(), hash: z.string() })),
  requests: z.array(z.string()),
});

export type Surroundings = Readonly<z.output<typeof surroundingsSchema>>;

export function surroundingsOf({ instructions, notes }: Conversation, { texts, requests }: Extras): Surroundings {
  return {
    head: shortHash([...instructions.map(namedHash), ...texts].join('\n')),
    notes: notes.map(({ at, message }) => ({ at, hash: namedHash(message) })),
    requests: requests.map(shortHash),
  };
}

/** The request as it was when its transcript had `length` messages. */
export function sightOf(transcript: Transcript, { head, notes }: Surroundings, length = transcript.length): Sight {
  const among = notes.flatMap(({ at, hash }) => (at <= length ? at + hash : []));
  return { length, hash: shortHash(head + among.join() + readPrint(transcript, { from: 0, to: length })) };
}

export function holds(transcript: Transcript, surroundings: Surroundings, { saw, requests = [] }: Sources): boolean {
  if (!requests.every((hash) => surroundings.requests.includes(hash))) return false;
  return !saw || sightOf(transcript, surroundings, saw.length).hash === saw.hash;
}

/** The sources of a text that is made from these parts. One request held them all, so the longest sight has the rest. */
export function sourcesOf(parts: readonly Sources[]): Sources {
  const [saw] = parts.flatMap((part) => part.saw ?? []).sort((a, b) => b.length - a.length);
  const requests = [...new Set(parts.flatMap((part) => part.requests ?? []))];
  return { ...(saw && { saw }), ...(requests.length > 0 && { requests }) };
}

export function hasSpeakersOf(transcript: Transcript, { named, end }: BoundCheckpoint): boolean {
  return named === undefined || named === namedPrint(transcript, { from: 0, to: end });
}

/** The session without the text whose writer saw what this request lacks. A person who edits a chapter is its writer. */
export function usableBy(session: Session, transcript: Transcript, surroundings: Surroundings): Session {
  const isHeld = (sources: Sources): boolean => holds(transcript, surroundings, sources);
  const barred = writtenFromLeftOut(session, transcript);
  return {
    ...session,
    chapters: session.chapters.filter((one) => (isByHand(one) || isHeld(one)) && (one.draft || !barred.has(one.id))),
    checkpoints: session.checkpoints.filter(isHeld),
    ...(session.pendingNotes && { pendingNotes: session.pendingNotes.filter(isHeld) }),
  };
}

/** A new checkpoint, bound to all that the planner may have taken its text from. `usable` is what the planner had. */
export function bound(checkpoint: Checkpoint, usable: Session, transcript: Transcript): BoundCheckpoint {
  const { end } = checkpoint;
  const chapters = locate(transcript, usable.chapters).filter(({ origin, from }) => origin === 'model' && from < end);
  const earlier = usable.checkpoints.filter((other) => applies(other, transcript));
  return {
    ...checkpoint,
    named: namedPrint(transcript, { from: 0, to: end }),
    ...sourcesOf([...chapters, ...earlier]),
  };
}

/** The first release did not note what a writer had read, and a person may have read the whole chat. */
const isOfItsMessages = ({ named, origin, known }: Chapter): boolean =>
  named !== undefined && origin === 'model' && !known;

export const allOf = (transcript: Transcript): Span => spanOf(transcript, { from: 0, to: transcript.length });

/** What an arc has to be bound to beyond its parts' sources. */
export function knownTo(parts: readonly Chapter[], transcript: Transcript): Pick<Chapter, 'known'> {
  return parts.every(isOfItsMessages) ? {} : { known: allOf(transcript) };
}

/** The session after a person's change, with each new text bound to all the messages that they could read. */
export function boundToChat(before: Session, after: Session, transcript: Transcript): Session {
  const textOf = ({ id, title, story, facts, topics, state }: Chapter): string =>
    JSON.stringify([id, title, story, facts, topics, state]);
  const old = new Set(before.chapters.map(textOf));
  const known = transcript.length > 0 ? allOf(transcript) : undefined;
  return { ...after, chapters: after.chapters.map((one) => (old.has(textOf(one)) ? one : { ...one, known })) };
}

/** Another session that has had some of a request's messages. */
export interface Relative {
  readonly session: Session;
  /** The request would be its next one, but for an old message. */
  readonly isFollowed: boolean;
}

type Inheritance = Pick<Session, 'chapters' | 'checkpoints' | 'marks' | 'edition' | 'profile'>;

function heldOf(relative: Relative, transcript: Transcript, surroundings: Surroundings): Inheritance | undefined {
  const { session: from, isFollowed } = relative;
  const holdsChat = ({ known }: Chapter): boolean =>
    isFollowed || (known !== undefined && locate(transcript, [known]).length > 0);
  const located = locate(transcript, from.chapters);
  const chapters = located.filter(
    (chapter) => (isOfItsMessages(chapter) || holdsChat(chapter)) && holds(transcript, surroundings, chapter),
  );
  const checkpoints = from.checkpoints.filter(
    (checkpoint) =>
      checkpoint.named !== undefined &&
      // An older one may hold a text that a person has since taken back.
      checkpoint.edition === from.edition &&
      applies(checkpoint, transcript) &&
      hasSpeakersOf(transcript, checkpoint) &&
      holds(transcript, surroundings, checkpoint) &&
      located.every((chapter) => chapter.from >= checkpoint.end || chapters.includes(chapter)),
  );
  if (chapters.length + checkpoints.length === 0) return undefined;
  return { chapters, checkpoints, marks: locate(transcript, from.marks), edition: from.edition, profile: from.profile };
}

/** What a new session takes over from the first of these that has text for it, as a branch of a chat does. */
export function inheritance(
  relatives: readonly Relative[],
  transcript: Transcript,
  surroundings: Surroundings,
): Partial<Session> | undefined {
  const held = relatives.map((relative) => heldOf(relative, transcript, surroundings)).find(Boolean);
  // What is left out of a chat stays out of its branches, though they may have nothing else of it.
  const marks = relatives.flatMap(({ session: { leftOut = [] }, isFollowed }) =>
    locate(transcript, leftOut).filter(({ history }) => isFollowed || locate(transcript, [history]).length > 0),
  );
  const leftOut = [...new Map(marks.map((mark) => [mark.atMs, mark])).values()];
  return leftOut.length > 0 ? { ...held, checkpoints: [], leftOut } : held;
}
