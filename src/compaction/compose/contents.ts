import type { Profile } from '../../config/profile.js';
import type { Wording } from '../../config/wording.js';
import { contains, type Range, subtract } from '../../messages/range.js';
import type { Chapter } from '../chapter.js';
import { mergeFacts, mergeTopics } from '../chapter.js';
import type { Digest } from '../digest/index.js';
import { oneLine } from '../digest/text.js';
import type { Entry } from '../digest/work.js';
import { cited, takeEssentials } from './essentials.js';
import { leastForLines, shareForLines, takeLines } from './lines.js';
import { List, share } from './list.js';
import type { Room } from './room.js';
import { priceOfStories, type Story, takeStories } from './stories.js';

export interface Material {
  readonly digest: Digest;
  /** The folds that get a text. */
  readonly folds: readonly Range[];
  readonly chapters: readonly Chapter[];
  readonly wording: Wording;
  readonly settings: Profile['summary'];
}

/** What has been given room. */
export interface Contents {
  /** Shown once, before everything else. */
  readonly opening: readonly string[];
  readonly stories: readonly Story[];
  readonly lines: readonly Entry[];
  /** Shown once, after everything else. */
  readonly closing: readonly string[];
}

/** The most that a part takes of the room that is left when its turn comes. */
const SHARES = { chapters: 0.5, besideStories: 0.3, state: 0.5, filesRead: 0.35, identifiers: 0.4 } as const;

/** Texts that come oldest first, as entries that get room newest first. */
function newestFirst(texts: readonly string[]): Entry[] {
  return texts.map((text, at) => ({ text: oneLine(text), at })).reverse();
}

function knowledgeIn({ chapters, folds, settings }: Material): { facts: Entry[]; topics: Entry[]; state: string } {
  const facts = mergeFacts(
    chapters.map((chapter) => chapter.facts),
    settings.maxFacts,
  );
  const topics = mergeTopics(
    chapters.map((chapter) => chapter.topics),
    settings.maxTopics,
  );
  const last = chapters.at(-1);
  return {
    facts: newestFirst(facts.map(({ subject, value }) => (subject.trim() ? `${subject}: ${value}` : value))),
    topics: newestFirst(topics),
    state: last && last.to === folds.at(-1)?.to ? oneLine(last.state) : '',
  };
}

function takeState(room: Room, heading: string, state: string): string {
  const words = room.shorten(state, room.left * SHARES.state - room.price(heading));
  const worthIt = words !== '' && (words === state || words.length >= 40);
  return worthIt && room.take(`${heading} ${words}\n`) ? `${heading} ${words}` : '';
}

/** Spends the room on the parts of a summary, those that matter most first. */
export function chooseContents(room: Room, material: Material): Contents {
  const { digest, folds, wording } = material;
  const chapters = material.chapters.filter((chapter) => folds.some((fold) => contains(fold, chapter)));
  const unwritten = subtract(folds, chapters);
  // Any story may find no room, and the oldest ones of a fold go together.
  const releaseLeast = room.holdBack(leastForLines(room, unwritten.length + (chapters.length > 0 ? folds.length : 0)));
  const known = knowledgeIn(material);
  const storiesPrice = priceOfStories(room, chapters, room.left);
  const knownTexts = [known.state, ...[...known.facts, ...known.topics].map(({ text }) => `${text}; `)];
  const knownPrice = room.priceUpTo(knownTexts, room.left);
  const reserved = Math.min(room.left * SHARES.chapters, storiesPrice + knownPrice);

  const opening = takeEssentials(room, digest, wording, reserved);

  const errors = new List(wording.errors, '\n', digest.errors.map(cited));
  const todos = new List(wording.todos, '; ', digest.todos);
  const changed = new List(wording.filesChanged, ', ', digest.filesChanged);
  const commits = new List(wording.commits, '; ', digest.commits);
  const read = new List(wording.filesRead, ', ', digest.filesRead);
  share(room, room.left - reserved, [changed, errors, todos, commits]);
  share(room, Math.min(room.left - reserved, room.left * SHARES.filesRead), [read]);

  const releaseShare = room.holdBack(shareForLines(room, unwritten, folds));
  const spare = storiesPrice <= room.left ? 0 : Math.min(knownPrice, room.left * SHARES.besideStories);
  const stories = takeStories(room, chapters, spare);
  const state = takeState(room, wording.state, known.state);
  const facts = new List(wording.facts, '; ', known.facts);
  const topics = new List(wording.topics, ', ', known.topics);
  share(room, room.left, [facts]);
  releaseShare();
  share(room, room.left, [topics, changed, errors, todos, commits]);

  const lists = [facts, topics, changed, read, commits, errors, todos];
  const said = [...opening, ...stories.map(({ text }) => text), ...lists.map((list) => list.text()), state].join('\n');
  const unsaid = digest.identifiers.filter(({ name }) => !said.includes(name));
  const identifiers = new List(wording.identifiers, '; ', unsaid);
  share(room, room.left * SHARES.identifiers, [identifiers]);

  const told = stories.map(({ chapter }) => chapter);
  const goalAt = opening[0] === '' ? [] : digest.opening.map(({ at }) => at);
  releaseLeast();
  const lines = takeLines(room, subtract(folds, told), (ranges) => digest.lines(ranges, goalAt), wording);
  share(room, room.left, [identifiers, read]);
  return { opening, stories, lines, closing: [...[identifiers, ...lists].map((list) => list.text()), state] };
}
