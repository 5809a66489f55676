import { z } from 'zod';
import { type Chapter, chapterSchema, sourcesSchema, spanSchema } from '../compaction/chapter.js';
import { checkpointSchema } from '../compaction/checkpoint.js';
import type { PlanInput } from '../compaction/plan.js';
import type { Marks } from '../compaction/state.js';
import type { Profile } from '../config/profile.js';
import { goesOnFrom, locate } from '../messages/fingerprint.js';
import type { Message } from '../messages/message.js';
import { overlaps } from '../messages/range.js';
import { shortHash } from '../support/hash.js';
import { correctionOf, type Measurement } from '../tokens/correction.js';

const markSchema = spanSchema.extend({ kind: z.enum(['pin', 'hold', 'file']) });

/** What a person said that the summaries of a range must keep, while the model has yet to write them. */
const pendingNoteSchema = spanSchema.extend({
  text: z.string(),
  atMs: z.number(),
  ...chapterSchema.pick({ requests: true, known: true }).shape,
});

/** A message that the model is not to read. `history` is the chat up to and with it, and `round` its calls and results. */
const leftOutSchema = spanSchema.extend({ atMs: z.number(), history: spanSchema, round: spanSchema.optional() });

/** Only the first release wrote `replies`. */
const originSchema = spanSchema.extend({ replies: z.array(z.string()).optional() });

/** A checkpoint with the rest of what its text was made from: the speakers' names, and what its chapters' writer saw. */
export const boundCheckpointSchema = checkpointSchema.extend({
  named: z.string().optional(),
  ...sourcesSchema.shape,
});

/** What decides a session's prompts. What merely happened in it is its Usage. */
export const sessionSchema = z.object({
  tenant: z.string(),
  id: z.string(),
  createdAt: z.number(),
  /** The history that it began with. Null if an id or a cache key names it. */
  origin: originSchema.nullable(),
  /** A profile that a person chose for it. */
  profile: z.string().nullable(),
  /** Counts a person's changes, each of which applies from the next request. */
  edition: z.int(),
  /** After an undo: the earlier edition whose decisions hold again. */
  sameAs: z.int().optional(),
  marks: z.array(markSchema),
  pendingNotes: z.array(pendingNoteSchema).optional(),
  leftOut: z.array(leftOutSchema).optional(),
  /** The transcript's length when a chapter was last written again because the client had changed its messages. */
  repairedAt: z.int().nullable(),
  checkpoints: z.array(boundCheckpointSchema),
  chapters: z.array(chapterSchema),
});

export type Origin = z.output<typeof originSchema>;
export type BoundCheckpoint = Readonly<z.output<typeof boundCheckpointSchema>>;
export type Mark = z.output<typeof markSchema>;
export type LeftOut = z.output<typeof leftOutSchema>;
export type PendingNote = z.output<typeof pendingNoteSchema>;
export type Session = Readonly<z.output<typeof sessionSchema>>;

/** Enough to go back over several folds, or between models. */
const KEPT_CHECKPOINTS = 24;
/** Of other branches of the chat, which it may return to. */
const KEPT_STRAYS = 64;

/** Names a session in the store and the admin API. */
export function keyOf({ tenant, id }: Pick<Session, 'tenant' | 'id'>): string {
  return shortHash(JSON.stringify([tenant, id]));
}

export function folderOf(key: string): string {
  return `session:${key}`;
}

export function newSession(tenant: string, id: string, origin: Origin | null = null): Session {
  const nothingYet = { profile: null, edition: 0, marks: [], repairedAt: null, checkpoints: [], chapters: [] };
  return { tenant, id, createdAt: Date.now(), origin, ...nothingYet };
}

export function withCheckpoint(session: Session, checkpoint: BoundCheckpoint): Session {
  const others = session.checkpoints.filter(({ id }) => id !== checkpoint.id);
  return { ...session, checkpoints: [...others, checkpoint].slice(-KEPT_CHECKPOINTS) };
}

/** Whether the model wrote a summary before it was given one of these notes on its range. All stand in one transcript. */
export function lacksNote(summary: Chapter, notes: readonly PendingNote[]): boolean {
  return summary.origin === 'model' && notes.some((note) => summary.writtenAt < note.atMs && overlaps(note, summary));
}

/** Adds what the model wrote for this transcript, unless a person has written that very summary meanwhile. */
export function withChapter(session: Session, chapter: Chapter, transcript: readonly Message[]): Session {
  if (session.chapters.some(({ id, origin }) => id === chapter.id && origin === 'person')) return session;
  const located = locate(transcript, session.chapters);
  const held = new Set(located.map(({ id }) => id));
  const strays = session.chapters.filter(({ id, origin }) => origin === 'model' && !held.has(id));
  // The range is written again because the chat no longer holds what their writer saw.
  const lapsed = located.filter(
    (old) =>
      (old.saw ?? old.requests) && old.origin === 'model' && chapter.kind === 'chapter' && overlaps(old, chapter),
  );
  const notes = chapter.asked && !chapter.draft ? locate(transcript, session.pendingNotes ?? []) : [];
  const unnoted = located.filter((old) => lacksNote(old, notes) && overlaps(old, chapter));
  const gone = new Set([chapter, ...lapsed, ...unnoted, ...strays.slice(0, -KEPT_STRAYS)].map(({ id }) => id));
  return { ...session, chapters: [...session.chapters.filter(({ id }) => !gone.has(id)), chapter] };
}

export function marksIn(session: Session, transcript: readonly Message[]): Marks {
  const marks = locate(transcript, session.marks).toSorted((a, b) => a.from - b.from);
  const of = (kind: Mark['kind']): Mark[] => marks.filter((mark) => mark.kind === kind);
  return { edition: session.edition, pins: of('pin').map(({ from }) => from), holds: of('hold'), filed: of('file') };
}

/**
 * What a session, and the server's last count of it, add to a plan. Only `compact` and `slide` keep state.
 * The first `replaced` messages stay folded, since the client has put a recap in their place.
 */
export function planInputOf(
  session: Session,
  transcript: readonly Message[],
  { policy }: Profile,
  measured: Measurement | undefined,
  replaced = 0,
): Pick<PlanInput, 'correction' | 'measured' | 'checkpoints' | 'marks' | 'chapters'> {
  const counts = {
    correction: correctionOf(measured),
    measured: measured && goesOnFrom(transcript, measured) ? measured : undefined,
  };
  if (policy === 'off' || policy === 'truncate') return counts;
  let usable: Chapter[] | undefined;
  const chapters = (): Chapter[] => (usable ??= locate(transcript, session.chapters).filter(({ draft }) => !draft));
  const marks = marksIn(session, transcript);
  if (replaced === 0) return { ...counts, checkpoints: session.checkpoints, marks, chapters };
  const checkpoints = session.checkpoints.filter(({ length }) => length > replaced);
  return { ...counts, checkpoints, marks: { ...marks, filed: [{ from: 0, to: replaced }, ...marks.filed] }, chapters };
}
