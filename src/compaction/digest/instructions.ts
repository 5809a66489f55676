import { type Cues, ENGLISH, SPACED, UNSPACED } from './languages.js';
import { anyOf, BULLET, clip, sentencesOf } from './text.js';

/**
 * How sure it is that a sentence is meant to hold for the whole chat. The surer ones get their room first,
 * so a remark mistaken for an instruction cannot push a real one out.
 */
export type Certainty = 'stated' | 'likely' | 'possible';

export interface Instruction {
  readonly text: string;
  readonly certainty: Certainty;
}

const LONGEST = 600;
const MOST_IN_A_MESSAGE = 24;

const english = (pattern: string): RegExp => new RegExp(pattern, 'i');

const SOFTENER = anyOf(`please and but also so just then oh ok okay remember(?:_to)? (?:make|be)_sure_(?:to|you)
  you_(?:must|should|will|are_to|need_to|have_to) I_(?:want|need|would_like)_you_to I'd_like_you_to
  (?:can|could|would)_you`);
/** Where an imperative can begin: at the start of a clause, with no subject before it. */
const CLAUSE = `(?:^|[,:;(—–] ?| - |\\bplease )(?:${SOFTENER},? ){0,4}`;
const NEGATION = anyOf("don't do_not must_not mustn't");
const IMPERATIVE = `${ENGLISH.imperative}\\b`;

const SCOPE = english(`\\b${ENGLISH.scope}`);
const ORDERED = english(
  `(?:${CLAUSE}|${ENGLISH.scope} (?:${SOFTENER} )?)(?:(?:always|never|only|no|${NEGATION})\\b|${IMPERATIVE})|\\byou(?: must| should| are| will|'re)\\b`,
);
const OWN_RESOLVE = english(`\\b(?:I|we)(?:'ll|'m|'re| will| am| are| plan| hope)\\b`);
const EVER = `${CLAUSE}(?:always|never(?: ever)?|${NEGATION} ever) `;
const EVER_IMPERATIVE = english(`${EVER}${IMPERATIVE}`);
/** "Never been there", "always a pleasure" and "never give up" are no instructions. */
const EVER_REMARKED = english(
  `${EVER}(?:\\w{2,}[^e]ed|\\w{3,}ing|\\w+ly|${anyOf(`a an the my your so too in on up at with for there here again mind
  been seen saw heard had thought knew felt was were is has have did done got gets went gone met made ever say_never
  give_up give_in stop forget remember lose let quit believe underestimate know good great nice fun happy glad
  cool awesome ready something more enough easy`)})\\b`,
);
/** A verb that is not in the table may still be an imperative, unless it is "never misses" or "always full of". */
const EVER_ANYTHING = english(`^(?:${SOFTENER},? ){0,4}(?:always|never) (?![a-z]*[^s]s\\b|[a-z]+ (?:of|to)\\b)[a-z]`);
const PREFERENCE = english(
  `${CLAUSE}(?:(?:call me|address me as|refer to me as) (?!when|if|back|at|on|later|any|crazy|tomorrow)` +
    `|(?:only )?(?:answer|reply|respond|speak|talk)(?: to me)? (?:only|in [a-z]+(?: only)?[.!]?$)` +
    `|keep (?:your |all |the )?(?:answers|replies|responses)\\b)` +
    `|\\b(?:I'm|I am) (?:\\w+ )?allergic to|\\b(?:must|should) (?:always|never) (?!give up|forget|stop|remember)`,
);
const RESTRICTION = english(
  `${CLAUSE}(?:(?:${NEGATION}|only) ${IMPERATIVE}(?! up| in\\b)|(?:use|answer) only|(?:stop|avoid) (?:us|suggest|add|writ)ing)`,
);
const RULES_HEADING = /^(?:\S+ ){0,5}(?:rules|constraints|guidelines|conventions)\b[^.!?]{0,40}:$/i;
const ASKS_POLITELY = /\b(?:can|could|would|will) you\b/i;
/** Most messages have none of these, and are not looked at further. */
const ENGLISH_HINT = english(
  `${ENGLISH.scope}|\\b${anyOf(`always never don't do_not must only call_me address_me refer_to answer reply respond
  speak talk allergic stop avoid replies responses rules constraints guidelines conventions`)}`,
);

function inEnglish(sentence: string): Certainty | undefined {
  if (sentence.endsWith('?') && !ASKS_POLITELY.test(sentence)) return undefined;
  const scoped = SCOPE.test(sentence);
  if (scoped && ORDERED.test(sentence)) return 'stated';
  const remark = EVER_REMARKED.test(sentence);
  if ((EVER_IMPERATIVE.test(sentence) && !remark) || PREFERENCE.test(sentence)) return 'likely';
  if (/^from (?:now|here) on\b/i.test(sentence) && !OWN_RESOLVE.test(sentence)) return 'likely';
  if (RESTRICTION.test(sentence) || RULES_HEADING.test(sentence)) return 'possible';
  return EVER_ANYTHING.test(sentence) && !remark ? 'possible' : undefined;
}

function compile({ scope, ever, imperative }: Cues, before = '', after = ''): Record<keyof Cues, RegExp> {
  const word = (pattern: string): RegExp => new RegExp(`${before}${pattern}${after}`, 'iu');
  return { scope: word(scope), ever: word(ever), imperative: word(imperative) };
}

const OTHER_LANGUAGES = [
  ...SPACED.map((cues) => compile(cues, "(?<![\\p{L}\\p{M}]|\\b(?:je|ich|yo|eu|io) |\\bj')", '(?![\\p{L}\\p{M}])')),
  ...UNSPACED.map((cues) => compile(cues)),
];
const OTHER_HINT = new RegExp([...SPACED, ...UNSPACED].flatMap(({ scope, ever }) => [scope, ever]).join('|'), 'i');

function inOtherLanguages(sentence: string): Certainty | undefined {
  if (/[?？؟]$/.test(sentence)) return undefined;
  const commanding = OTHER_LANGUAGES.filter(({ imperative }) => imperative.test(sentence));
  if (commanding.some(({ scope }) => scope.test(sentence))) return 'stated';
  return commanding.some(({ ever }) => ever.test(sentence)) ? 'likely' : undefined;
}

const plain = (text: string): string => text.replaceAll('’', "'").replaceAll('*', '');

function certaintyOf(sentence: string): Certainty | undefined {
  const words = plain(sentence);
  return inEnglish(words) ?? (OTHER_HINT.test(words) ? inOtherLanguages(words) : undefined);
}

/** The standing instructions among the lines of a user's message, word for word. */
export function instructionsIn(lines: readonly string[]): Instruction[] {
  const found: Instruction[] = [];
  /** Set by an instruction that ends in a colon, and passed on to the list below it. */
  let heading: Certainty | undefined;
  for (const line of lines) {
    const item = line.replace(BULLET, '');
    if (heading && item !== line) {
      const own = heading === 'stated' ? heading : 'likely';
      found.push({ text: item, certainty: own });
      continue;
    }
    heading = undefined;
    const words = plain(item);
    if (!ENGLISH_HINT.test(words) && !OTHER_HINT.test(words)) continue;
    for (const text of sentencesOf(item)) {
      const certainty = certaintyOf(text);
      if (certainty) found.push({ text, certainty });
      heading = /[:：]\**$/.test(text) ? certainty : undefined;
    }
  }
  return found
    .slice(0, MOST_IN_A_MESSAGE)
    .map(({ text, certainty }) => ({ text: text.length > LONGEST ? clip(text, LONGEST) : text, certainty }));
}
