import { best, bm25, highest, type QueryTerms, type Scores, strongest, weighTerms } from '../search/bm25.js';
import { fuse, type Similarity } from '../search/fusion.js';
import { type Term, wordsOf } from '../search/terms.js';
import { textOf } from './excerpts.js';
import type { ConversationIndex, Passage } from './indexes.js';

/**
 * What each sign adds to a passage's score, which is the logarithm of its odds of being needed. They are the rounded
 * weights of a regression on labelled questions.
 */
const WEIGHTS = {
  own: 1.5,
  /** An answer may share no word with its question, which stands just before it. */
  previous: 1.2,
  next: 0.6,
  /** The rest of an answer, or a value's later version, often shares words with the best match and none with the query. */
  related: 0.4,
  otherSpeaker: -2.7,
  /** For the logarithm of its new terms per token. */
  density: 0.8,
} as const;
/** Each of the query's terms counts for the messages around it: those of its exchange, and those of its subject. */
const SPREADS = [
  { messages: 3, weight: 1.1 },
  { messages: 13, weight: 2.3 },
] as const;
const SPREAD_TERMS = 16;
/** Of the best passages' first words, the rarest terms are searched for too. */
const RELATED = { passages: 3, words: 80, terms: 20 } as const;
/** A label on fewer of the passages than this is a heading, such as "Error:", and no speaker. */
const SPEAKER_SHARE = 0.1;
/** A passage with less than this share of the best match is noise. */
const WEAKEST = 0.1;

/** A number for each passage of an index; 0 is no match. */
export interface Ranking {
  /** By its own words and meaning. */
  readonly own: Scores;
  /** How well it is worth its tokens, also by what is said around it. */
  readonly worth: Scores;
}

/** The speakers, as in a group chat or a story, whose names are among the terms. */
export function speakersNamed(passages: readonly Passage[], sought: QueryTerms): Term[] {
  const least = SPEAKER_SHARE * passages.length;
  const speaks = (term: Term): boolean => passages.filter(({ speaker }) => speaker === term).length > least;
  return sought.filter(({ term, frequency }) => frequency > least && speaks(term)).map(({ term }) => term);
}

/** About its new terms per token. */
export function densityOf({ newTerms, from, to }: Passage): number {
  return (1 + newTerms) / (6 + (to - from) / 4);
}

function relatedTo(own: Scores, { words, passages, transcript }: ConversationIndex, sought: QueryTerms): Scores {
  const sources = best(own, RELATED.passages).flatMap((at) => passages[at] ?? []);
  const theirs = sources.flatMap((passage) => wordsOf(textOf(transcript, passage))).slice(0, RELATED.words);
  const asked = new Set(sought.map(({ term }) => term));
  const terms = weighTerms(words, [{ words: theirs.map(({ terms }) => ({ terms })), weight: 1 }]);
  // A term that one passage holds leads nowhere else.
  const leading = terms.filter(({ term, frequency }) => frequency > 1 && !asked.has(term));
  return fuse(bm25(words, strongest(leading, RELATED.terms))).map(Math.sqrt);
}

/** For each message, the worth of the terms that stand near it. Each term counts once, by its nearest place. */
function termsAround({ words, passages, transcript }: ConversationIndex, sought: QueryTerms): Scores {
  const scores = new Float32Array(transcript.length);
  const reach = Math.max(...SPREADS.map(({ messages }) => messages));
  const byDistance = Float32Array.from({ length: reach }, (_, distance) =>
    SPREADS.reduce((total, { messages, weight }) => total + weight * Math.max(0, 1 - distance / messages), 0),
  );
  for (const { term, worth } of strongest(sought, SPREAD_TERMS)) {
    const places = words.holders(term).map((at) => passages[at]?.message ?? 0);
    let at = 0;
    places.forEach((place, nth) => {
      const last = Math.min(
        place + reach - 1,
        scores.length - 1,
        (place + (places[nth + 1] ?? 2 * scores.length)) >> 1,
      );
      for (at = Math.max(at, place - reach + 1); at <= last; at++) {
        scores[at] = (scores[at] ?? 0) + worth * (byDistance[Math.abs(at - place)] ?? 0);
      }
    });
  }
  return scores;
}

/** For each message, the best score of its passages. It has one more at each end, so message 0 is at 1. */
function bestOfMessages(own: Scores, { passages, transcript }: ConversationIndex): Scores {
  const scores = new Float32Array(transcript.length + 2);
  passages.forEach(({ message }, at) => {
    scores[message + 1] = Math.max(scores[message + 1] ?? 0, own[at] ?? 0);
  });
  return scores;
}

export function rank(index: ConversationIndex, terms: QueryTerms, similarity?: Similarity): Ranking {
  const { words, passages } = index;
  const named = speakersNamed(passages, terms);
  const isOther = (at: number): boolean => {
    const speaker = passages[at]?.speaker;
    return named.length > 0 && speaker !== undefined && !named.includes(speaker);
  };
  // A speaker's name is in all that they say, so it tells whose passage is meant, but not which.
  const others = terms.filter(({ term, frequency }) => frequency > 0 && !named.includes(term));
  const sought = others.length > 0 ? others : terms;
  const byWords = bm25(words, sought);
  const top = highest(byWords) || 1;
  const fused = fuse(byWords, similarity);
  const own = fused.map((score, at) => (isOther(at) ? score / 2 : score));
  const [related, around, ofMessages] = [
    relatedTo(own, index, terms),
    termsAround(index, sought),
    bestOfMessages(fused, index),
  ];

  const matches = fused.map((score, at) => {
    const message = passages[at]?.message ?? 0;
    const beside = WEIGHTS.previous * (ofMessages[message] ?? 0) + WEIGHTS.next * (ofMessages[message + 2] ?? 0);
    return WEIGHTS.own * score + beside + WEIGHTS.related * (related[at] ?? 0) + (around[message] ?? 0) / top;
  });
  const strongestMatch = highest(matches);
  const worth = matches.map((match, at) => {
    const passage = passages[at];
    if (!passage || match === 0 || (match < WEAKEST * strongestMatch && !related[at])) return 0;
    return (
      Math.exp(match - strongestMatch + (isOther(at) ? WEIGHTS.otherSpeaker : 0)) *
      densityOf(passage) ** WEIGHTS.density
    );
  });
  return { own, worth };
}
