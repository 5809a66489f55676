import { z } from 'zod';
import { breakdownSchema } from '../compaction/breakdown.js';
import { sightSchema } from '../compaction/chapter.js';
import { quotedSchema, toldSchema } from '../messages/quoted.js';
import { measurementSchema } from '../tokens/correction.js';
import { surroundingsSchema } from './sources.js';
import { trailSchema } from './trail.js';

const totalsSchema = z.object({
  requests: z.number(),
  /** By Pleat's count: what clients sent, and what was forwarded over every round. */
  tokensIn: z.number(),
  tokensSent: z.number(),
  /** As the server reported them, over every round. */
  promptTokens: z.number(),
  completionTokens: z.number(),
  cachedTokens: z.number(),
  toolRounds: z.number(),
  summaries: z.number(),
  summaryTokens: z.number(),
});

/** What a request gave its plan beside the messages and the session, so that the next one can be planned without it. */
const frameSchema = z.object({
  /** The kind of server. */
  server: z.string().optional(),
  /** Known even where the policy enforces none. */
  window: z.number().nullable(),
  /** Instructions and tools, without the rules. */
  fixed: z.number(),
  reserve: z.object({ always: z.number(), onceHidden: z.number() }),
  /** How many messages the client has replaced with a recap. */
  replaced: z.int(),
  surroundings: surroundingsSchema.optional(),
});

/** The session's latest request. A client's side request, such as one for a title, does not count. */
const latestSchema = z.object({
  model: z.string(),
  policy: z.string(),
  profile: z.string(),
  window: z.number().nullable(),
  outputLimit: z.number().nullable(),
  /** The id of the checkpoint that it used. */
  checkpoint: z.string().nullable(),
  breakdown: breakdownSchema,
  frame: frameSchema.optional(),
  /** The client's tools that were held back, and what they would have cost. */
  deferred: z.object({ names: z.array(z.string()), tokens: z.number() }).optional(),
  promptTokens: z.number(),
  completionTokens: z.number(),
  /** The session's edition then. */
  edition: z.int().optional(),
  /** The mode that its header named, which wins over the session's, and the one that holds where neither names any. */
  modes: z.object({ asked: z.string().nullable(), usual: z.string() }).optional(),
  /** The session has had only commands so far, so this was planned and never sent. */
  isUnsent: z.boolean().optional(),
});

/** Enough about the stored messages to append to them without reading them. */
const transcriptHeadSchema = z.object({
  length: z.int(),
  /** How many came from the client, which is all but the latest reply, and a hash of their exact text. */
  received: z.int(),
  exact: z.string(),
  /** The same for the reply. */
  reply: z.string().nullable(),
  /** The hash of the first. */
  opening: z.string(),
});

/** The start of a history: how many messages, and their fingerprint. */
const historySchema = z.object({ length: z.int(), fingerprint: z.string() });

/** A round in which the model looked something up after that history: its call and the results, as JSON. */
const lookupSchema = historySchema.extend({
  format: z.string(),
  messages: z.array(z.string()),
  tokens: z.number(),
  quoted: z.array(quotedSchema).optional(),
});

/** What was added to the latest turn, which must stay the same through its rounds. */
const additionsSchema = z.object({
  turn: z.string(),
  recalled: z.string(),
  /** What `recalled` holds of the transcript. */
  quoted: z.array(quotedSchema).optional(),
  told: z.array(toldSchema).optional(),
  memories: z.string(),
  lookups: z.array(lookupSchema).optional(),
});

/** The client's tools that were sent whole, in their order. The history is that before the latest user message. */
const offerSchema = historySchema.extend({
  /** Names the list of tools, the window and the settings. */
  key: z.string(),
  /** The fingerprint up to and with the latest user message, and the length of the whole transcript. */
  turn: z.string(),
  seen: z.int(),
  names: z.array(z.string()),
});

/** What a server's counts have told of one conversation. */
const countSchema = z.object({
  measured: measurementSchema,
  /** The window guessed after a silent cut or a refusal, and until when. No other chat is held to it. */
  cut: z.object({ window: z.number(), until: z.number() }).optional(),
});

/** What a chat takes from one request to the next. Each field is optional, so adding one needs no migration. */
export const carriedSchema = z.object({
  trail: trailSchema.optional(),
  /** The last request as its model read it. It is steady if, in this turn, each request has held the one before. */
  sight: sightSchema.extend({ isSteady: z.boolean() }).optional(),
  /** It has gone on from an earlier request, so it is no transcript that is sent once. */
  hasComeBack: z.boolean().optional(),
  /** One for each of the models that it used last. */
  counts: z.array(countSchema).optional(),
  additions: additionsSchema.nullish(),
  offer: offerSchema.optional(),
});

export const usageSchema = carriedSchema.extend({
  title: z.string(),
  lastUsedAt: z.number(),
  totals: totalsSchema,
  latest: latestSchema.nullable(),
  /** The name is part of the stored format. */
  shelf: transcriptHeadSchema.nullable(),
  measured: measurementSchema.nullable(),
});

/** One request, for the chart. */
export const pointSchema = z.object({
  at: z.number(),
  tokensIn: z.number(),
  /** In its last round, and in those before it, which the model answered with a call of Pleat's own tools. */
  tokensSent: z.number(),
  earlierRounds: z.array(z.number()).optional(),
  folded: z.boolean(),
});

export type Totals = z.output<typeof totalsSchema>;
export type Frame = z.output<typeof frameSchema>;
export type Latest = z.output<typeof latestSchema>;
export type TranscriptHead = z.output<typeof transcriptHeadSchema>;
export type Additions = z.output<typeof additionsSchema>;
export type Lookup = z.output<typeof lookupSchema>;
export type Count = z.output<typeof countSchema>;
export type Offer = z.output<typeof offerSchema>;
export type Carried = Readonly<z.output<typeof carriedSchema>>;
export type Usage = Readonly<z.output<typeof usageSchema>>;
export type Point = z.output<typeof pointSchema>;

export const UNUSED: Usage = {
  title: '',
  lastUsedAt: 0,
  totals: {
    requests: 0,
    tokensIn: 0,
    tokensSent: 0,
    promptTokens: 0,
    completionTokens: 0,
    cachedTokens: 0,
    toolRounds: 0,
    summaries: 0,
    summaryTokens: 0,
  },
  latest: null,
  shelf: null,
  measured: null,
  additions: null,
};

const TOTALS = totalsSchema.keyof().options;

export function added(totals: Totals, more: Partial<Totals>): Totals {
  const sums = { ...totals };
  for (const name of TOTALS) sums[name] += more[name] ?? 0;
  return sums;
}

/** The chart of a session shows its newest requests. */
export const KEPT_POINTS = 500;
export const pointName = (request: number): string => `request:${request}`;
