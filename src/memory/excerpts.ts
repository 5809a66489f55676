import type { Profile } from '../config/profile.js';
import { fence, type Wording } from '../config/wording.js';
import type { Range } from '../messages/range.js';
import type { Phrase } from '../search/bm25.js';
import { termsOf } from '../search/terms.js';
import { sum } from '../support/numbers.js';
import type { Counter } from '../tokens/counter.js';
import type { Part } from './catalogue.js';

export interface Excerpt extends Part {
  readonly text: string;
}

export interface Allowance {
  readonly profile: Pick<Profile, 'memory'>;
  /** The most that the text may cost, fence included. */
  readonly tokens: number;
  readonly counter: Counter;
  readonly wording: Wording;
}

/** An end moves this far at most, to fall between words. */
const SNAP = 20;
/** The best hit is halved until it fits, down to this. */
const LEAST_CHARACTERS = 60;

/** The `size` characters that hold the part, or those of a longer part that hold the most of the sought words. */
function windowOn({ page: { body }, from, to }: Part, size: number, phrases: readonly Phrase[]): Range {
  if (to - from <= size) {
    const start = Math.max(0, Math.min(from - ((size - (to - from)) >> 1), body.length - size));
    return { from: start, to: Math.min(body.length, start + size) };
  }
  const sought = new Set(phrases.flatMap(({ words }) => words.flatMap(({ terms }) => terms)));
  let chosen = { start: from, matches: -1 };
  for (let at = from; at < to - size / 2; at += Math.ceil(size / 4)) {
    const start = Math.min(at, to - size);
    const matches = sum(new Set(termsOf(body.slice(start, start + size))), (term) => Number(sought.has(term)));
    if (matches > chosen.matches) chosen = { start, matches };
  }
  return { from: chosen.start, to: chosen.start + size };
}

export function excerptOf(part: Part, size: number, phrases: readonly Phrase[]): Excerpt {
  const { body } = part.page;
  const { from, to } = windowOn(part, size, phrases);
  let text = body.slice(from, to);
  if (from > 0) text = `…${text.replace(new RegExp(`^\\S{0,${/\s/.test(body[from - 1] ?? '') ? 0 : SNAP}}\\s+`), '')}`;
  if (to < body.length)
    text = `${/\s/.test(body[to] ?? '') ? text : text.replace(new RegExp(`\\s\\S{0,${SNAP}}$`), '')}…`;
  return { page: part.page, from, to, text: text.toWellFormed() };
}

/** As many of `hits` as the allowance holds, the best first, fenced; '' if none fits. */
export function fenced(hits: readonly Part[], phrases: readonly Phrase[], allowance: Allowance): string {
  const { profile, tokens, counter, wording } = allowance;
  const { excerptCharacters, maxCharacters } = profile.memory;
  const wrap = (quotes: readonly string[]): string =>
    fence(wording.memoriesOpen, quotes.join('\n'), wording.memoriesClose);
  const quotes: string[] = [];
  const shown: Excerpt[] = [];
  let left = tokens - counter.text(wrap([]));
  for (const hit of hits) {
    if (shown.some(({ page, from, to }) => page === hit.page && from <= hit.from && hit.to <= to)) continue;
    const least = Math.min(excerptCharacters, quotes.length === 0 ? LEAST_CHARACTERS : excerptCharacters);
    for (let size = excerptCharacters; size >= least; size >>= 1) {
      const excerpt = excerptOf(hit, size, phrases);
      const quote = `[${hit.page.title}] ${excerpt.text}`.trimEnd();
      if (quotes.includes(quote)) break;
      const cost = counter.text(`${quote}\n`);
      if (cost > left || wrap([...quotes, quote]).length > maxCharacters) continue;
      left -= cost;
      quotes.push(quote);
      shown.push(excerpt);
      break;
    }
  }
  // Texts can cost more together than apart, so the whole has the last word.
  while (quotes.length > 0 && counter.text(wrap(quotes)) > tokens) quotes.pop();
  return quotes.length > 0 ? wrap(quotes) : '';
}
