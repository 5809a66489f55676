import { wordsOf } from '../../search/terms.js';
import { type Certainty, instructionsIn } from './instructions.js';
import { CHANGES } from './languages.js';
import { BULLET, sentencesOf } from './text.js';

/** One part of a sentence, as far as it matters for comparing it with another. */
export interface Clause {
  /** Whether it asks for its subject, forbids it, allows it, or takes back what was said of it. */
  readonly stance: 'for' | 'against' | 'allow' | 'undo' | undefined;
  /** The verbs that are known as orders, without their endings. */
  readonly verbs: readonly string[];
  /** Its other telling words, as terms. */
  readonly objects: readonly number[];
  /** Those other words without their endings, since one may be an order in another form: "usar" for "use". */
  readonly roots: readonly string[];
  /** Set if it chooses something that has only one value at a time. */
  readonly setting: 'language' | 'address' | undefined;
}

/** A sentence of the user's that gives a standing instruction, or may change one. */
export interface Statement {
  readonly text: string;
  /** Undefined if it is no instruction by itself. */
  readonly certainty: Certainty | undefined;
  readonly clauses: readonly Clause[];
  /** It asks for something, as "Use spaces instead" does and "Tabs are fine now" does not. */
  readonly orders: boolean;
  /** It says "actually", "instead" or the like. */
  readonly corrects: boolean;
  /** It corrects, or says "from now on". */
  readonly marksChange: boolean;
  /** Set if it takes instructions back without naming a subject. */
  readonly undoes: 'last' | 'all' | undefined;
}

const LONGEST = 300;
const MOST_CHANGES = 24;
const { negation, cease, allow, undo, rule, correction, now, scope, order, address, every, ever, switchTo } = CHANGES;

const everywhere = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join('|'), 'giu');
const MAY_CHANGE = everywhere(cease, allow, undo, correction, switchTo);
const CUES = everywhere(scope, rule, undo, cease, allow, correction, switchTo, now, every, ever, negation);
const ORDERS = everywhere(order);
/** Nearly every instruction is about these, so they do not tell two apart. */
const REPLIES = /\b(?:repl(?:y|ies)|answer(?:s|ing)|responses?)\b/gi;
const VERB_ENDING = /(?<=..)(?:ing|re|ez|[aei]?[rsn]|[aei])$/;
const CLAUSE_END = /[,;:，；、—–]| - | (?:and|but|so|because) | (?=instead of|rather than)/i;

const LOCALES = 'en es pt fr de it ru hi ar zh ja ko nl pl tr uk sv el he th vi id'.split(' ');
/** Without their last letters, which change with the grammar. */
const LANGUAGE_NAMES = LOCALES.slice(0, 12).flatMap((locale) => {
  const names = new Intl.DisplayNames(locale, { type: 'language' });
  return LOCALES.map((code) => (names.of(code) ?? code).replace(/(?<=.{6}).{1,2}$/, '').replace('语', '[语文]'));
});
const LANGUAGE = new RegExp(LANGUAGE_NAMES.join('|'), 'iu');

/** By their first letters where they have enough, so that "répondre" is "réponds". */
function termsIn(text: string): number[] {
  return [...new Set(wordsOf(text).flatMap(({ terms, opening }) => opening ?? terms.slice(0, 1)))];
}

function rootsIn(text: string): string[] {
  return (text.toLowerCase().match(/[\p{L}\p{M}]+/gu) ?? []).map((word) => word.replace(VERB_ENDING, ''));
}

function stanceOf(clause: string, isOrder: boolean, isNew: boolean): Clause['stance'] {
  const isNegated = negation.test(clause);
  // "Drop the no-nuts rule" takes it back. "Don't forget the rule" and "Vergiss nicht die Regel" do not.
  const [beforeUndo = '', afterUndo] = clause.split(undo);
  if (afterUndo !== undefined && rule.test(clause))
    return negation.test(`${beforeUndo} ${afterUndo.trim().split(' ')[0]}`) ? undefined : 'undo';
  // "Don't stop" ends nothing.
  const lastBeforeCease = clause.slice(0, clause.search(cease)).trim().split(' ').at(-1) ?? '';
  if (cease.test(clause)) return negation.test(lastBeforeCease) ? undefined : 'against';
  if (allow.test(clause) && isNew && !isNegated) return 'allow';
  if (isOrder) return isNegated ? 'against' : 'for';
  return undefined;
}

function clauseOf(clause: string, isOrder: boolean, isNew: boolean): Clause {
  const words = clause.replace(CUES, ' ').replace(REPLIES, ' ');
  const others = words.replace(ORDERS, ' ');
  const objects = termsIn(others);
  const language = objects.length === 1 && LANGUAGE.test(words) ? 'language' : undefined;
  return {
    stance: stanceOf(clause, isOrder, isNew),
    verbs: rootsIn(words.match(ORDERS)?.join(' ') ?? ''),
    objects,
    roots: rootsIn(others),
    setting: address.test(clause) ? 'address' : language,
  };
}

/** Whether a clause begins with an order, once the words that only mark a change are set aside. */
function opensWithOrder(clause: string): boolean {
  const words = clause.replace(CUES, ' ').replace(/\bplease\b/i, '');
  return (words.trim().search(order) === 0 || clause.trim().search(switchTo) === 0) && !allow.test(clause);
}

function statementOf(text: string, certainty: Certainty | undefined): Statement {
  const sentence = text.slice(0, LONGEST).replaceAll('’', "'").replaceAll('*', '');
  const corrects = correction.test(sentence) || switchTo.test(sentence);
  const marksChange = corrects || scope.test(sentence);
  const parts = sentence.split(CLAUSE_END);
  const isOrder = (part: string): boolean => certainty !== undefined || (marksChange && opensWithOrder(part));
  const all = parts.map((part) => clauseOf(part, isOrder(part), marksChange || now.test(sentence)));
  const isBare = all.some(({ stance, objects }) => stance === 'undo' && objects.length === 0);
  return {
    text,
    certainty,
    clauses: all.filter(({ objects }) => objects.length > 0),
    orders: parts.some((part) => isOrder(part) && !cease.test(part)),
    corrects,
    marksChange,
    undoes: isBare ? (every.test(sentence) ? 'all' : 'last') : undefined,
  };
}

/** The instructions among the lines of a user's message, after the sentences that may end earlier ones. */
export function statementsIn(lines: readonly string[]): Statement[] {
  const instructions = instructionsIn(lines);
  const changes = lines
    .filter((line) => line.search(MAY_CHANGE) >= 0)
    .flatMap((line) => sentencesOf(line.replace(BULLET, '')))
    .filter((text) => text.length <= LONGEST && text.search(MAY_CHANGE) >= 0 && !/[?？؟]$/.test(text))
    .filter((text) => !instructions.some((instruction) => instruction.text.includes(text)))
    .slice(0, MOST_CHANGES)
    .map((text) => statementOf(text, undefined))
    .filter(({ clauses, undoes }) => undoes || clauses.some(({ stance }) => stance));
  return [...changes, ...instructions.map(({ text, certainty }) => statementOf(text, certainty))];
}
