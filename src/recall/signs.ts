import { textOf } from './excerpts.js';
import type { Findings } from './findings.js';
import { certainty } from './fusion.js';
import type { Need } from './need.js';
import { speakersNamed } from './rank.js';
import { best, coverage } from './search.js';
import type { Signs } from './share.js';
import type { Term, Word } from './terms.js';

/** A match in meaning that is beyond doubt counts as this much coverage. */
const MEANING_COVERAGE = 0.8;
/** A word in more than this share of the passages, and in more than a few, is routine. */
const ROUTINE = { share: 0.05, passages: 5 } as const;
/** A longer message is no echo of one passage. This also bounds the time. */
const MOST_WORDS = 24;
/** So many passages are read to see whether they spell a name as the message does. */
const MOST_READ = 8;

/** What the search says of whether the message needs its hidden passages. */
export function signsOf(need: Need, { index, query, similarity, byWords, scores, isHidden, first }: Findings): Signs {
  const { words, passages, transcript } = index;
  const [inSight = -1] = best(scores, 1, (at) => !isHidden(at));
  const isOnlyHidden = (term: Term): boolean => {
    const places = words.holders(term);
    // What is in sight is mostly at the end.
    return places.length > 0 && places.findLast((at) => !isHidden(at)) === undefined;
  };
  // By its letters too, since "IMPORTANT" and "import" have one stem.
  const isHiddenName = ({ text, term }: Need['names'][number]): boolean => {
    const places = isOnlyHidden(term) ? words.holders(term).slice(-MOST_READ) : [];
    return places.flatMap((at) => passages[at] ?? []).some((passage) => textOf(transcript, passage).includes(text));
  };
  const isEchoed = ({ terms }: Word): boolean =>
    terms.every((term) => words.holders(term).includes(first)) && terms.some(isOnlyHidden);
  const routine = Math.max(ROUTINE.passages, ROUTINE.share * words.size);
  const isShort = need.words.length <= MOST_WORDS;
  const certain = similarity ? certainty(similarity, first) : 0;
  // Meaning can find what shares no word with the message, so the words alone must not rule it out.
  const wordsDecide = certain === 0;
  return {
    covered: Math.max(coverage(words, query, byWords[first] ?? 0), MEANING_COVERAGE * certain),
    seen: (scores[inSight] ?? 0) / (scores[first] ?? 1),
    namesSpeaker: speakersNamed(passages, query).length > 0,
    namesHidden: need.identifiers.some(isOnlyHidden) || need.names.some(isHiddenName),
    namesNew: wordsDecide && need.names.length > 0 && need.names.every(({ term }) => words.frequency(term) === 0),
    echoes: isShort && need.words.filter(isEchoed).length >= Math.max(2, need.words.length / 2),
    isRoutine: wordsDecide && query.every(({ frequency }) => frequency === 0 || frequency > routine),
  };
}
