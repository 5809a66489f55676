import { anyOf, BULLET, clip, sentencesOf } from './text.js';

const GIST_CHARACTERS = 110;
const SENTENCES_WEIGHED = 6;
const COURTESY = new RegExp(
  `^(?:\\w+: )?${anyOf(`hi hello hey thanks thank_you wow great perfect excellent sure certainly of_course okay ok
  no_problem sorry congrats glad good_to you're_welcome that's_(?:great|awesome|amazing|so|really|cool)`)}\\b`,
  'i',
);

/** Long sentences with figures and names say most. Of two alike, the earlier wins. */
function weigh(sentence: string, position: number): number {
  const length = Math.min(sentence.length, 70) / 10;
  const detail = (/\d/.test(sentence) ? 1.5 : 0) + (/[a-z] [A-Z][a-z]|`/.test(sentence) ? 1 : 0);
  return length + detail - (COURTESY.test(sentence) ? 3 : 0) - position / 2;
}

/** The sentence that best stands for a message in its turn's line. A short message stands for itself. */
export function gistOf(lines: readonly string[]): string {
  const opening = lines.slice(0, SENTENCES_WEIGHED).map((line) =>
    line
      .slice(0, 600)
      .replace(BULLET, '')
      .replace(/^#+ |\*\*|^<\/?\w+>$/g, ''),
  );
  const whole = opening.join(' ');
  if (whole.length <= GIST_CHARACTERS) return clip(whole, GIST_CHARACTERS);
  const sentences = opening.flatMap(sentencesOf).slice(0, SENTENCES_WEIGHED);
  const weights = sentences.map(weigh);
  return clip(sentences[weights.indexOf(Math.max(...weights))] ?? '', GIST_CHARACTERS);
}
