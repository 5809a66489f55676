import type { Need } from './need.js';
import { ramp } from './ramp.js';

/** What a search tells of whether hidden passages will help. */
export interface Signs {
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

/** The share of the allowance that is worth spending. Pushed text is new to the server's cache, so doubt costs. */
export function shareFor({ asking, leaning, words }: Need, signs: Signs): number {
  const { covered, seen, namesSpeaker, namesHidden, namesNew, echoes, isRoutine } = signs;
  const least = Math.max(namesHidden ? SMALL_SHARE : 0, echoes ? GLANCE : 0);
  const meansPast = leaning > 0 || namesSpeaker;
  // One word, as in "Commit this.", matches in full wherever it matches at all.
  const isCurt = asking === 0 && words.length < 2;
  if (isCurt || (!meansPast && (namesNew || (isRoutine && seen >= REMARK_SEEN)))) return least;

  const bar = between(REMARK_BAR, meansPast ? PAST_BAR : QUESTION_BAR, asking);
  const ifHidden = between(SMALL_SHARE, 1, asking);
  const ifSeen = asking * between(SMALL_SHARE, 1, leaning);
  const atHand = between(REMARK_SEEN, QUESTION_SEEN, asking);
  const most = between(ifHidden, ifSeen, ramp(seen, DOUBT * atHand, atHand));
  const glance = asking >= 1 / 2 && covered > PAST_BAR ? GLANCE : 0;
  return Math.max(most * ramp(covered, bar, bar + FULL_BEYOND), glance, least);
}
