import { z } from 'zod';
import { fence, type Wording } from '../config/wording.js';
import type { ToolSpec } from '../formats/format.js';
import type { Message } from '../messages/message.js';
import { outlineOf } from '../messages/outline.js';
import type { Range } from '../messages/range.js';
import { label } from '../messages/range.js';
import { best, phraseOf, weighTerms } from '../search/bm25.js';
import type { Similarity } from '../search/fusion.js';
import type { Counter } from '../tokens/counter.js';
import { head } from '../tokens/cut.js';
import { type Excerpt, wholeText } from './excerpts.js';
import type { ConversationIndex } from './indexes.js';
import { firstPage, type Layout } from './pages.js';
import { rank } from './rank.js';

/** What a model asked of `recall_history`. */
export type Lookup = { readonly page: number } & ({ readonly query: string } | { readonly range: Range });

const QUERY_CHARACTERS = 1000;
const NUMBERS = /^#?(\d{1,9})(?:(?:[-–—:]|\.\.|to)#?(\d{1,9}))?$/;

// Small models fill in every field, with null, '' or 0 for those they do not mean, and mix up strings and numbers.
const text = z
  .union([z.string(), z.number(), z.array(z.union([z.string(), z.number()]))])
  .nullish()
  .transform((value) => String(value ?? '').trim());
const schema = z.object({ query: text, messages: text, page: z.coerce.number().int().min(0).nullish() });

function rangeOf(messages: string): Range | undefined {
  const [, first, last = first] = NUMBERS.exec(messages.replace(/\s/g, '')) ?? [];
  const ends = [Number(first), Number(last)];
  return Math.max(...ends) > 0 ? { from: Math.max(1, Math.min(...ends)) - 1, to: Math.max(...ends) } : undefined;
}

function parsed(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

/** Undefined for arguments that ask nothing. Given both numbers and a query, the numbers are the more exact wish. */
export function lookupOf(json: string): Lookup | undefined {
  const { data } = schema.safeParse(parsed(json));
  if (!data) return undefined;
  const page = data.page || 1;
  const range = rangeOf(data.messages);
  if (range) return { range, page };
  return data.query === '' ? undefined : { query: data.query.slice(0, QUERY_CHARACTERS), page };
}

export const RECALL_TOOL = 'recall_history';

const MOST_HITS = 30;
/** Reaching a page means laying out those before it. These bound the time that a wild number can take. */
const MOST_SKIPPED_PAGES = 40;
const MOST_SKIPPED_TOKENS = 100_000;
/** In less room than this many fences, the text matters more than its fence. */
const FENCED_ROOM = 4;

const NOTES = {
  usage: 'Give {"query":"words"} to search, or {"messages":"12-15"} to read. "page" is a whole number.',
  noMatch: 'Nothing matches. Try other words, or read messages by number.',
  noRoom: 'No room to show more. Answer with what you have.',
  noMessage: (length: number): string => `No such message. They run from 1 to ${length}.`,
  noPage: (last: number): string => `There is no more: page ${last} was the last.`,
  tooFar: 'That page is too far ahead. Read the pages in order, or ask for fewer messages.',
  more: (page: number): string => `[more: page ${page}]`,
};

export interface RecallInput {
  /** The JSON that the model wrote. */
  readonly arguments: string;
  /** The same object through all rounds of a request, so that a page goes on where the last one ended. */
  readonly index: ConversationIndex;
  readonly transcript: readonly Message[];
  /** The most that the answer may cost. */
  readonly tokens: number;
  readonly counter: Counter;
  readonly wording: Wording;
  readonly similarity?: Similarity;
}

/** What was still unread at the start of each page, from the first. */
type Bookmarks = (readonly Excerpt[])[];

/** The room shrinks with every round, so a page's number alone does not tell where it starts. */
const bookmarks = new WeakMap<ConversationIndex, Map<string, Bookmarks>>();

export function recallToolSchema(wording: Wording): ToolSpec {
  const properties = { query: { type: 'string' }, messages: { type: 'string' }, page: { type: 'integer' } };
  return { name: RECALL_TOOL, description: wording.recallTool, parameters: { type: 'object', properties } };
}

/** The words that a call searches for, if it is a search. */
export function queryOf(json: string): string | undefined {
  const lookup = lookupOf(json);
  return lookup && 'query' in lookup ? lookup.query : undefined;
}

function excerptsFor(lookup: Lookup, { index, transcript, similarity }: RecallInput): Excerpt[] {
  if ('range' in lookup) {
    const { from, to } = lookup.range;
    return transcript
      .slice(from, to)
      .map((_, offset) => ({ message: from + offset, from: 0, to: wholeText(transcript, from + offset).length }));
  }
  // The question being answered would be its own best hit.
  const latest = outlineOf(transcript).turns.at(-1);
  const { own, worth } = rank(index, weighTerms(index.words, [phraseOf(lookup.query)]), similarity);
  const isEarlier = (at: number): boolean => index.passages[at]?.message !== latest;
  const hits = new Set([...best(own, MOST_HITS / 3, isEarlier), ...best(worth(), MOST_HITS, isEarlier)]);
  return [...hits].slice(0, MOST_HITS).flatMap((at) => index.passages[at] ?? []);
}

function bookmarksFor(lookup: Lookup, input: RecallInput): Bookmarks {
  const key = 'range' in lookup ? label(lookup.range) : `?${lookup.query}`;
  const all = bookmarks.get(input.index) ?? new Map<string, Bookmarks>();
  const marks = all.get(key) ?? [excerptsFor(lookup, input)];
  bookmarks.set(input.index, all.set(key, marks));
  return marks;
}

function layoutOf(page: number, { transcript, tokens, counter, wording }: RecallInput): Layout {
  const fenced = (body: string): string => fence(wording.recalledOpen, body, wording.recalledClose);
  const wrap =
    tokens >= FENCED_ROOM * counter.text(fenced('')) ? fenced : (body: string): string => body.toWellFormed();
  return { transcript, tokens, counter, frame: (body, more) => wrap(body) + (more ? `\n${NOTES.more(page + 1)}` : '') };
}

/** The result of a call of `recall_history`. A call that cannot be answered gets a note on what to do instead. */
export function answerRecall(input: RecallInput): string {
  const note = (text: string): string => head(text, input.tokens, input.counter);
  const lookup = lookupOf(input.arguments);
  if (!lookup) return note(NOTES.usage);
  const marks = bookmarksFor(lookup, input);
  if (marks[0]?.length === 0) return note('range' in lookup ? NOTES.noMessage(input.transcript.length) : NOTES.noMatch);

  for (let number = Math.min(lookup.page, marks.length), skipped = 0; ; number++, skipped++) {
    const unread = marks[number - 1] ?? [];
    if (unread.length === 0) return note(NOTES.noPage(number - 1));
    if (skipped > Math.min(MOST_SKIPPED_PAGES, 1 + MOST_SKIPPED_TOKENS / input.tokens)) return note(NOTES.tooFar);
    const page = firstPage(unread, layoutOf(number, input));
    if (!page) return note(NOTES.noRoom);
    marks.splice(number, marks.length, page.rest);
    if (number === lookup.page) return page.text;
  }
}
