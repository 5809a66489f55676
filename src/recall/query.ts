import type { Message } from '../messages/message.js';
import { type Phrase, phraseOf } from '../search/bm25.js';
import { type Term, type Word, wordsOf } from '../search/terms.js';
import {
  asks,
  follows,
  identifiersIn,
  isPersonal,
  isSmallTalk,
  namesIn,
  opensPointingBack,
  pointsBack,
  sentencesOf,
  speakerOf,
} from './dialogue.js';
import { ordinalsIn } from './ordinals.js';

/** What a user's message may need from the past. */
export interface Query {
  /** The index of its first message. A client may put a note of its own after what the user wrote. */
  readonly start: number;
  /** For search by words, the most important first. */
  readonly phrases: readonly Phrase[];
  /** Those of its phrases that ask, or all if none does. */
  readonly focus: readonly Phrase[];
  /** For search by meaning. Empty if that is not worth the wait. */
  readonly text: string;
  /** From 0 for a remark to 1 for a message that is all question, or that says it means the past. */
  readonly asking: number;
  /** How plainly it refers to the past: 1 if it says so, a half if its form suggests it, else 0. */
  readonly reference: number;
  readonly isSmallTalk: boolean;
  /** It opens with its speaker's name. */
  readonly isLabelled: boolean;
  /** The items of a list that it asks for by number. */
  readonly ordinals: readonly number[];
  /** The names in code, paths and error codes in it. */
  readonly identifiers: readonly Term[];
  /** The people, places and codes that it names, as it writes them. */
  readonly names: readonly { readonly text: string; readonly term: Term }[];
  /** Its own words, without those of earlier messages. */
  readonly words: readonly Word[];
  /** The same, for each sentence. */
  readonly sentences: readonly (readonly Word[])[];
}

/** Of a long message, the request is at the start or the end, and what was pasted lies between. */
const END_CHARACTERS = 600;
const MOST_MESSAGES = 3;
/** A chat waits while this much is embedded, and the time grows with the length. */
const EMBEDDED_BYTES = 200;
/** A remark of at most so many words may be a request, such as "Suggest a book". */
export const REQUEST_WORDS = 6;
/** The weight of an identifier, where another word has 1. */
const IDENTIFIER = 1.5;
/** A question with more words than this stands alone, however it is put. */
const FOLLOW_UP_WORDS = 3;
const MOST_CONTEXT_TURNS = 3;
/** The most that a word from outside the question weighs, and all those of one source together. */
const CONTEXT = { word: 0.7, remarks: 3, question: 2.5, answer: 1 } as const;

function endsOf(message: Message | undefined): string {
  const text = message?.text.trim() ?? '';
  return text.length <= 2 * END_CHARACTERS ? text : `${text.slice(0, END_CHARACTERS)}\n${text.slice(-END_CHARACTERS)}`;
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

function lastBytes(text: string): string {
  const tail = Buffer.from(text).subarray(-EMBEDDED_BYTES).toString();
  return tail.replace(/^\uFFFD+/, '');
}

/** A few words after an opening question, such as "Answer briefly.", make the message no less of a question. */
function wordsOnHowToAnswer(sentences: readonly string[]): number {
  const firstRemark = sentences.findIndex((sentence) => !asks(sentence));
  const { length } = firstRemark > sentences.findLastIndex(asks) ? wordsOf(sentences.slice(firstRemark).join(' ')) : [];
  return length <= REQUEST_WORDS ? length : 0;
}

export function queryAt(transcript: readonly Message[], latest: number): Query {
  let start = latest;
  while (latest - start + 1 < MOST_MESSAGES && transcript[start - 1]?.role === 'user') start--;
  const text = transcript
    .slice(start, latest + 1)
    .map(endsOf)
    .join('\n');
  const sentences = sentencesOf(text);
  const questions = sentences.filter(asks).join(' ');
  const remarks = sentences.filter((sentence) => !asks(sentence)).join(' ');
  const asked = phraseOf(questions);
  const around = asked.words.length > 0 ? contextPhrase(remarks, CONTEXT.remarks) : phraseOf(remarks);
  const words = [...asked.words, ...around.words];
  const weighed = words.length - wordsOnHowToAnswer(sentences);
  const share = words.length > 0 ? asked.words.length / Math.max(1, weighed) : Number(questions !== '');
  // In the middle of a long remark, "as you said" is only a turn of phrase.
  const saysSo = pointsBack(text) && (questions !== '' || sentences.length <= 2 || sentences.some(opensPointingBack));
  const asking = saysSo ? 1 : share;
  const context = asking > 0 && isFollowUp(text) ? contextOf(transcript, start) : [];
  const identifiers = wholeTerms(identifiersIn(text));
  const named = { words: identifiers.map((term) => ({ terms: [term] })), weight: IDENTIFIER };
  const phrases = [asked, named, around, ...context];
  const isIdle = !saysSo && isSmallTalk(text);
  const seeks = !isIdle && words.length > 0 && (saysSo || questions !== '' || words.length <= REQUEST_WORDS);
  return {
    start,
    phrases,
    focus: asked.words.length > 0 && !saysSo ? [asked, named, ...context] : phrases,
    text: seeks ? lastBytes(asked.words.length >= FOLLOW_UP_WORDS && !saysSo ? questions : text) : '',
    asking,
    reference: saysSo ? 1 : Number(context.length > 0 || isPersonal(questions || text)) / 2,
    isSmallTalk: isIdle,
    isLabelled: speakerOf(text) !== undefined,
    ordinals: ordinalsIn(text),
    identifiers,
    names: namesIn(text).flatMap((name) => wholeTerms([name]).map((term) => ({ text: name, term }))),
    words,
    sentences: sentences.map(wordsOf),
  };
}
