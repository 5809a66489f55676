import { type Term, wordsOf } from './terms.js';
import type { WordIndex } from './word-index.js';

/** The weight of each term that is searched for. */
export type Query = ReadonlyMap<Term, number>;

/** A number for each document of an index; higher is better, and 0 is no match. */
export type Scores = Float32Array;

const SATURATION = 1.2;
const LENGTH_PENALTY = 0.4;

/** A word weighs the same however many terms it has. A term that occurs twice keeps its greater weight. */
export function queryFrom(parts: readonly { text: string; weight: number }[]): Query {
  const query = new Map<Term, number>();
  for (const { text, weight } of parts) {
    for (const terms of wordsOf(text)) {
      for (const term of terms) query.set(term, Math.max(query.get(term) ?? 0, weight / Math.sqrt(terms.length)));
    }
  }
  return query;
}

export function rarity(index: WordIndex, term: Term): number {
  const frequency = index.frequency(term);
  return Math.log(1 + (index.size - frequency + 0.5) / (frequency + 0.5));
}

export function bm25(index: WordIndex, query: Query): Scores {
  const scores = new Float32Array(index.size);
  for (const [term, weight] of query) {
    const worth = weight * rarity(index, term) * (SATURATION + 1);
    index.each(term, (document, count, length) => {
      const damping = SATURATION * (1 - LENGTH_PENALTY + (LENGTH_PENALTY * length) / index.averageLength);
      scores[document] = (scores[document] ?? 0) + (worth * count) / (count + damping);
    });
  }
  return scores;
}

/** The `limit` best documents that match and that `accept` takes, the best first. Of equals, the later wins. */
export function best(scores: Scores, limit: number, accept: (document: number) => boolean = () => true): number[] {
  const found: number[] = [];
  let least = 0;
  for (let document = scores.length - 1; document >= 0; document--) {
    const score = scores[document] ?? 0;
    if (!(score > least) || !accept(document)) continue;
    let place = Math.min(found.length, limit - 1);
    for (; place > 0 && (scores[found[place - 1] ?? 0] ?? 0) < score; place--) found[place] = found[place - 1] ?? 0;
    found[place] = document;
    if (found.length === limit) least = scores[found[limit - 1] ?? 0] ?? 0;
  }
  return found;
}
