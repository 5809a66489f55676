import { z } from 'zod';
import { type Chapter, chapterSchema, isByHand } from '../compaction/chapter.js';
import { goesOnFrom, locate, type Span } from '../messages/fingerprint.js';
import type { Transcript } from '../messages/message.js';
import { overlaps } from '../messages/range.js';
import { shortHash } from '../support/hash.js';
import { isBoundOver, placed } from './edits.js';
import { type BoundCheckpoint, type Session, sessionSchema } from './session.js';

const { profile, checkpoints } = sessionSchema.shape;
/** The lists in which a session holds a person's decisions about ranges. */
const decidedSchema = sessionSchema.pick({ marks: true, pendingNotes: true, leftOut: true });
const LISTS = decidedSchema.keyof().options;

type Decided = z.output<typeof decidedSchema>;
type Entry = Span & { readonly kind?: string; readonly atMs?: number };

/** What one change by a person took from a session and added to it, which is enough to take it back. */
export const differenceSchema = z.object({
  /** The one that the change made. */
  edition: z.int(),
  atMs: z.number(),
  title: z.string(),
  removed: decidedSchema.extend({ chapters: z.array(chapterSchema) }),
  added: decidedSchema.extend({ versions: z.array(z.string()) }),
  /** Before and after. Null if it stayed. */
  profiles: z.tuple([profile, profile]).nullable(),
  /** Whose decisions held before it and after it, as editions. An earlier release stored none of the fields from here. */
  states: z.tuple([z.int(), z.int()]).optional(),
  /** Those that the chat was using, with the exact text of its prompt. */
  checkpoints: checkpoints.optional(),
  /** How many messages the chat had. */
  length: z.int().optional(),
});

export type Difference = z.output<typeof differenceSchema>;

/** Each edition's record takes the place of the one so many before it. */
export const KEPT_CHANGES = 50;
export const differenceName = (edition: number): string => `undo:${edition % KEPT_CHANGES}`;

/** Changes with anything in a summary but the place where its messages stand. */
export function versionOf({ id, title, story, facts, topics, state, origin, draft, unbound, asked }: Chapter): string {
  const lines = facts.map(({ subject, value }) => [subject, value]);
  return shortHash(JSON.stringify([id, title, story, lines, topics, state, origin, draft, unbound]) + (asked ?? ''));
}

const stateOf = ({ sameAs, edition }: Session): number => sameAs ?? edition;

const keyOf = ({ kind, from, fingerprint, atMs }: Entry): string => `${kind} ${from} ${fingerprint} ${atMs}`;
const keysIn = (decided: Decided): string[] =>
  LISTS.flatMap((list) => decided[list]?.map((entry) => list + keyOf(entry)) ?? []);

function except<T>(all: readonly T[], others: readonly T[], keyOf: (item: T) => string): T[] {
  const keys = new Set(others.map(keyOf));
  return all.filter((item) => !keys.has(keyOf(item)));
}

/** Each list without the entries of `less`, and with those of `more`. */
function exchanged(all: Decided, less: Decided, more: Decided = { marks: [] }): Decided {
  const listOf = <T extends Entry>(pick: (decided: Decided) => readonly T[] | undefined): T[] => {
    const [old = [], gone = [], added = []] = [all, less, more].map(pick);
    return [...except(old, [...gone, ...added], keyOf), ...added];
  };
  return {
    marks: listOf(({ marks }) => marks),
    pendingNotes: listOf(({ pendingNotes }) => pendingNotes),
    leftOut: listOf(({ leftOut }) => leftOut),
  };
}

/** For each policy, profile and window: the checkpoint of the latest request, and one that was made ahead for the next. */
function inUse({ checkpoints }: Session, transcript: Transcript): BoundCheckpoint[] {
  const held = checkpoints.filter(
    ({ end, fingerprint }) => transcript.length === 0 || goesOnFrom(transcript, { length: end, fingerprint }),
  );
  const last = new Set(new Map(held.map((one) => [`${one.key} ${one.length > transcript.length}`, one])).values());
  return held.filter((checkpoint) => last.has(checkpoint));
}

