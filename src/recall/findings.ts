import type { Similarity } from './fusion.js';
import type { ConversationIndex } from './indexes.js';
import type { Need } from './need.js';
import { rank } from './rank.js';
import { best, type Query, queryFor, type Scores } from './search.js';

/** The search for one message. Passages go by their number in the index. */
export interface Findings {
  readonly index: ConversationIndex;
  readonly query: Query;
  readonly similarity: Similarity | undefined;
  readonly byWords: Scores;
  /** By words, and by meaning where that is known. */
  readonly scores: Scores;
  readonly isHidden: (passage: number) => boolean;
  /** The best hidden passage. */
  readonly first: number;
}

/** Undefined if no hidden passage matches. */
export function find(
  need: Need,
  index: ConversationIndex,
  isHiddenMessage: (message: number) => boolean,
  nearness: Similarity | undefined,
): Findings | undefined {
  const { words, passages } = index;
  const similarity = nearness?.subarray(0, passages.length);
  const isHidden = (at: number): boolean => isHiddenMessage(passages[at]?.message ?? -1);
  const query = queryFor(words, need.phrases);
  const byWords = rank(index, query);
  const scores = similarity ? rank(index, query, similarity) : byWords;
  const [first] = best(scores, 1, isHidden);
  return first === undefined ? undefined : { index, query, similarity, byWords, scores, isHidden, first };
}
