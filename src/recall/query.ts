import type { Message } from '../messages/message.js';
import { type Phrase, phraseOf } from '../search/bm25.js';
import { type Term, type Word, wordsOf } from '../search/terms.js';
import { sum } from '../support/numbers.js';
import { asks, follows, identifiersIn, isPersonal, isSmallTalk, namesIn, pointsBack, sentencesOf } from './dialogue.js';
import { ordinalsIn } from './ordinals.js';

/** What a user's message may need from the past. */
export interface Query {
  readonly phrases: readonly Phrase[];
  /** From 0 for a remark to 1 for a message that is all question, or that says it means the past. */
  readonly asking: number;
  /** How plainly it refers to the past: 1 if it says so, a half if its form suggests it, else 0. */
  readonly reference: number;
  readonly isSmallTalk: boolean;
  /** The items of a list that it asks for by number. */
  readonly ordinals: readonly number[];
  /** The names in code, paths and error codes in it. */
  readonly identifiers: readonly Term[];
  /** The people, places and codes that it names, as it writes them. */
  readonly names: readonly { readonly text: string; readonly term: Term }[];
  /** Its own words, without those of earlier messages. */
  readonly words: readonly Word[];
}

/** Of a long message, the request is at the start or the end, and what was pasted lies between. */
const END_CHARACTERS = 600;
/** The weights of what is said around a question, and of an identifier. */
const REMARK = 0.6;
const IDENTIFIER = 1.5;
/** A question with more words than this stands alone, however it is put. */
const FOLLOW_UP_WORDS = 3;
const MOST_CONTEXT_TURNS = 3;
/** The most that a word from an earlier message weighs, and all those of a question or an answer together. */
const CONTEXT = { word: 0.7, question: 2.5, answer: 1 } as const;

function endsOf(message: Message | undefined): string {
  const text = message?.text.trim() ?? '';
  return text.length <= 2 * END_CHARACTERS ? text : `${text.slice(0, END_CHARACTERS)}\n${text.slice(-END_CHARACTERS)}`;
}

function sizeOf(phrases: readonly Phrase[]): number {
  return sum(phrases, ({ words }) => words.length);
}

function isFollowUp(text: string): boolean {
  return sentencesOf(text).some(follows) && wordsOf(text).length <= FOLLOW_UP_WORDS;
}

/** The weight is shared among the words, so that a long text does not outweigh the follow-up. */
function contextPhrase(text: string, total: number): Phrase {
  const words = wordsOf(text);
  return { words, weight: Math.min(CONTEXT.word, total / words.length) };
}

/** The context of a follow-up: the last answer, and the questions back to one that stands alone. */
function contextOf(transcript: readonly Message[], latest: number): Phrase[] {
  const answer = transcript[latest - 1]?.role === 'assistant' ? endsOf(transcript[latest - 1]) : '';
  const questions: Phrase[] = [];
  for (let at = latest - 1; at >= 0 && questions.length < MOST_CONTEXT_TURNS; at--) {
    if (transcript[at]?.role !== 'user') continue;
    const text = endsOf(transcript[at]);
    questions.push(contextPhrase(text, CONTEXT.question));
    if (!isFollowUp(text)) break;
  }
  return [...questions, contextPhrase(answer, CONTEXT.answer)];
}

/** The first term of a compound is the whole of it. */
function wholeTerms(words: readonly string[]): Term[] {
  return wordsOf(words.join(' ')).flatMap(({ terms }) => terms.slice(0, 1));
}

export function queryAt(transcript: readonly Message[], latest: number): Query {
  const text = endsOf(transcript[latest]);
  const sentences = sentencesOf(text);
  const questions = sentences.filter(asks).map((sentence) => phraseOf(sentence));
  const remarks = sentences
    .filter((sentence) => !asks(sentence))
    .map((sentence) => phraseOf(sentence, sizeOf(questions) > 0 ? REMARK : 1));
  const own = [...questions, ...remarks];
  const share = sizeOf(own) > 0 ? sizeOf(questions) / sizeOf(own) : Math.sign(questions.length);
  const saysSo = pointsBack(text);
  const asking = saysSo ? 1 : share;
  const followsUp = asking > 0 && isFollowUp(text);
  const identifiers = wholeTerms(identifiersIn(text));
  const named = { words: identifiers.map((term) => ({ terms: [term] })), weight: IDENTIFIER };
  return {
    phrases: [...questions, named, ...remarks, ...(followsUp ? contextOf(transcript, latest) : [])],
    asking,
    reference: saysSo ? 1 : Number(followsUp || isPersonal(text)) / 2,
    isSmallTalk: !saysSo && isSmallTalk(text),
    ordinals: ordinalsIn(text),
    identifiers,
    names: namesIn(text).flatMap((name) => wholeTerms([name]).map((term) => ({ text: name, term }))),
    words: own.flatMap(({ words }) => words),
  };
}
