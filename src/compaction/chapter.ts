import { z } from 'zod';
import type { Span } from '../messages/fingerprint.js';
import { normalised } from '../support/text.js';

export const spanSchema = z.object({
  from: z.int().min(0),
  to: z.int().min(0),
  fingerprint: z.string(),
  opening: z.string(),
  named: z.string().optional(),
}) satisfies z.ZodType<Span>;

/** A whole request as a model read it: how many messages it had, and a hash of those and of all around them. */
export const sightSchema = z.object({ length: z.int().min(0), hash: z.string() });

/** What a text's writer had read beside the messages of its range. */
export const sourcesSchema = z.object({
  saw: sightSchema.optional(),
  /** A hash of each note with which the chat's user said what a summary must keep. */
  requests: z.array(z.string()).optional(),
});

/** A later fact with the same subject replaces this one, unless a person wrote this one and not that. */
export const factSchema = z.object({
  subject: z.string(),
  value: z.string(),
  byHand: z.boolean().optional(),
  /** Set where the value is a sentence of a message: how far that message stands from the start of the range. */
  offset: z.int().min(0).optional(),
});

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
  /** A person had the model write it, so it gets its room before the model's others. */
  asked: z.boolean().optional(),
  draft: z.boolean(),
  /** For a draft: the id of the summary that stays in use until this one is approved. */
  replaces: z.string().optional(),
  /** Its arc was reverted, so it is bound again only when the room demands it. */
  unbound: z.boolean(),
  /** The old values that a person has corrected in it. */
  retracted: z.array(z.string()).optional(),
  /** The messages that were left out when it was written, by the time at which each was. */
  lacks: z.array(z.number()).optional(),
  model: z.string(),
  writtenAt: z.number(),
  ...sourcesSchema.shape,
  /** All the messages of its chat when a person wrote or steered it, since they may have told of any of them. */
  known: spanSchema.optional(),
});

export type Sight = z.output<typeof sightSchema>;
export type Sources = z.output<typeof sourcesSchema>;
export type Fact = z.output<typeof factSchema>;
export type ChapterContent = z.output<typeof contentSchema>;
export type Chapter = Readonly<z.output<typeof chapterSchema>>;

export const isByHand = ({ origin }: Chapter): boolean => origin === 'person';

/** Blind to letter case, spacing and a closing full stop, which a model varies from one answer to the next. */
function keyOf(text: string): string {
  return normalised(text).replace(/[.:。।]$/, '');
}

/** The newest form of the `most` items seen last, oldest first. Items with an empty key are left out. */
function merge<T>(lists: readonly (readonly T[])[], most: number, key: (item: T) => string): T[] {
  const kept = new Map<string, T>();
  for (const list of lists.toReversed()) {
    for (const item of list.toReversed()) {
      if (kept.size >= most) break;
      const name = key(item);
      if (name !== '' && !kept.has(name)) kept.set(name, item);
    }
  }
  return [...kept.values()].reverse();
}

/** A fact seen again is renewed, a newer value replaces an older one, and the longest unseen goes at the cap. */
export function mergeFacts<T extends Fact>(lists: readonly (readonly T[])[], most: number): T[] {
  return merge([...lists, lists.flat().filter(({ byHand }) => byHand)], most, ({ subject, value }) => {
    if (value.trim() === '') return '';
    return keyOf(subject) || `=${keyOf(value)}`;
  });
}

/** A summary's facts, with their offsets counted from the message at `start`. */
export function factsFrom(start: number, { from, facts }: Pick<Chapter, 'from' | 'facts'>): Fact[] {
  return facts.map((fact) => (fact.offset === undefined ? fact : { ...fact, offset: from + fact.offset - start }));
}

export function mergeTopics(lists: readonly (readonly string[])[], most: number): string[] {
  return merge(lists, most, keyOf);
}
