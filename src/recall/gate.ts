import { best, coverage } from '../search/bm25.js';
import { certainty } from '../search/fusion.js';
import type { Term, Word } from '../search/terms.js';
import { ramp } from '../support/numbers.js';
import { textOf } from './excerpts.js';
import { isRequest, type Search } from './hits.js';
import { type Query, REQUEST_WORDS } from './query.js';
import { speakersNamed } from './rank.js';

/** What a search tells of whether hidden passages will help. */
export interface Signals {
  /** How much of the query's focus the best hidden passage covers. */
  readonly covered: number;
  readonly coveredInSight: number;
  /** From 0 to 1, how plainly a hidden passage stands out in meaning. Undefined without vectors. */
  readonly near: number | undefined;
  /** The best score in the last exchange, as a multiple of the best hidden one. */
  readonly recent: number;
  /** The message names someone who speaks in the conversation, and is not itself a line of their dialogue. */
  readonly namesSpeaker: boolean;
  /** The message holds an identifier or a name that only hidden passages explain. */
  readonly namesHidden: boolean;
  /** Much of one of its sentences is in one hidden passage, and nowhere in sight. */
  readonly echoes: boolean;
  /** It shares a rare word with a hidden passage. */
  readonly hasHint: boolean;
  /** Its words are all over the conversation, as "run the tests" is in an agent's. */
  readonly isRoutine: boolean;
  readonly isRequest: boolean;
}

export interface Room {
  /** What the plan keeps free for recall. */
  readonly allowance: number;
  /** What a question about the past may take. */
  readonly most: number;
  /** What the server has to read in this turn anyway. */
  readonly lastAnswer: number;
}

/** From this share of its words in questions, a message is a question, and not talk that ends in one. */
const QUESTION = 0.7;
/** The coverage below which a match is chance, and from which a question in talk, and a remark, match plainly. */
const COVERED = { chance: 0.1, question: 0.45, remark: 0.7 } as const;
const REPEATED = 0.5;
/** Shares of the allowance: a passage or two, and a handful. */
const GLANCE = 0.1;
const HANDFUL = 0.25;
/** A push of this many times the last answer adds a bearable part to what the server must read. */
const LAST_ANSWERS = 4;
const PASSAGE_TOKENS = 60;

/** The tokens that are worth spending. Pushed text is new to the server's cache, so a doubtful match gets less. */
export function tokensFor({ asking, reference, words }: Query, signals: Signals, room: Room): number {
  const { covered, coveredInSight, near, recent, namesSpeaker, namesHidden, echoes, hasHint, isRoutine } = signals;
  const { allowance, most, lastAnswer } = room;
  // One shared word is often chance, so it is followed only where a passage is little beside an answer.
  const isHinted = hasHint && (echoes || lastAnswer >= PASSAGE_TOKENS);
  const least = allowance * Math.max(namesHidden ? HANDFUL : 0, isHinted ? GLANCE : 0);
  const meansPast = reference > 0 || namesSpeaker;
  // One word, as in "Commit this.", matches in full wherever it matches at all.
  if ((asking === 0 && words.length < 2) || (isRoutine && !meansPast && !near)) return least;
  if (reference === 1) return most;

  const matches = covered > COVERED.chance || (near ?? 0) > 0;
  const goesOn = recent > 1;
  if (asking >= QUESTION) {
    if (goesOn && !meansPast) return Math.max(least, matches ? HANDFUL * allowance : 0);
    if (!matches && coveredInSight >= COVERED.question) return least;
    if (matches || meansPast) return most;
    return near === undefined ? least : allowance;
  }
  if (goesOn) return least;
  // What is said again and again matches the past as well as it matches what is in sight.
  const isRepeated = !hasHint && !near && coveredInSight >= Math.max(COVERED.question, REPEATED * covered);
  if (isRepeated && !signals.isRequest) return least;
  if (asking > 0) {
    const plainly = Math.max(ramp(covered, COVERED.question, 1), near ?? 0);
    const bearable = lastAnswer > GLANCE * allowance ? LAST_ANSWERS * lastAnswer : 0;
    return Math.min(most, Math.max(least, bearable, matches ? allowance * Math.max(GLANCE, HANDFUL * plainly) : 0));
  }
  return Math.max(least, HANDFUL * allowance * (signals.isRequest ? 2 : ramp(covered, COVERED.remark, 1)));
}

