/** The tool `recall_history`, with which the model reads or searches the past for itself. */

import { z } from 'zod';
import { fence, type Wording } from '../config/wording.js';
import type { ToolSpec } from '../formats/format.js';
import { type Quoting, quotedOf } from '../messages/quoted.js';
import { includes, label, type Range } from '../messages/range.js';
import type { Similarity } from '../search/fusion.js';
import { parseJson } from '../support/json.js';
import { mostThatFits } from '../support/numbers.js';
import type { Counter } from '../tokens/counter.js';
import { head } from '../tokens/cut.js';
import { ranked } from './pack.js';
import type { Past } from './past.js';
import { type Piece, textOf } from './pieces.js';
import { queryOf } from './query.js';
import { worthFor } from './recall.js';
import { itemsOf, joined, quotesOf } from './render.js';
import { signalsOf, withMeaning } from './signals.js';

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

/** Undefined for arguments that ask nothing. Given both numbers and a query, the numbers are the more exact wish. */
function lookupOf(json: string): Lookup | undefined {
  const { data } = schema.safeParse(parseJson(json));
  if (!data) return undefined;
  const page = data.page || 1;
  const range = rangeOf(data.messages);
  if (range) return { range, page };
  return data.query === '' ? undefined : { query: data.query.slice(0, QUERY_CHARACTERS), page };
}

export const RECALL_TOOL = 'recall_history';

const MOST_HITS = 30;
/** In standard deviations. A piece that shares no word with the search is a hit only if it is this near in meaning. */
const NEAR = 1.5;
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

export interface LookupInput {
  /** The JSON that the model wrote. */
  readonly arguments: string;
  /** The same object through all rounds of a request, so that a page goes on where the last one ended. */
  readonly past: Past;
  /** The index of the question being answered, which would be its own best hit. */
  readonly question: number | undefined;
  /** The most that the answer may cost. */
  readonly tokens: number;
  readonly counter: Counter;
  readonly wording: Wording;
  readonly similarity: Similarity | undefined;
}

interface Page extends Quoting {
  /** What is left for the next pages. */
  readonly rest: readonly Piece[];
}

/** What was still unread at the start of each page, from the first. */
type Bookmarks = (readonly Piece[])[];

/** The room shrinks with every round, so a page's number alone does not tell where it starts. */
const bookmarks = new WeakMap<Past, Map<string, Bookmarks>>();

export function recallToolSchema(wording: Wording): ToolSpec {
  const properties = { query: { type: 'string' }, messages: { type: 'string' }, page: { type: 'integer' } };
  return { name: RECALL_TOOL, description: wording.recallTool, parameters: { type: 'object', properties } };
}

/** The words that a call searches for, if it is a search. */
export function soughtBy(json: string): string | undefined {
  const lookup = lookupOf(json);
  return lookup && 'query' in lookup ? lookup.query : undefined;
}

/** The best come first, since a later page may never be read. */
function piecesFor(lookup: Lookup, { past, question, similarity, counter }: LookupInput): Piece[] {
  if ('range' in lookup) return past.pieces.filter(({ message }) => includes([lookup.range], message));
  const signals = withMeaning(signalsOf(past, queryOf(lookup.query, past.transcript.length)), similarity);
  const worth = worthFor(signals);
  past.pieces.forEach(({ message }, at) => {
    const isNear = (signals.words.exchange[message] ?? 0) > 0 || (signals.meaning?.own[at] ?? 0) > NEAR;
    if (message === question || !isNear) worth[at] = 0;
  });
  const hits = ranked({ ...itemsOf(past, worth, counter), size: () => 1 }).slice(0, MOST_HITS);
  return hits.flatMap((at) => past.pieces[at] ?? []);
}

function bookmarksFor(lookup: Lookup, input: LookupInput): Bookmarks {
  const key = 'range' in lookup ? label(lookup.range) : `?${lookup.query}`;
  const all = bookmarks.get(input.past) ?? new Map<string, Bookmarks>();
  const marks = all.get(key) ?? [piecesFor(lookup, input)];
  bookmarks.set(input.past, all.set(key, marks));
  return marks;
}

/** As much of the start of `pieces` as fits. Undefined if not one character does. */
function pageOf(pieces: readonly Piece[], number: number, input: LookupInput): Page | undefined {
  const { past, tokens, counter, wording } = input;
  const fenced = (body: string): string => fence(wording.recalledOpen, body, wording.recalledClose);
  const hasFence = tokens >= FENCED_ROOM * counter.text(fenced(''));
  const page = (shown: readonly Piece[], rest: readonly Piece[]): Page => {
    const body = joined(quotesOf(past, shown, { isReadOn: number > 1 }));
    const text = hasFence ? fenced(body) : fence('', body, '').trim();
    return { text: rest.length > 0 ? `${text}\n${NOTES.more(number + 1)}` : text, quoted: quotedOf(shown), rest };
  };
  const fits = ({ text }: Page): boolean => counter.recurring(text) <= tokens;
  const [first] = pieces;
  const wholePieces = (count: number): Page => page(pieces.slice(0, count), pieces.slice(count));
  const count = mostThatFits(Math.min(pieces.length, tokens), (tried) => fits(wholePieces(tried)));
  if (count > 0 || !first) return wholePieces(count);
  // Only a piece that is too large for a page of its own is split.
  const split = (room: number): Page => {
    const at = first.from + head(textOf(past.transcript, first), room, counter).length;
    return page([{ ...first, to: at }], pieces.with(0, { ...first, from: at }));
  };
  const part = split(mostThatFits(tokens, (tried) => fits(split(tried))));
  return part.rest[0]?.from === first.from ? undefined : part;
}

/** The result of a call of `recall_history`. A call that cannot be answered gets a note on what to do instead. */
export function answerLookup(input: LookupInput): Quoting {
  const note = (text: string): Quoting => ({ text: head(text, input.tokens, input.counter) });
  const lookup = lookupOf(input.arguments);
  if (!lookup) return note(NOTES.usage);
  const marks = bookmarksFor(lookup, input);
  const { length } = input.past.transcript;
  if (marks[0]?.length === 0) return note('range' in lookup ? NOTES.noMessage(length) : NOTES.noMatch);

  for (let number = Math.min(lookup.page, marks.length), skipped = 0; ; number++, skipped++) {
    const unread = marks[number - 1] ?? [];
    if (unread.length === 0) return note(NOTES.noPage(number - 1));
    if (skipped > Math.min(MOST_SKIPPED_PAGES, 1 + MOST_SKIPPED_TOKENS / input.tokens)) return note(NOTES.tooFar);
    const page = pageOf(unread, number, input);
    if (!page) return note(NOTES.noRoom);
    marks.splice(number, marks.length, page.rest);
    if (number === lookup.page) return { text: page.text, quoted: page.quoted };
  }
}
