import { z } from 'zod';
import type { Span } from '../messages/fingerprint.js';

export const spanSchema = z.object({
  from: z.int().min(0),
  to: z.int().min(0),
  fingerprint: z.string(),
  opening: z.string(),
}) satisfies z.ZodType<Span>;

/** A later fact with the same subject replaces this one. */
const factSchema = z.object({ subject: z.string(), value: z.string() });

/** What the summariser returns for one range. */
const contentSchema = z.object({
  title: z.string(),
  story: z.string(),
  facts: z.array(factSchema),
  topics: z.array(z.string()),
  /** Where things stand at the end of the range. */
  state: z.string(),
});

/** The summary of a range of messages. An arc is one that was written from other summaries. */
export const chapterSchema = z.object({
  id: z.string(),
  kind: z.enum(['chapter', 'arc']),
  ...spanSchema.shape,
  ...contentSchema.shape,
  /** Who wrote the story last. The model never overwrites a person. */
  origin: z.enum(['model', 'person']),
  draft: z.boolean(),
  /** Its arc was reverted, so it is bound again only when the room demands it. */
  unbound: z.boolean(),
  model: z.string(),
  writtenAt: z.number(),
});

export type Fact = z.output<typeof factSchema>;
export type ChapterContent = z.output<typeof contentSchema>;
export type Chapter = Readonly<z.output<typeof chapterSchema>>;
