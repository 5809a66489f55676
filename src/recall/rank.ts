import { best, bm25, highest, type QueryTerms, type Scores, strongest, weighTerms } from '../search/bm25.js';
import { fuse, type Similarity } from '../search/fusion.js';
import { type Term, wordsOf } from '../search/terms.js';
import { sum } from '../support/numbers.js';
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
const REACH = Math.max(...SPREADS.map(({ messages }) => messages));
const BY_DISTANCE = Float32Array.from({ length: REACH }, (_, distance) =>
  sum(SPREADS, ({ messages, weight }) => weight * Math.max(0, 1 - distance / messages)),
);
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
  /** How well it is worth its tokens, also by what is said around it. Most turns need no push, and never ask. */
  worth(): Scores;
}

/** The speakers, as in a group chat or a story, whose names are among the terms. */
export function speakersNamed(passages: readonly Passage[], sought: QueryTerms): Term[] {
  const least = SPEAKER_SHARE * passages.length;
  const frequent = sought.filter(({ frequency }) => frequency > least).map(({ term }) => term);
  if (frequent.length === 0) return [];
  const spoken = new Map<Term, number>();
  for (const { speaker } of passages) if (speaker !== undefined) spoken.set(speaker, (spoken.get(speaker) ?? 0) + 1);
  return frequent.filter((term) => (spoken.get(term) ?? 0) > least);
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
  return fuse(bm25(words, strongest(leading, RELATED.terms)));
}

/** For each message, the worth of the terms that stand near it. Each term counts once, by its nearest place. */
function termsAround({ words, passages, transcript }: ConversationIndex, sought: QueryTerms): Scores {
  const scores = new Float32Array(transcript.length);
  for (const { term, worth } of strongest(sought, SPREAD_TERMS)) {
    const places = words.holders(term).map((at) => passages[at]?.message ?? 0);
    for (let nth = 0, at = 0; nth < places.length; nth++) {
      const place = places[nth] ?? 0;
      const halfway = (place + (places[nth + 1] ?? 2 * scores.length)) >> 1;
      const last = Math.min(place + REACH - 1, scores.length - 1, halfway);
      for (at = Math.max(at, place - REACH + 1); at <= last; at++) {
        scores[at] = (scores[at] ?? 0) + worth * (BY_DISTANCE[Math.abs(at - place)] ?? 0);
      }
    }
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
  const own = named.length === 0 ? fused : fused.map((score, at) => (isOther(at) ? score / 2 : score));

  function worth(): Scores {
    const related = relatedTo(own, index, terms);
    const [around, ofMessages] = [termsAround(index, sought), bestOfMessages(fused, index)];
    const scores = new Float32Array(passages.length);
    passages.forEach(({ message }, at) => {
      const beside = WEIGHTS.previous * (ofMessages[message] ?? 0) + WEIGHTS.next * (ofMessages[message + 2] ?? 0);
      const alike = WEIGHTS.related * Math.sqrt(related[at] ?? 0);
      scores[at] = WEIGHTS.own * (fused[at] ?? 0) + beside + alike + (around[message] ?? 0) / top;
    });
    const strongestMatch = highest(scores);
    passages.forEach((passage, at) => {
      const match = scores[at] ?? 0;
      const isNoise = match === 0 || (match < WEAKEST * strongestMatch && !related[at]);
      const signs = (isOther(at) ? WEIGHTS.otherSpeaker : 0) + WEIGHTS.density * Math.log(densityOf(passage));
      scores[at] = isNoise ? 0 : Math.exp(match - strongestMatch + signs);
    });
    return scores;
  }
  return { own, worth };
}
