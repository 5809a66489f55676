import { best, coverage } from '../search/bm25.js';
import { certainty } from '../search/fusion.js';
import type { Term, Word } from '../search/terms.js';
import { ramp } from '../support/numbers.js';
import { textOf } from './excerpts.js';
import type { Query } from './query.js';
import { type Ranking, speakersNamed } from './rank.js';

/** What a search tells of whether hidden passages will help. */
export interface Signals {
  /** How much of the message the best hidden passage covers. */
  readonly covered: number;
  /** The best score among what the model can see, as a multiple of the best hidden one. */
  readonly seen: number;
  /** The message names someone who speaks in the conversation. */
  readonly namesSpeaker: boolean;
  /** The message holds an identifier or a name that only hidden passages explain. */
  readonly namesHidden: boolean;
  /** The message names things, and none of them has come up before. */
  readonly namesNew: boolean;
  /** Much of the message is in the best hidden passage, and nowhere in sight. */
  readonly echoes: boolean;
  /** Its words are all over the conversation, as "run the tests" is in an agent's. */
  readonly isRoutine: boolean;
}

/** The coverage from which a remark, a question and a question about the past get a push. */
const REMARK_BAR = 0.7;
const QUESTION_BAR = 0.4;
const PAST_BAR = 0.1;
/** This much more earns a message all that it can get. */
const FULL_BEYOND = 0.3;
/** What a question gets that matches at all: the best passage or two. */
const GLANCE = 0.1;
/** The most that a remark gets, and what a question keeps when its subject is in sight. */
const SMALL_SHARE = 0.25;
/** The `seen` at which a remark and a question are on the subject at hand, and the share of it where doubt begins. */
const REMARK_SEEN = 0.8;
const QUESTION_SEEN = 1.4;
const DOUBT = 0.6;

function between(from: number, to: number, part: number): number {
  return from + (to - from) * part;
}

/** The share of the allowance that is worth spending. Pushed text is new to the server's cache, so a doubtful match gets less. */
export function shareFor({ asking, reference, words }: Query, signals: Signals): number {
  const { covered, seen, namesSpeaker, namesHidden, namesNew, echoes, isRoutine } = signals;
  const least = Math.max(namesHidden ? SMALL_SHARE : 0, echoes ? GLANCE : 0);
  const meansPast = reference > 0 || namesSpeaker;
  // One word, as in "Commit this.", matches in full wherever it matches at all.
  const isCurt = asking === 0 && words.length < 2;
  if (isCurt || (!meansPast && (namesNew || (isRoutine && seen >= REMARK_SEEN)))) return least;

  const bar = between(REMARK_BAR, meansPast ? PAST_BAR : QUESTION_BAR, asking);
  const ifHidden = between(SMALL_SHARE, 1, asking);
  const ifSeen = asking * between(SMALL_SHARE, 1, reference);
  const atHand = between(REMARK_SEEN, QUESTION_SEEN, asking);
  const most = between(ifHidden, ifSeen, ramp(seen, DOUBT * atHand, atHand));
  const glance = asking >= 1 / 2 && covered > PAST_BAR ? GLANCE : 0;
  return Math.max(most * ramp(covered, bar, bar + FULL_BEYOND), glance, least);
}

/** A match in meaning that is beyond doubt counts as this much coverage. */
const MEANING_COVERAGE = 0.8;
/** A word in more than this share of the passages, and in more than a few, is routine. */
const ROUTINE = { share: 0.05, passages: 5 } as const;
/** A longer message is no echo of one passage. This also bounds the time. */
const MOST_WORDS = 24;
/** So many passages are read to see whether they spell a name as the message does. */
const MOST_READ = 8;

/** What the search says of whether the message needs its hidden passages. */
export function signalsOf(
  query: Query,
  { index, sought, similarity, byWords, scores, isHidden, first }: Ranking,
): Signals {
  const { words, passages, transcript } = index;
  const [inSight = -1] = best(scores, 1, (at) => !isHidden(at));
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
  const isEchoed = ({ terms }: Word): boolean =>
    terms.every((term) => words.holders(term).includes(first)) && terms.some(isOnlyHidden);
  const routine = Math.max(ROUTINE.passages, ROUTINE.share * words.size);
  const isShort = query.words.length <= MOST_WORDS;
  const certain = similarity ? certainty(similarity, first) : 0;
  // Meaning can find what shares no word with the message, so the words alone must not rule it out.
  const wordsDecide = certain === 0;
  return {
    covered: Math.max(coverage(words, sought, byWords[first] ?? 0), MEANING_COVERAGE * certain),
    seen: (scores[inSight] ?? 0) / (scores[first] ?? 1),
    namesSpeaker: speakersNamed(passages, sought).length > 0,
    namesHidden: query.identifiers.some(isOnlyHidden) || query.names.some(isHiddenName),
    namesNew: wordsDecide && query.names.length > 0 && query.names.every(({ term }) => words.frequency(term) === 0),
    echoes: isShort && query.words.filter(isEchoed).length >= Math.max(2, query.words.length / 2),
    isRoutine: wordsDecide && sought.every(({ frequency }) => frequency === 0 || frequency > routine),
  };
}
