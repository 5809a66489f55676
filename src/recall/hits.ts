import { best, bm25, type QueryTerm, type QueryTerms, type Scores, strongest, weighTerms } from '../search/bm25.js';
import type { Similarity } from '../search/fusion.js';
import { type Excerpt, wholeText } from './excerpts.js';
import type { ConversationIndex } from './indexes.js';
import { itemIn } from './ordinals.js';
import { type Query, REQUEST_WORDS } from './query.js';
import { type Ranking, rank } from './rank.js';

/** The search for one query. Passages go by their number in the index. */
export interface Search extends Ranking {
  readonly query: Query;
  readonly index: ConversationIndex;
  readonly sought: QueryTerms;
  /** The terms of the query's focus, and the scores by them alone. */
  readonly focus: { readonly sought: QueryTerms; readonly scores: Scores };
  readonly similarity: Similarity | undefined;
  readonly isHidden: (passage: number) => boolean;
  /** The passages that share a rare word with the query, which nothing in sight has. The best first. */
  readonly hints: readonly number[];
}

/** So many of the passages that match best by themselves come before all others. */
const LEADING = 5;
/** Each of the query's strongest terms gets its best passage, if it is worth this share of the strongest. */
const PARTS = { terms: 6, worth: 0.7 } as const;

/** An item is sought in the answers of so many of the best passages, and gets so many passages. */
const ITEMS = { answers: 4, passages: 3, ordinals: 3 } as const;

/** A word in at most so many passages is rare. So many of the passages that have one come before most others. */
const RARE = { passages: 2, hints: 3 } as const;

function hintsFor(
  { words: said }: Query,
  { words }: ConversationIndex,
  own: Scores,
  isHidden: (at: number) => boolean,
): number[] {
  const hinted = said.flatMap(({ terms: [term = 0], opening = term }) => {
    // A word that the past has only in another form is known by its first letters.
    const known = words.frequency(term) > 0 ? term : opening;
    const places = words.frequency(known) <= RARE.passages ? [...words.holders(known)] : [];
    return places.every(isHidden) ? places : [];
  });
  return [...new Set(hinted)].sort((a, b) => (own[b] ?? 0) - (own[a] ?? 0)).slice(0, RARE.hints);
}

export function searchFor(
  query: Query,
  index: ConversationIndex,
  isHiddenMessage: (message: number) => boolean,
  nearness: Similarity | undefined,
): Search {
  const { words, passages } = index;
  const similarity = nearness?.subarray(0, passages.length);
  const isHidden = (at: number): boolean => isHiddenMessage(passages[at]?.message ?? -1);
  const [sought, asked] = [weighTerms(words, query.phrases), weighTerms(words, query.focus)];
  const focus = { sought: asked, scores: bm25(words, asked) };
  const ranking = rank(index, sought, similarity);
  const hints = hintsFor(query, index, ranking.own, isHidden);
  return { query, index, sought, focus, similarity, isHidden, hints, ...ranking };
}

/** A short request shares no word with the taste or the limit that it should heed, so it counts only with vectors. */
export function isRequest({ query, similarity }: Search): boolean {
  const { asking, words, sentences } = query;
  return asking === 0 && sentences.length === 1 && words.length <= REQUEST_WORDS && similarity !== undefined;
}

/** A question of several parts must not spend all its room on the part that matches best. */
function bestOfParts({ index, focus, own, isHidden }: Search): number[] {
  const parts = strongest(focus.sought, PARTS.terms);
  const bestHolder = ({ term }: QueryTerm): number[] => {
    const holders = index.words.holders(term);
    const theirs = Float32Array.from(holders, (at) => own[at] ?? 0);
    return best(theirs, 1, (nth) => isHidden(holders[nth] ?? 0)).flatMap((nth) => holders[nth] ?? []);
  };
  return parts.filter(({ worth }) => worth >= PARTS.worth * (parts[0]?.worth ?? 0)).flatMap(bestHolder);
}

/** "The sixth one" shares no word with the sixth item of the list that it means. */
function itemsMeant({ query, index, isHidden }: Search, matches: readonly number[]): number[] {
  const { passages, transcript } = index;
  const answers = matches
    .slice(0, ITEMS.answers)
    .flatMap((at) => passages[at] ?? [])
    .map(({ message }) => (transcript[message]?.role === 'user' ? message + 1 : message));
  return query.ordinals.slice(0, ITEMS.ordinals).flatMap((ordinal) => {
    for (const answer of answers) {
      const item = transcript[answer]?.role === 'assistant' && itemIn(wholeText(transcript, answer), ordinal);
      if (!item) continue;
      const isPart = ({ message, from, to }: Excerpt): boolean =>
        message === answer && from < item.to && to > item.from;
      return passages.flatMap((passage, at) => (isPart(passage) && isHidden(at) ? [at] : [])).slice(0, ITEMS.passages);
    }
    return [];
  });
}

/** The few hidden passages that come first, however little room there is. */
export function leadingHits(search: Search): number[] {
  const { query, own, focus, isHidden, hints } = search;
  const strong = best(own, LEADING, isHidden);
  const first = [...strong.slice(0, 1), ...best(focus.scores, 1, isHidden)];
  const matches = [...first, ...bestOfParts(search), ...strong];
  // Most of a remark's words are not about the past, so its best match may be chance.
  const [early, late] = query.asking === 0 ? [hints, []] : [[], hints];
  return [...new Set([...early, ...first.slice(0, 1), ...itemsMeant(search, matches), ...first, ...late, ...matches])];
}
