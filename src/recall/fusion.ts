import type { Scores } from './search.js';

/** The cosine between a query and each document of an index; NaN for one that has no vector yet. */
export type Similarity = Float32Array;

/** In standard deviations above the mean: where a document begins to stand out, and where it plainly does. */
const NOTABLE = 1;
const PLAIN = 4;

/**
 * From 0 to 1, how far each document stands out from the rest. Every embedding model has its own range
 * of cosines, so no fixed bar would serve.
 */
export function prominence(similarity: Similarity): Scores {
  const known = similarity.filter((cosine) => !Number.isNaN(cosine));
  const mean = known.reduce((total, cosine) => total + cosine, 0) / known.length;
  const deviation = Math.sqrt(known.reduce((total, cosine) => total + (cosine - mean) ** 2, 0) / known.length);
  return similarity.map((cosine) => {
    const above = ((cosine - mean) / deviation - NOTABLE) / (PLAIN - NOTABLE);
    return above > 0 ? Math.min(1, above) : 0;
  });
}

/** Scores by words and by meaning as one. The best by words and a plain match in meaning weigh the same. */
export function fuse(byWords: Scores, similarity: Similarity): Scores {
  const top = byWords.reduce((most, score) => Math.max(most, score), 0) || 1;
  const byMeaning = prominence(similarity);
  return byWords.map((score, document) => score + top * (byMeaning[document] ?? 0));
}
