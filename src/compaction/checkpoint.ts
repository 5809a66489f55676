import { z } from 'zod';
import { fingerprint } from '../messages/fingerprint.js';
import type { Message } from '../messages/message.js';
import { quotedSchema } from '../messages/quoted.js';

const index = z.int().min(0);
const range = z.object({ from: index, to: index });

const foldSchema = range.extend({
  /** The exact text that stands in its place. Empty when messages merely fall off. */
  text: z.string(),
  /** Which chapter or arc covers each part; null for the digest. */
  covers: z.array(range.extend({ chapter: z.string().nullable() })),
  /** What the text holds word for word. Earlier releases did not record it. */
  quoted: z.array(quotedSchema).optional(),
});

/** What is folded, stubbed and cut. */
const layoutSchema = z.object({
  /** Everything before this is folded, but for `holds`. */
  frontier: index,
  folds: z.array(foldSchema),
  /** Reverted ranges that stay unfolded, and pinned messages that stay in view, while they fit. */
  holds: z.array(range),
  pins: z.array(index),
  stubbedBefore: index,
  /** What is worth its room of the results before that, in place of their stubs. One without a text stays whole. */
  excerpts: z.array(z.object({ index, text: z.string().optional() })).optional(),
  /** A result that the agent has read again, another that does not fit beside it, and a window that would hold both. */
  crowded: z.object({ index, other: index, window: z.number() }).optional(),
  cuts: z.array(z.object({ index, tokens: z.number() })),
  /** The room for the client's system notes that stood among folded messages. */
  noteTokens: z.number(),
  /** The length of the history whose latest message needed the room, if that is why it was made. */
  madeFor: index.optional(),
});

/** A layout with the history that it was made for. */
export const checkpointSchema = layoutSchema.extend({
  id: z.string(),
  /** Policy, profile and window. Another model's window has its own checkpoints, so a larger one unfolds. */
  key: z.string(),
  /** How many messages it depends on, and their fingerprint. */
  end: index,
  fingerprint: z.string(),
  /** The transcript's length when it was made. */
  length: index,
  /** The session's edition then. A person's change since makes the text out of date. */
  edition: index,
  tokensBefore: z.number(),
  tokensAfter: z.number(),
});

export type Fold = Readonly<z.output<typeof foldSchema>>;
export type Excerpt = NonNullable<Layout['excerpts']>[number];
export type Layout = Readonly<z.output<typeof layoutSchema>>;
export type Checkpoint = Readonly<z.output<typeof checkpointSchema>>;

export const UNTOUCHED: Layout = {
  frontier: 0,
  folds: [],
  holds: [],
  pins: [],
  stubbedBefore: 0,
  cuts: [],
  noteTokens: 0,
};

export function endOf({ frontier, folds, stubbedBefore, cuts, crowded, madeFor = 0 }: Layout): number {
  const changed = [...cuts, ...(crowded ? [crowded] : [])].map((message) => message.index + 1);
  return Math.max(frontier, madeFor, folds.at(-1)?.to ?? 0, stubbedBefore, ...changed);
}

/** Whether the transcript holds the messages that the checkpoint was made from, and has not gone back since. */
export function applies(checkpoint: Checkpoint, transcript: readonly Message[]): boolean {
  const { length, end, folds } = checkpoint;
  // A fold that took the latest round kept that turn's user message, which only the assistant may follow.
  const endsWell = ({ to }: Fold): boolean => {
    const next = transcript[to]?.role ?? 'assistant';
    return next === 'assistant' || (next === 'user' && to < length);
  };
  return (
    length <= transcript.length &&
    folds.every(endsWell) &&
    fingerprint(transcript, { from: 0, to: end }) === checkpoint.fingerprint
  );
}
