import { best, bm25, type QueryTerm, type Scores, strongest, weighTerms } from '../search/bm25.js';
import { wordsOf } from '../search/terms.js';
import { type Excerpt, textOf, wholeText } from './excerpts.js';
import { itemIn } from './ordinals.js';
import type { Query } from './query.js';
import { bySpeaker, type Ranking } from './rank.js';

/** A passage with less than this share of the best score is noise. */
const WEAKEST = 0.15;
/** Of the best passages' first words, the rarest terms are searched for too, for at most a share of the best score. */
const EXPANSION = { passages: 3, words: 80, terms: 20, share: 0.3 } as const;
/** Each of the query's strongest terms gets its best passage, if it is worth this share of the strongest. */
const PARTS = { terms: 6, worth: 0.7 } as const;

/** An item is sought in the answers of so many of the best passages, and gets so many passages. */
const ITEMS = { answers: 4, passages: 3, ordinals: 3 } as const;

/** The rest of an answer often shares words with the best passages, and none with the question. */
function expanded({ index, sought, scores, isHidden, first }: Ranking): Scores {
  const { words, passages, transcript } = index;
  const sources = best(scores, EXPANSION.passages, isHidden).flatMap((at) => passages[at] ?? []);
  const asked = new Set(sought.map(({ term }) => term));
  const theirs = sources.flatMap((passage) => wordsOf(textOf(transcript, passage))).slice(0, EXPANSION.words);
  const related = weighTerms(words, [{ words: theirs.map(({ terms }) => ({ terms })), weight: 1 }]);
  // A term that one passage holds leads nowhere else.
  const leading = related.filter(({ term, frequency }) => frequency > 1 && !asked.has(term));
  const expansion = bm25(words, strongest(leading, EXPANSION.terms));
  const scale = (EXPANSION.share * (scores[first] ?? 0)) / (expansion[best(expansion, 1)[0] ?? -1] ?? 1);
  const all = bySpeaker(expansion, passages, sought);
  for (let at = 0; at < all.length; at++) all[at] = scale * (all[at] ?? 0) + (scores[at] ?? 0);
  return all;
}

/** A question of several parts must not spend all its room on the part that matches best. */
function bestOfParts({ index, sought, scores, isHidden }: Ranking): number[] {
  const parts = strongest(sought, PARTS.terms);
  const bestHolder = ({ term }: QueryTerm): number[] => {
    const holders = index.words.holders(term);
    const theirs = Float32Array.from(holders, (at) => scores[at] ?? 0);
    return best(theirs, 1, (nth) => isHidden(holders[nth] ?? 0)).flatMap((nth) => holders[nth] ?? []);
  };
  return parts.filter(({ worth }) => worth >= PARTS.worth * (parts[0]?.worth ?? 0)).flatMap(bestHolder);
}

/** "The sixth one" shares no word with the sixth item of the list that it means. */
function itemsMeant({ ordinals }: Query, { index, isHidden }: Ranking, matches: readonly number[]): number[] {
  const { passages, transcript } = index;
  const answers = matches
    .slice(0, ITEMS.answers)
    .flatMap((at) => passages[at] ?? [])
    .map(({ message }) => (transcript[message]?.role === 'user' ? message + 1 : message));
  return ordinals.slice(0, ITEMS.ordinals).flatMap((ordinal) => {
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

/** About `limit` hidden passages, in the order in which they deserve room. */
export function hitsOf(query: Query, ranking: Ranking, limit: number): Excerpt[] {
  const { index, isHidden, first } = ranking;
  const scores = expanded(ranking);
  const least = WEAKEST * (ranking.scores[first] ?? 0);
  const matches = [...bestOfParts(ranking), ...best(scores, limit, isHidden)].filter(
    (at) => (scores[at] ?? 0) >= least,
  );
  return [...new Set([first, ...itemsMeant(query, ranking, matches), ...matches])].flatMap(
    (at) => index.passages[at] ?? [],
  );
}
