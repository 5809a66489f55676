import { best, type Scores } from '../search/bm25.js';
import { sum } from '../support/numbers.js';
import type { Counter } from '../tokens/counter.js';
import { type Excerpt, quote, textOf, wholeText } from './excerpts.js';
import { isRequest, leadingHits, type Search } from './hits.js';
import { densityOf } from './rank.js';

/** About the least that a quote costs. */
const QUOTE_TOKENS = 15;
/** A message of at most so many tokens says one thing, so it comes whole. A user's may be twice as long. */
const SHORT_TOKENS = 200;
/**
 * Long answers repeat their subject in every paragraph, and would crowd out what was said briefly. So they get this
 * share of the room, and then what the short messages leave.
 */
const LONG_SHARE = 0.35;
/** So many of the best long answers come whole, if they fit in that share. */
const WHOLE_ANSWERS = 3;
/** A request gets so many hits, and then what the user has told of themselves, which it should heed. */
const REQUEST_HITS = 2;
/** After this many hits that did not fit, the room counts as spent. */
const MOST_MISFITS = 4;

const holds = (outer: Excerpt, inner: Excerpt): boolean => outer.from <= inner.from && inner.to <= outer.to;

/** The excerpts that are chosen so far, and their cost. */
class Selection {
  /** With their costs, in the order of choosing. */
  readonly #chosen = new Map<Excerpt, number>();
  readonly #byMessage = new Map<number, Excerpt[]>();
  /** An agent reads the same file again and again. */
  readonly #texts = new Set<string>();
  readonly #search: Search;
  readonly #counter: Counter;
  spent = 0;

  constructor(search: Search, counter: Counter) {
    this.#search = search;
    this.#counter = counter;
  }

  get excerpts(): Excerpt[] {
    return [...this.#chosen.keys()];
  }

  /** False if it would bring the cost over `limit`. It takes the place of those that it holds. */
  add(excerpt: Excerpt, limit: number): boolean {
    const { transcript } = this.#search.index;
    const text = textOf(transcript, excerpt);
    const siblings = this.#byMessage.get(excerpt.message) ?? [];
    if (this.#texts.has(text) || siblings.some((other) => holds(other, excerpt))) return true;
    const parts = siblings.filter((other) => holds(excerpt, other));
    const cost = this.#counter.recurring(`${quote(transcript, excerpt)}\n`);
    const spent = this.spent + cost - sum(parts, (part) => this.#chosen.get(part) ?? 0);
    if (spent > limit) return false;
    for (const part of parts) {
      this.#chosen.delete(part);
      this.#texts.delete(textOf(transcript, part));
    }
    this.#chosen.set(excerpt, cost);
    this.#byMessage.set(excerpt.message, [...siblings.filter((other) => !parts.includes(other)), excerpt]);
    this.#texts.add(text);
    this.spent = spent;
    return true;
  }
}

/** In tokens. */
export interface Sizes {
  readonly wanted: number;
  /** The very best hit may take this much. */
  readonly most: number;
  /** Where the matches take less than this, the user's most telling messages fill it. */
  readonly least: number;
}

/** The excerpts to push, the most important first. */
export function select(search: Search, worth: Scores, { wanted, most, least }: Sizes, counter: Counter): Excerpt[] {
  const { index, own, isHidden } = search;
  const { passages, transcript } = index;
  const selection = new Selection(search, counter);
  const excerptsAt = (places: readonly number[]): Excerpt[] => places.flatMap((at) => passages[at] ?? []);
  const messageAt = (at: number): number => passages[at]?.message ?? -1;
  const whole = (message: number): Excerpt => ({ message, from: 0, to: wholeText(transcript, message).length });
  const tokensOf = (at: number): number => (transcript[at] ? counter.message(transcript[at]) : 0);
  const isShort = (at: number): boolean => tokensOf(at) <= SHORT_TOKENS * (transcript[at]?.role === 'user' ? 2 : 1);

  /** Adds the user's short messages that say the most, and of those first the ones that match. */
  function addTelling(limit: number): void {
    const scores = Float32Array.from(passages, (passage, at) => densityOf(passage) * (1 + (own[at] ?? 0)));
    const isUsers = (at: number): boolean => transcript[messageAt(at)]?.role === 'user' && isShort(messageAt(at));
    for (const at of best(scores, Math.ceil(limit / QUOTE_TOKENS), (at) => isHidden(at) && isUsers(at))) {
      selection.add(whole(messageAt(at)), limit);
    }
  }

  const leading = excerptsAt(leadingHits(search));
  for (const hit of isRequest(search) ? leading.slice(0, REQUEST_HITS) : leading) {
    selection.add(hit, selection.spent === 0 ? most : wanted);
  }
  if (isRequest(search)) addTelling(wanted);

  /** Adds the hits in order, and spends at most `forLong` on those in long messages. */
  function fill(hits: readonly Excerpt[], forLong: number): void {
    const wholeAnswers = new Set<number>();
    let [left, misfits] = [forLong, 0];
    for (const hit of hits) {
      const { message } = hit;
      const before = selection.spent;
      if (isShort(message)) {
        if (!selection.add(whole(message), wanted) && ++misfits === MOST_MISFITS) return;
        continue;
      }
      const limit = Math.min(wanted, before + left);
      if (wholeAnswers.size < WHOLE_ANSWERS && transcript[message]?.role !== 'tool') wholeAnswers.add(message);
      const isWhole = wholeAnswers.has(message) && tokensOf(message) <= limit && selection.add(whole(message), limit);
      if (!isWhole) selection.add(hit, limit);
      left -= selection.spent - before;
    }
  }

  const hitsIn = (accept: (message: number) => boolean): number[] =>
    best(worth, Math.ceil(wanted / QUOTE_TOKENS), (at) => isHidden(at) && accept(messageAt(at)));
  const long = hitsIn((message) => !isShort(message));
  const all = [...hitsIn(isShort), ...long].sort((a, b) => (worth[b] ?? 0) - (worth[a] ?? 0));
  fill(excerptsAt(all), LONG_SHARE * wanted);
  fill(excerptsAt(long), wanted);
  if (selection.spent < least) addTelling(least);
  return selection.excerpts;
}