/** A question about the past that nothing matches well. Its answer may be there in other words. */
export function isUnanswered({ asking, reference }: Query, { covered, coveredInSight }: Signals): boolean {
  return asking >= QUESTION && reference > 0 && covered < COVERED.remark && coveredInSight < COVERED.question;
}

/** A word in more than this share of the passages, and in more than a few, is routine. */
const ROUTINE = { share: 0.05, passages: 5 } as const;
/** A longer sentence is no echo of one passage. This also bounds the time. */
const MOST_WORDS = 24;
/** So many passages are read to see whether they spell a name as the message does. */
const MOST_READ = 8;

/** What the search says of whether the message needs its hidden passages. */
export function signalsOf(search: Search): Signals {
  const { query, index, focus, similarity, own, isHidden } = search;
  const [first = -1] = best(own, 1, isHidden);
  const { words, passages, transcript } = index;
  const isRecent = (at: number): boolean => !isHidden(at) && (passages[at]?.message ?? 0) >= query.start - 2;
  const bestIn = (scores: Float32Array, accept: (at: number) => boolean): number =>
    scores[best(scores, 1, accept)[0] ?? -1] ?? 0;
  const coveredAmong = (accept: (at: number) => boolean): number =>
    coverage(words, focus.sought, bestIn(focus.scores, accept));
  const isOnlyHidden = (term: Term): boolean => {
    const places = words.holders(term);
    // What is in sight is mostly at the end.
    return places.length > 0 && places.findLast((at) => !isHidden(at)) === undefined;
  };
  // By its letters too, since "IMPORTANT" and "import" have one stem.
  const isHiddenName = ({ text, term }: Query['names'][number]): boolean => {
    const places = isOnlyHidden(term) ? words.holders(term).slice(-MOST_READ) : [];
    return places.flatMap((at) => passages[at] ?? []).some((passage) => textOf(transcript, passage).includes(text));
  };
  const routine = Math.max(ROUTINE.passages, ROUTINE.share * words.size);
  // Names have their own, stricter sign.
  const isTelling = (term: Term): boolean =>
    !query.names.some((name) => name.term === term) && words.frequency(term) <= routine && isOnlyHidden(term);
  const size = query.words.length;
  const isEcho = (sentence: readonly Word[]): boolean => {
    if (sentence.length > MOST_WORDS) return false;
    const telling = new Set(sentence.flatMap(({ terms }) => terms.slice(0, 1)).filter(isTelling));
    const places = [...telling].flatMap((term) => words.holders(term)).sort((a, b) => a - b);
    const needed = size <= REQUEST_WORDS ? 1 : Math.max(2, Math.ceil(sentence.length / 3));
    return places.some((place, nth) => place === places[nth + needed - 1]);
  };
  const found = focus.sought.filter(({ frequency }) => frequency > 0);
  const isEverywhere =
    found.length > 0 && found.every(({ term, frequency }) => frequency > routine && !isOnlyHidden(term));
  return {
    covered: coveredAmong(isHidden),
    coveredInSight: coveredAmong((at) => !isHidden(at)),
    near: similarity && certainty(similarity, best(similarity, 1, isHidden)[0] ?? -1),
    recent: bestIn(own, isRecent) / (own[first] ?? Number.MIN_VALUE),
    namesSpeaker: query.asking >= QUESTION && !query.isLabelled && speakersNamed(passages, focus.sought).length > 0,
    namesHidden: query.identifiers.some(isOnlyHidden) || query.names.some(isHiddenName),
    echoes: size > 1 && query.sentences.some(isEcho),
    hasHint: search.hints.length > 0,
    isRoutine: isEverywhere,
    isRequest: isRequest(search),
  };
}
