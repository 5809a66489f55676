/** What a person's edit of a summary has corrected, and where the old value still stands. */

import type { Chapter, ChapterContent } from '../compaction/chapter.js';
import { lineOf } from '../compaction/fact-line.js';
import { holderOf, retractedIn } from '../compaction/summary-lines.js';
import { type Message, spokenText } from '../messages/message.js';
import { includes } from '../messages/range.js';
import { termsOf } from '../search/terms.js';
import { sentencesOf } from '../support/text.js';

/** A value that more messages hold is a common word, which other summaries may use for something else. */
const RARE = { messages: 4, share: 0.1 } as const;
/** A sentence that has lost no more words than this, or than it kept, was corrected and not written anew. */
const FEW_WORDS = 2;

const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
const EDGES = /^[^\p{L}\p{N}]+|[^\p{L}\p{N}\p{M}]+$/gu;
const PLAIN = /^[\p{L}\p{M}'’-]+$/u;
const segmenter = new Intl.Segmenter('en', { granularity: 'word' });

/** As they are written, so that a date or a file's name is one. Stop words are none. */
function wordsIn(text: string): string[] {
  const split = (run: string): string[] =>
    UNSPACED.test(run) ? [...segmenter.segment(run)].map(({ segment }) => segment) : [run];
  const words = text.split(/\s+/).flatMap(split);
  return words.map((word) => word.replace(EDGES, '')).filter((word) => termsOf(word).length > 0);
}

/** By the names that a person knows them by. */
function fieldsOf({ title, story, facts, topics, state }: ChapterContent): Record<string, readonly string[]> {
  return { title: [title], text: sentencesOf(story), facts: facts.map(lineOf), topics, state: sentencesOf(state) };
}

/**
 * The words that went from one field. Where a sentence is otherwise the same, any word is a value. Where it was written
 * anew, wording cannot be told from substance, so only what is no plain word counts.
 */
function replacedIn(before: readonly string[], after: readonly string[]): string[] {
  const added = after.filter((line) => !before.includes(line));
  const isGone = (word: string): boolean => !added.some(holderOf([word]));
  return before
    .filter((line) => !after.includes(line))
    .flatMap((line) => {
      const words = wordsIn(line);
      const isCorrected = added.some((other) => {
        const lost = words.filter((word) => !holderOf([word])(other)).length;
        return lost <= Math.max(words.length / 2, lost < words.length || before.length === 1 ? FEW_WORDS : 0);
      });
      return words.filter((word) => isGone(word) && (isCorrected || !PLAIN.test(word)));
    });
}

/** The old values that an edit has replaced. To delete a note is to say that it is not needed, and not that it is wrong. */
export function valuesReplaced(old: ChapterContent, now: ChapterContent): string[] {
  const [before, after] = [fieldsOf(old), fieldsOf(now)];
  const values = Object.entries(before).flatMap(([name, lines]) => {
    const left = after[name] ?? [];
    const isShortened = name !== 'text' && left.every((line) => line === '' || lines.includes(line));
    return isShortened ? [] : replacedIn(lines, left);
  });
  return [...new Set(values)];
}

const holdersOf = (value: string, transcript: readonly Message[]): number[] => {
  const holds = holderOf([value]);
  return transcript.flatMap((message, index) => (holds(spokenText(message)) ? index : []));
};

/** The summary as a person corrected it. The model's notes that repeat an old value go. */
export function corrected(old: Chapter, content: Partial<ChapterContent>, transcript: readonly Message[]): Chapter {
  const isRetold = content.story !== undefined && content.story !== old.story;
  const given = { ...old, ...(isRetold && { facts: old.facts.filter(({ byHand }) => byHand), state: '' }), ...content };
  // The same fact, however a form has split its line.
  const facts = given.facts.map(
    (fact) => old.facts.find((one) => lineOf(one).trim() === lineOf(fact).trim()) ?? { ...fact, byHand: true },
  );
  const values = valuesReplaced(old, { ...given, facts });
  const isStale = holderOf(values);
  const known = new Set(Object.values(fieldsOf(old)).flat());
  const typed = Object.values(fieldsOf({ ...given, facts })).flatMap((lines) =>
    lines.filter((line) => !known.has(line)),
  );
  const isRare = (value: string): boolean =>
    holdersOf(value, transcript).length <= Math.max(RARE.messages, RARE.share * transcript.length);
  return {
    ...given,
    facts: facts.filter((fact) => fact.byHand || !isStale(lineOf(fact))),
    topics: given.topics.filter((topic) => !old.topics.includes(topic) || !isStale(topic)),
    state: given.state === old.state && isStale(given.state) ? '' : given.state,
    retracted: [...new Set([...(old.retracted ?? []), ...values.filter(isRare)])].filter(
      (value) => !typed.some(holderOf([value])),
    ),
  };
}

/** The notes that went from a summary because they held one of `values`, without those that a person rewrote. */
export function notesDropped(old: Chapter, now: Chapter, values: readonly string[]): string[] {
  const notesOf = ({ facts, topics, state }: Chapter): string[][] => [facts.map(lineOf), topics, state ? [state] : []];
  const after = notesOf(now);
  return notesOf(old).flatMap((lines, field) => {
    const added = after[field]?.filter((line) => !lines.includes(line)) ?? [];
    const gone = lines.filter((line) => !after[field]?.includes(line) && holderOf(values)(line));
    return gone.length > added.length ? gone.filter((line) => added.every((one) => !isRewriteOf(line, one))) : [];
  });
}

function isRewriteOf(line: string, other: string): boolean {
  const words = wordsIn(line);
  return 2 * words.filter((word) => holderOf([word])(other)).length >= words.length;
}

/** Where the model can still read a value that was corrected in `summary`. */
export interface Traces {
  /** That summary's own. */
  readonly fields: readonly string[];
  readonly summaries: readonly Chapter[];
  /** Those outside its range. Those inside are no longer quoted in its place. */
  readonly messages: readonly number[];
}

export function tracesOf(
  value: string,
  summary: Chapter,
  summaries: readonly Chapter[],
  transcript: readonly Message[],
): Traces {
  const holds = holderOf([value]);
  const isFiltered = retractedIn([summary])(value);
  const isIn = ({ title, story, facts, topics, state, origin }: Chapter): boolean => {
    const notes = facts.flatMap((fact) => (isFiltered && !fact.byHand ? fact.subject : lineOf(fact)));
    return [title, story, ...notes, ...(isFiltered ? [] : topics), isFiltered && origin === 'model' ? '' : state].some(
      holds,
    );
  };
  return {
    fields: Object.entries(fieldsOf(summary)).flatMap(([name, lines]) => (lines.some(holds) ? name : [])),
    summaries: summaries.filter((other) => other.id !== summary.id && isIn(other)),
    messages: holdersOf(value, transcript).filter((index) => !includes([summary], index)),
  };
}
