import { z } from 'zod';
import { type Chapter, chapterSchema } from '../compaction/chapter.js';
import type { Message } from '../messages/message.js';
import { overlaps } from '../messages/range.js';
import { shortHash } from '../support/hash.js';
import { amended, isBoundOver, isByHand, placed } from './edits.js';
import { type Mark, type Session, sessionSchema } from './session.js';

const { marks, profile } = sessionSchema.shape;

/** What one change by a person took from a session and added to it, which is enough to take it back. */
export const differenceSchema = z.object({
  /** The one that the change made. */
  edition: z.int(),
  atMs: z.number(),
  title: z.string(),
  removed: z.object({ chapters: z.array(chapterSchema), marks }),
  added: z.object({ versions: z.array(z.string()), marks }),
  /** Before and after. Null if it stayed. */
  profiles: z.tuple([profile, profile]).nullable(),
});

export type Difference = z.output<typeof differenceSchema>;

/** Each edition's record takes the place of the one so many before it. */
export const KEPT_CHANGES = 50;
export const differenceName = (edition: number): string => `undo:${edition % KEPT_CHANGES}`;

/** Changes with anything in a summary but the place where its messages stand. */
export function versionOf({ id, title, story, facts, topics, state, origin, draft, unbound }: Chapter): string {
  const lines = facts.map(({ subject, value }) => [subject, value]);
  return shortHash(JSON.stringify([id, title, story, lines, topics, state, origin, draft, unbound]));
}

const markKey = ({ kind, from, fingerprint }: Mark): string => `${kind} ${from} ${fingerprint}`;

function except<T>(all: readonly T[], others: readonly T[], keyOf: (item: T) => string): T[] {
  const keys = new Set(others.map(keyOf));
  return all.filter((item) => !keys.has(keyOf(item)));
}

/** Undefined if there is nothing to take back. */
export function differenceOf(before: Session, after: Session, title: string): Difference | undefined {
  const onlyIn = (one: Session, other: Session): Difference['removed'] => ({
    chapters: except(one.chapters, other.chapters, versionOf),
    marks: except(one.marks, other.marks, markKey),
  });
  const [removed, added] = [onlyIn(before, after), onlyIn(after, before)];
  const profiles: Difference['profiles'] = before.profile === after.profile ? null : [before.profile, after.profile];
  if (!profiles && [removed, added].every(({ chapters, marks }) => chapters.length + marks.length === 0))
    return undefined;
  const versions = added.chapters.map(versionOf);
  return {
    edition: after.edition,
    atMs: Date.now(),
    title,
    removed,
    added: { versions, marks: added.marks },
    profiles,
  };
}

/** Whether all is still as the change left it. */
function stands(session: Session, { added, removed, profiles }: Difference): boolean {
  const present = new Set([...session.chapters.map(versionOf), ...session.marks.map(markKey)]);
  return (
    [...added.versions, ...added.marks.map(markKey)].every((key) => present.has(key)) &&
    ![...removed.chapters.map(versionOf), ...removed.marks.map(markKey)].some((key) => present.has(key)) &&
    (!profiles || profiles[1] === session.profile)
  );
}

/** The session without that change, and with all others. Undefined if a later change by a person is in the way. */
export function undone(session: Session, transcript: readonly Message[], difference: Difference): Session | undefined {
  if (!stands(session, difference)) return undefined;
  const { edition, atMs, added, removed, profiles } = difference;
  const now = placed(session, transcript);
  const leaving = now.filter((summary) => added.versions.includes(versionOf(summary)));
  const returning = placed({ ...session, chapters: removed.chapters }, transcript);
  const takesPlaceOf = (other: Chapter, old: Chapter): boolean =>
    other.id === old.id || (other.kind === 'chapter' && old.kind === 'chapter' && overlaps(other, old));
  const since = now.filter((other) => !leaving.includes(other) && other.writtenAt >= atMs);
  const rivals = [
    ...now.filter((other) => !leaving.includes(other) && returning.some(({ id }) => id === other.id)),
    ...since.filter((other) => returning.some((old) => takesPlaceOf(other, old))),
    ...since.filter((other) => [...leaving, ...returning].some((part) => isBoundOver(other, part))),
  ];
  if (rivals.some(isByHand)) return undefined;

  const gone = new Set([...added.versions, ...rivals.map(versionOf)]);
  return amended(session, {
    chapters: [...session.chapters.filter((summary) => !gone.has(versionOf(summary))), ...removed.chapters],
    marks: [...except(session.marks, added.marks, markKey), ...removed.marks],
    profile: profiles ? profiles[0] : session.profile,
    // A checkpoint never unfolds by itself, so those made since would keep what the change had folded.
    checkpoints: session.checkpoints.filter((checkpoint) => checkpoint.edition < edition),
  });
}
