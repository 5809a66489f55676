/** What the chapters of a fold offer to its text. They compete with the originals for its room. */

import type { Profile } from '../config/profile.js';
import type { Wording } from '../config/wording.js';
import { includes, label } from '../messages/range.js';
import { attributed } from '../messages/speaker.js';
import type { Scores } from '../search/bm25.js';
import { termsOf } from '../search/terms.js';
import type { Past } from '../selection/past.js';
import { quotableText, textOf } from '../selection/pieces.js';
import { GAP } from '../selection/render.js';
import { sum } from '../support/numbers.js';
import { oneLine } from '../support/text.js';
import type { Counter } from '../tokens/counter.js';
import { shorten } from '../tokens/cut.js';
import { type Chapter, type Fact, factsFrom, isByHand, mergeFacts, mergeTopics } from './chapter.js';
import { headingOf, worthWithin } from './stories.js';

export interface SummaryLine {
  readonly text: string;
  readonly worth: number;
  /** The message at whose place it stands, so that whatever was said later is read later. */
  readonly message?: number;
  /** The summary that it speaks for. */
  readonly chapter?: Chapter;
  /** It is a story that holds enough of its messages to stand for them. */
  readonly tellsRange?: boolean;
  /** What it quotes of its message. */
  readonly sentence?: string;
  /** The heading and the separator of the list at the end that it is an item of. */
  readonly list?: readonly [string, string];
}

interface Source {
  /** In order. */
  readonly chapters: readonly Chapter[];
  /** Where the last fold ends. */
  readonly end: number;
  readonly past: Past;
  /** Of each of its pieces. */
  readonly worth: Scores;
  readonly room: number;
  readonly counter: Counter;
  readonly settings: Profile['summary'];
  readonly wording: Wording;
}

/** More for each token than all originals together, so that what a person wrote comes first. */
const BY_HAND = 1e6;
/** Next comes what a person had the model write. */
const ASKED = 1e3;
/** The most of the room that the model's story of one range may take. */
const STORY_SHARE = 0.7;
/** Of its messages' worth, the part that a story holds if it is a true summary of them. */
const TELLING_SHARE = 0.15;
/** A topic names a thing and says nothing of it. */
const TOPIC_SHARE = 0.1;

const isPersons = ({ worth }: SummaryLine): boolean => worth >= BY_HAND / 2;

/** A sentence that the model singled out is taken to be what its piece is needed for. */
function singledOut({ offset, value }: Fact, { past, worth }: Source): number | undefined {
  const at = past.pieces.findIndex(
    (piece) => piece.message === offset && textOf(past.transcript, piece).includes(value),
  );
  return worth[at];
}

/** Tells whether a text holds all the words of one of `values`, in any form. */
export function holderOf(values: readonly string[]): (text: string) => boolean {
  const sought = values.map(termsOf).filter((terms) => terms.length > 0);
  return (text) => {
    const held = new Set(sought.length > 0 ? termsOf(text) : []);
    return sought.some((terms) => terms.every((term) => held.has(term)));
  };
}

/** Tells whether a text holds a value that a person has corrected in one of `chapters`. */
export const retractedIn = (chapters: readonly Chapter[]): ((text: string) => boolean) =>
  holderOf(chapters.flatMap(({ retracted = [] }) => retracted));

const promptLineOf = ({ subject, value }: Fact): string => oneLine(subject.trim() ? `${subject}: ${value}` : value);

/** A sentence goes without the subject, which is the model's word. Any other fact holds up to the end of its chapter. */
function factLine(fact: Fact, chapter: Chapter, { past, wording }: Source): Omit<SummaryLine, 'worth'> {
  const { offset: message, value: sentence } = fact;
  const said = past.transcript[message ?? -1];
  const whole = quotableText(said);
  // A hook may have changed the sentence, or a person the range.
  if (!said || !whole.includes(sentence) || message === undefined) {
    const line = message === undefined ? promptLineOf(fact) : oneLine(sentence);
    return { message: chapter.to - 1, chapter, text: `${label(chapter)} ${wording.facts} ${line}` };
  }
  const parts = [whole.startsWith(sentence) ? '' : GAP, sentence, whole.endsWith(sentence) ? '' : GAP];
  const speaker = said.role === 'tool' ? 'result' : said.role;
  const text = `#${message + 1} ${speaker}: ${attributed(said, oneLine(parts.join(' ')))}`;
  return { message, chapter, sentence, text };
}

