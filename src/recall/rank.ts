import { fuse, type Similarity } from './fusion.js';
import type { ConversationIndex, Passage } from './indexes.js';
import { bm25, type Query, type Scores, strongest } from './search.js';
import type { Term } from './terms.js';
import type { WordIndex } from './word-index.js';

/** The share of a passage's score that goes to each of the next two, and of the previous two. */
const NEXT = 0.4;
const PREVIOUS = 0.2;
/** The share that every passage of a long message gets from its opening, or from the question or call before it. */
const SUBJECT = 0.25;
/** A rare word, such as a place or a date, colours this many passages on each side, by at most this share. */
const SCENE_PASSAGES = 10;
const SCENE = 0.5;
const SCENE_TERMS = 16;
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

/** Only what matches already gains: being in the right scene is no match by itself. */
function addScenes(scores: Scores, words: WordIndex, query: Query): void {
  for (const { term, frequency, worth } of strongest(query, SCENE_TERMS)) {
    if (frequency * SCENE_PASSAGES > words.size) continue;
    const places = words.holders(term);
    places.forEach((place, nth) => {
      // Each passage is coloured by the nearest place alone.
      const from = Math.max(0, place - SCENE_PASSAGES, ((place + (places[nth - 1] ?? -place - 1)) >> 1) + 1);
      const to = Math.min(place + SCENE_PASSAGES, (place + (places[nth + 1] ?? 2 * scores.length)) >> 1);
      for (let at = from; at <= to; at++) {
        const score = scores[at];
        if (score) scores[at] = score + SCENE * worth * (1 - Math.abs(at - place) / (SCENE_PASSAGES + 1));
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

export function speakersNamed(passages: readonly Passage[], query: Query): Term[] {
  const counts = speakerCounts.get(passages) ?? countSpeakers(passages);
  return query.map(({ term }) => term).filter((term) => (counts.get(term) ?? 0) > SPEAKER_SHARE * passages.length);
}

/** How much each passage bears on `query`, by its own words and meaning and by its place in the conversation. */
export function rank({ words, passages }: ConversationIndex, query: Query, similarity?: Similarity): Scores {
  const byWords = bm25(words, query);
  const own = similarity ? fuse(byWords, similarity) : byWords;
  const scores = withNeighbours(own);
  addLongMessages(scores, own, passages);
  addScenes(scores, words, query);
  return bySpeaker(scores, passages, query);
}

/** The scores, less for those who speak where `query` names someone else. */
export function bySpeaker(scores: Scores, passages: readonly Passage[], query: Query): Scores {
  const named = speakersNamed(passages, query);
  if (named.length === 0) return scores;
  return scores.map((score, at) => {
    const speaker = passages[at]?.speaker;
    return speaker === undefined || named.includes(speaker) ? score : score * OTHER_SPEAKER;
  });
}
