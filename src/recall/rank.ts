import { fuse, type Similarity } from './fusion.js';
import type { ConversationIndex } from './indexes.js';
import { bm25, type Query, type Scores } from './search.js';

export function rank({ words }: ConversationIndex, query: Query, similarity?: Similarity): Scores {
  const byWords = bm25(words, query);
  const own = similarity ? fuse(byWords, similarity) : byWords;
  return own.map(
    (score, at) =>
      score + 0.4 * (own[at - 1] ?? 0) + 0.25 * (own[at + 1] ?? 0) + 0.2 * ((own[at - 2] ?? 0) + (own[at + 2] ?? 0)),
  );
}
