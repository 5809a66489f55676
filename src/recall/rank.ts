import { best, bm25, type QueryTerms, type Scores, strongest, weighTerms } from '../search/bm25.js';
import { fuse, type Similarity } from '../search/fusion.js';
import type { Term } from '../search/terms.js';
import type { WordIndex } from '../search/word-index.js';
import type { ConversationIndex, Passage } from './indexes.js';
import type { Query } from './query.js';

/** The share of a passage's score that goes to each of the next two, and of the previous two. */
const NEXT = 0.4;
const PREVIOUS = 0.2;
/** The share that every passage of a long message gets from its opening, or from the question or call before it. */
const SUBJECT = 0.25;
/** A rare word, such as a place or a date, raises this many passages on each side, by at most this share. */
const NEARBY_PASSAGES = 10;
const NEARBY = 0.5;
const NEARBY_TERMS = 16;
/** What is left of the score of one speaker's words when the query names another. */
const OTHER_SPEAKER = 0.4;
/** A label on fewer of the passages than this is a heading, such as "Error:", and no speaker. */
const SPEAKER_SHARE = 0.1;

function withNeighbours(own: Scores): Scores {
  const scores = new Float32Array(own.length);
  const near = (at: number): number => (at >= 0 && at < own.length ? (own[at] ?? 0) : 0);
  for (let at = 0; at < own.length; at++) {
    const fromEarlier = NEXT * (near(at - 1) + near(at - 2));
    scores[at] = near(at) + fromEarlier + PREVIOUS * (near(at + 1) + near(at + 2));
  }
  return scores;
}

/** The seventh item of a list may share no word with the question that the list answered, or with its heading. */
function addLongMessages(scores: Scores, own: Scores, passages: readonly Passage[]): void {
  for (let from = 0, to = 0; from < passages.length; from = to) {
    while (passages[to]?.message === passages[from]?.message) to++;
    if (to - from === 1) continue;
    const subject = Math.max(own[from - 1] ?? 0, own[from] ?? 0);
    for (let at = from; at < to; at++) scores[at] = (scores[at] ?? 0) + SUBJECT * subject;
  }
}

/** Only what matches already gains: being near a rare word is no match by itself. */
function addNearby(scores: Scores, words: WordIndex, sought: QueryTerms): void {
  for (const { term, frequency, worth } of strongest(sought, NEARBY_TERMS)) {
    if (frequency * NEARBY_PASSAGES > words.size) continue;
    const places = words.holders(term);
    places.forEach((place, nth) => {
      // Each passage is raised by the nearest place alone.
      const from = Math.max(0, place - NEARBY_PASSAGES, ((place + (places[nth - 1] ?? -place - 1)) >> 1) + 1);
      const to = Math.min(place + NEARBY_PASSAGES, (place + (places[nth + 1] ?? 2 * scores.length)) >> 1);
      for (let at = from; at <= to; at++) {
        const score = scores[at];
        if (score) scores[at] = score + NEARBY * worth * (1 - Math.abs(at - place) / (NEARBY_PASSAGES + 1));
      }
    });
  }
}

/** Kept, because one search asks several times. */
const speakerCounts = new WeakMap<readonly Passage[], ReadonlyMap<Term, number>>();

function countSpeakers(passages: readonly Passage[]): ReadonlyMap<Term, number> {
  const counts = new Map<Term, number>();
  for (const { speaker } of passages) if (speaker !== undefined) counts.set(speaker, (counts.get(speaker) ?? 0) + 1);
  speakerCounts.set(passages, counts);
  return counts;
}

export function speakersNamed(passages: readonly Passage[], sought: QueryTerms): Term[] {
  const counts = speakerCounts.get(passages) ?? countSpeakers(passages);
  return sought.map(({ term }) => term).filter((term) => (counts.get(term) ?? 0) > SPEAKER_SHARE * passages.length);
}

/** How much each passage bears on `query`, by its own words and meaning and by its place in the conversation. */
export function rank({ words, passages }: ConversationIndex, sought: QueryTerms, similarity?: Similarity): Scores {
  const byWords = bm25(words, sought);
  const own = similarity ? fuse(byWords, similarity) : byWords;
  const scores = withNeighbours(own);
  addLongMessages(scores, own, passages);
  addNearby(scores, words, sought);
  return bySpeaker(scores, passages, sought);
}

/** The scores, less for those who speak where `query` names someone else. */
export function bySpeaker(scores: Scores, passages: readonly Passage[], sought: QueryTerms): Scores {
  const named = speakersNamed(passages, sought);
  if (named.length === 0) return scores;
  return scores.map((score, at) => {
    const speaker = passages[at]?.speaker;
    return speaker === undefined || named.includes(speaker) ? score : score * OTHER_SPEAKER;
  });
}

/** The search for one message. Passages go by their number in the index. */
export interface Ranking {
  readonly index: ConversationIndex;
  readonly sought: QueryTerms;
  readonly similarity: Similarity | undefined;
  readonly byWords: Scores;
  /** By words, and by meaning where that is known. */
  readonly scores: Scores;
  readonly isHidden: (passage: number) => boolean;
  /** The best hidden passage. */
  readonly first: number;
}

/** Undefined if no hidden passage matches. */
export function rankHidden(
  query: Query,
  index: ConversationIndex,
  isHiddenMessage: (message: number) => boolean,
  nearness: Similarity | undefined,
): Ranking | undefined {
  const { words, passages } = index;
  const similarity = nearness?.subarray(0, passages.length);
  const isHidden = (at: number): boolean => isHiddenMessage(passages[at]?.message ?? -1);
  const sought = weighTerms(words, query.phrases);
  const byWords = rank(index, sought);
  const scores = similarity ? rank(index, sought, similarity) : byWords;
  const [first] = best(scores, 1, isHidden);
  return first === undefined ? undefined : { index, sought, similarity, byWords, scores, isHidden, first };
}