export function differenceOf(before: Session, after: Session, transcript: Transcript, title: string): Difference {
  const onlyIn = (one: Session, other: Session): Chapter[] => except(one.chapters, other.chapters, versionOf);
  return {
    edition: after.edition,
    atMs: Date.now(),
    title,
    removed: { ...exchanged(before, after), chapters: onlyIn(before, after) },
    added: { ...exchanged(after, before), versions: onlyIn(after, before).map(versionOf) },
    profiles: before.profile === after.profile ? null : [before.profile, after.profile],
    states: [stateOf(before), stateOf(after)],
    checkpoints: inUse(before, transcript),
    length: transcript.length,
  };
}

/** Whether the change left a trace, and all is still as it left it. */
function stands(session: Session, { added, removed, profiles }: Difference): boolean {
  const present = new Set([...session.chapters.map(versionOf), ...keysIn(session)]);
  const [came, went] = [
    [...added.versions, ...keysIn(added)],
    [...removed.chapters.map(versionOf), ...keysIn(removed)],
  ];
  return (
    (profiles ? profiles[1] === session.profile : came.length + went.length > 0) &&
    came.every((key) => present.has(key)) &&
    !went.some((key) => present.has(key))
  );
}

/**
 * The summaries that go with a change: its own, and those that the model has written since. Once the chat has grown
 * past a later summary, it would have needed most of them anyway, so only those go that the change had a part in.
 * Undefined if a later change by a person is in the way.
 */
function leavingWith(
  session: Session,
  transcript: Transcript,
  change: Difference,
  isLatest: boolean,
): Chapter[] | undefined {
  const { atMs, added, removed, length = 0 } = change;
  const isOwn = (summary: Chapter): boolean => added.versions.includes(versionOf(summary));
  const now = placed(session, transcript);
  const [own, others] = [now.filter(isOwn), now.filter((summary) => !isOwn(summary))];
  const returning = placed({ ...session, chapters: removed.chapters }, transcript);
  const isSince = ({ writtenAt }: Chapter): boolean => writtenAt >= atMs;
  const inTheWay = others.filter(
    (other) =>
      returning.some(({ id }) => id === other.id) ||
      (isSince(other) &&
        returning.some((old) => old.kind === 'chapter' && other.kind === 'chapter' && overlaps(other, old))) ||
      (isSince(other) && [...own, ...returning].some((part) => isBoundOver(other, part))),
  );
  const isChosen = (summary: Chapter): boolean =>
    isByHand(summary) || (!isLatest && summary.asked === true && !added.pendingNotes?.length);
  if (inTheWay.some(isChosen)) return undefined;

  const caused = locate<Span>(transcript, [
    ...added.marks.filter(({ kind }) => kind === 'file'),
    ...(added.pendingNotes ?? []),
    ...(added.leftOut ?? []),
  ]);
  const isRecent = isLatest && now.every(({ to }) => to <= length);
  const later = others.filter(
    (other) => isSince(other) && !isChosen(other) && (isRecent || caused.some((range) => overlaps(range, other))),
  );
  return [...session.chapters.filter(isOwn), ...inTheWay, ...later];
}

/**
 * The session without that change, and with all others. If it is the latest that holds, the next prompt is the one that
 * would have been sent without it. Undefined if a later change by a person is in the way.
 */
export function undone(session: Session, transcript: Transcript, change: Difference): Session | undefined {
  const { edition, added, removed, profiles, states, checkpoints: used = [] } = change;
  const isLatest = states?.[1] === stateOf(session);
  const leaving = isLatest || stands(session, change) ? leavingWith(session, transcript, change, isLatest) : undefined;
  if (!leaving) return undefined;
  const idOf = ({ id }: { id: string }): string => id;
  const renewed = (checkpoint: BoundCheckpoint): BoundCheckpoint =>
    isLatest && checkpoint.edition === edition - 1 ? { ...checkpoint, edition: session.edition + 1 } : checkpoint;
  // A checkpoint never unfolds by itself, so those made since would keep what the change had folded.
  const earlier = session.checkpoints.filter((checkpoint) => checkpoint.edition < edition);
  return {
    ...session,
    ...exchanged(session, added, removed),
    sameAs: isLatest ? states?.[0] : undefined,
    chapters: [...except(session.chapters, [...leaving, ...removed.chapters], idOf), ...removed.chapters],
    profile: profiles ? profiles[0] : session.profile,
    checkpoints: [...except(earlier, used, idOf), ...used.map(renewed)],
  };
}
