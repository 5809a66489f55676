import { ramp } from '../support/numbers.js';
import type { Scores } from './bm25.js';

/** The cosine between a query and each document of an index; NaN for one that has no vector yet. */
export type Similarity = Float32Array;

/** In standard deviations above the mean: where a document begins to count, and where it counts in full. */
const COUNTS_FROM = 1;
const COUNTS_FULLY = 4;
/** How far beyond the nearest of unrelated documents a match is beyond doubt. */
const BEYOND_CHANCE = 1;

/** Kept, because one search asks several times. */
const knownDeviations = new WeakMap<Similarity, Float32Array>();

/** Every embedding model has its own range of cosines, so no fixed bar would serve. */
function deviations(similarity: Similarity): Float32Array {
  const kept = knownDeviations.get(similarity);
  if (kept) return kept;
  let [count, total, squares] = [0, 0, 0];
  for (const cosine of similarity) {
    if (Number.isNaN(cosine)) continue;
    count++;
    total += cosine;
  }
  const mean = total / count;
  for (const cosine of similarity) squares += (cosine - mean) ** 2 || 0;
  const deviation = Math.sqrt(squares / count);
  const found = similarity.map((cosine) => (cosine - mean) / deviation || 0);
  knownDeviations.set(similarity, found);
  return found;
}

/** From 0 to 1, how sure it is that a document is near the query in meaning, and not just the nearest by chance. */
export function certainty(similarity: Similarity, document: number): number {
  const byChance = Math.sqrt(2 * Math.log(similarity.length));
  return ramp(deviations(similarity)[document] ?? 0, byChance - BEYOND_CHANCE / 2, byChance + BEYOND_CHANCE);
}

/** Scores by words and by meaning as one. The best by words and a plain match in meaning weigh the same. */
export function fuse(byWords: Scores, similarity: Similarity): Scores {
  const top = byWords.reduce((most, score) => Math.max(most, score), 0) || 1;
  const byMeaning = deviations(similarity);
  return byWords.map((score, document) => score + top * ramp(byMeaning[document] ?? 0, COUNTS_FROM, COUNTS_FULLY));
}