/** The facts, the topics and the newest state. */
function notesOf(source: Source, worthOf: (chapter: Chapter, text: string) => number): SummaryLine[] {
  const { chapters, end, settings, wording } = source;
  const isRetracted = retractedIn(chapters);
  const [forFacts, forTopics] = [
    [wording.facts, '; '],
    [wording.topics, ', '],
  ] as const;
  const facts = mergeFacts(
    chapters.map((chapter) =>
      factsFrom(0, chapter).flatMap((fact) => (fact.byHand || !isRetracted(fact.value) ? { ...fact, chapter } : [])),
    ),
    settings.maxFacts,
  ).map(({ chapter, ...fact }) =>
    fact.byHand
      ? { text: promptLineOf(fact), list: forFacts, worth: BY_HAND }
      : { ...factLine(fact, chapter, source), worth: singledOut(fact, source) ?? worthOf(chapter, fact.value) },
  );
  const topics = mergeTopics(
    chapters.map((chapter) => chapter.topics.filter((topic) => !isRetracted(topic))),
    settings.maxTopics,
  ).map((topic) => {
    const chapter = chapters.findLast((one) => one.topics.includes(topic)) as Chapter;
    return { text: oneLine(topic), list: forTopics, worth: TOPIC_SHARE * worthOf(chapter, topic) };
  });
  const states = chapters
    .filter(
      ({ to, state, origin }) => to === end && state.trim() !== '' && (origin === 'person' || !isRetracted(state)),
    )
    .map((last) => ({
      text: oneLine(last.state),
      list: [wording.state, ''] as const,
      worth: isByHand(last) ? BY_HAND : worthOf(last, last.state),
    }));
  // Two subjects may have led to one sentence.
  return [...new Map(facts.map((line) => [line.text, line])).values(), ...topics, ...states];
}

export function summaryLines(source: Source): SummaryLine[] {
  const { chapters, end, past, room, counter } = source;
  const worths = new Map(chapters.map((chapter) => [chapter, worthWithin(chapter, source)]));
  const worthOf = (chapter: Chapter, text: string): number => worths.get(chapter)?.(text) ?? 0;
  const notes = notesOf(source, worthOf);
  const stories = chapters
    .filter(({ story }) => story.trim() !== '')
    .map((chapter) => {
      // Only the newest state has a line of its own, so a person's on an older chapter ends that chapter's story.
      const story =
        isByHand(chapter) && chapter.to !== end ? `${chapter.story}\n${chapter.state}`.trim() : chapter.story;
      const text = `${headingOf(chapter)}\n${story}`;
      const worth = isByHand(chapter) ? BY_HAND : worthOf(chapter, story);
      const whole = sum(
        past.pieces.entries(),
        ([at, { message }]) => Number(includes([chapter], message)) * (source.worth[at] ?? 0),
      );
      return { text, chapter, worth, message: chapter.from, tellsRange: worth >= TELLING_SHARE * whole };
    });
  // A person's stories share what that person's notes leave, so that none is left out.
  const costByHand = (lines: readonly SummaryLine[]): number =>
    sum(lines.filter(isPersons), ({ text }) => 4 + counter.text(text));
  const share = Math.max(room / 2, room - costByHand(notes)) / costByHand(stories);
  const fitted = (line: SummaryLine): SummaryLine => {
    const tokens = isPersons(line) ? share * costByHand([line]) : STORY_SHARE * room;
    return { ...line, text: shorten(line.text, Math.floor(tokens) - 4, counter) };
  };
  const told = stories.map(fitted);
  const forAsked = Math.min(STORY_SHARE * room, room - costByHand([...told, ...notes]));
  return withAskedFirst([...told, ...notes], forAsked, counter);
}

/** What a person asked for comes first, from the last written back, as far as `tokens` go: a story, or else its facts. */
function withAskedFirst(lines: readonly SummaryLine[], tokens: number, counter: Counter): SummaryLine[] {
  const tells = ({ chapter, tellsRange }: SummaryLine): boolean => tellsRange !== undefined || chapter?.story === '';
  const asked = lines.filter((line) => line.chapter?.asked && tells(line) && !isPersons(line));
  const first = new Set<SummaryLine>();
  let left = tokens;
  for (const line of asked.sort((a, b) => (b.chapter?.writtenAt ?? 0) - (a.chapter?.writtenAt ?? 0))) {
    left -= 1 + counter.text(line.text);
    if (left >= 0) first.add(line);
  }
  return lines.map((line) => (first.has(line) ? { ...line, worth: ASKED } : line));
}

/** The items among `lines`, each list on a line of its own. */
export function listsOf(lines: readonly SummaryLine[]): string[] {
  return [...new Set(lines.map(({ list }) => list))].flatMap((list) => {
    const items = lines.filter((line) => line.list === list).map(({ text }) => text);
    return list ? `${list[0]} ${items.join(list[1])}` : [];
  });
}
