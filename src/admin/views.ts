import { z } from 'zod';
import { chapterSchema, factSchema } from '../compaction/chapter.js';
import { statusSchema } from '../session/statuses.js';

/** What the inspector is shown of a session. Ranges are message numbers from 1, with both ends included. */

export const numbersSchema = z.object({ first: z.int().min(1), last: z.int().min(1) });

const foldSchema = numbersSchema.extend({
  text: z.string().describe('What the model reads instead. Empty if the messages merely fell off.'),
  turns: z.int().nullable(),
  tokensBefore: z.number().nullable().describe('The folded messages. Null if they are not stored.'),
  tokensAfter: z.number().describe('The text.'),
  covers: z.array(numbersSchema.extend({ summary: z.string().nullable().describe('Its id, or null for the digest.') })),
});

const summarySchema = chapterSchema
  .omit({ from: true, to: true, fingerprint: true, opening: true, draft: true, unbound: true })
  .extend({
    ...numbersSchema.shape,
    facts: z.array(factSchema.omit({ byHand: true, offset: true })),
    version: z.string().describe('For a change that must not go over a newer text.'),
    tokens: z.number(),
    status: z
      .enum(['used', 'draft', 'bound', 'waiting'])
      .describe('`bound`: an arc speaks for it. `waiting`: for a fold, or for room in the prompt.'),
  });

export const layoutViewSchema = z.object({
  isForecast: z.boolean().describe('True after a change that no request has used yet.'),
  folds: z.array(foldSchema),
  hidden: z.array(numbersSchema).describe('The messages that are not in their place, though some may be quoted.'),
  shortened: z.array(z.int()).describe('The messages that it sees as a stub, or cut.'),
  pins: z.array(z.int()).describe('One that is also hidden has no room.'),
  leftOut: z.array(numbersSchema).describe('The messages that a person has left out.'),
  restored: z.array(numbersSchema),
  summaries: z.array(summarySchema),
  rest: z.string().nullable().describe('Set while the model is not asked for chapters: why, and for how long.'),
});

const clippedSchema = z.object({
  text: z.string(),
  characters: z.int().describe('The length of the whole text, which is more if it was clipped.'),
});

const messageViewSchema = z.object({
  number: z.int().nullable().describe('Null for instructions and other messages outside the transcript.'),
  role: z.string(),
  name: z.string().nullable(),
  ...clippedSchema.shape,
  asides: z
    .array(clippedSchema.extend({ kind: z.enum(['reminder', 'thinking', 'other']) }))
    .describe('What goes with the message, and is no part of what it says.'),
  tokens: z.number(),
});

export const transcriptMessageSchema = messageViewSchema.extend({
  status: statusSchema.describe('How much of it the last prompt held, and why.'),
  notesBefore: z.int().describe("The client's notes that stood before it in the last request. They are not stored."),
});

const hitSchema = z.object({
  at: z.int().describe("The message's offset, from 0, or -1 for the prompt's other fields."),
  nth: z.int().describe('Which match in that message it is, from 0.'),
  role: z.string(),
  status: statusSchema.optional().describe('Set in the transcript.'),
  before: z.string(),
  match: z.string(),
  after: z.string(),
});

export const searchViewSchema = z.object({
  query: z.string(),
  total: z.int(),
  hits: z.array(hitSchema).describe('The first 500.'),
});

export const promptViewSchema = z.object({
  fields: z.string().describe("The JSON of the body's other fields."),
  serverStatus: z.int().nullish().describe("The HTTP status of the server's answer. Null if none came."),
  offset: z.int(),
  length: z.int(),
  messages: z.array(
    messageViewSchema.extend({ json: z.string().describe('The message as it was sent.'), jsonCharacters: z.int() }),
  ),
});

export const outcomeSchema = z.object({
  warning: z.string().nullable().describe('Set if it is done only in part, or costs more than was asked for.'),
  effects: z.array(z.string()).describe('What else it does, in sentences.'),
  undo: z.string().nullable().describe('The path under /admin that takes it back on a POST.'),
});

export const changeViewSchema = z.object({
  id: z.string(),
  atMs: z.number(),
  title: z.string(),
  undo: outcomeSchema.shape.undo.describe('Null if it is undone already, or a later change is in the way.'),
});

export type Outcome = z.output<typeof outcomeSchema>;
export type ChangeView = z.output<typeof changeViewSchema>;
export type LayoutView = z.output<typeof layoutViewSchema>;
export type FoldView = z.output<typeof foldSchema>;
export type SummaryView = z.output<typeof summarySchema>;
export type MessageView = z.output<typeof messageViewSchema>;
export type TranscriptMessageView = z.output<typeof transcriptMessageSchema>;
export type Hit = z.output<typeof hitSchema>;
export type SearchView = z.output<typeof searchViewSchema>;
export type PromptView = z.output<typeof promptViewSchema>;
