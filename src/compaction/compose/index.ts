import type { Profile } from '../../config/profile.js';
import { fence, fill, type Wording } from '../../config/wording.js';
import type { Message } from '../../messages/message.js';
import { contains, includes, label, type Range, subtract } from '../../messages/range.js';
import { sum } from '../../support/numbers.js';
import type { Counter } from '../../tokens/counter.js';
import type { Chapter } from '../chapter.js';
import { type Digest, digestOf } from '../digest/index.js';
import { type Contents, chooseContents } from './contents.js';
import { Room } from './room.js';

export interface ComposeInput {
  readonly transcript: readonly Message[];
  /** Sorted and apart. */
  readonly folds: readonly Range[];
  /** Those in use: sorted, not overlapping, each wholly inside a fold. */
  readonly chapters: readonly Chapter[];
  /** Folded messages that are in view all the same. */
  readonly pins?: readonly number[];
  /** The allowance for all texts together, fences included. */
  readonly tokens: number;
  readonly counter: Counter;
  readonly wording: Wording;
  readonly settings: Profile['summary'];
}

export interface Cover extends Range {
  /** A chapter's id, or null for the digest. */
  readonly chapter: string | null;
}

/** The text that stands in a fold's place. Its `covers` tile the fold. */
export interface Composed extends Range {
  readonly text: string;
  readonly covers: Cover[];
}

/** The most of the allowance that fences may take when there are many folds. */
const FENCES_SHARE = 0.4;
/** The part of the allowance that each try spends. */
const TRIES = [1, 0.97, 0.9, 0.75, 0.5, 0.25];

function fenced(fold: Range, body: string, wording: Wording): string {
  return fence(fill(wording.summaryOpen, { range: label(fold) }), body, wording.summaryClose);
}

/** The folds whose fences could be paid for: the first, then from the newest back. */
function takeFences(room: Room, folds: readonly Range[], wording: Wording): Range[] {
  const [first, ...others] = folds;
  const floor = room.left * (1 - FENCES_SHARE);
  if (!first || !room.take(fenced(first, '', wording))) return [];
  const newest = others.reverse().filter((fold) => room.take(fenced(fold, '', wording), floor));
  return [first, ...newest.reverse()];
}

function coversOf(fold: Range, chapters: readonly Chapter[]): Cover[] {
  const told = chapters.filter((chapter) => contains(fold, chapter));
  return [
    ...told.map(({ from, to, id }) => ({ from, to, chapter: id })),
    ...subtract([fold], told).map((range) => ({ ...range, chapter: null })),
  ].sort((a, b) => a.from - b.from);
}

function bodyOf(fold: Range, folds: readonly Range[], { opening, stories, lines, closing }: Contents): string {
  const history = [...stories.map(({ chapter, text }) => ({ text, at: chapter.from })), ...lines]
    .filter(({ at }) => includes([fold], at))
    .sort((a, b) => a.at - b.at)
    .map(({ text }) => text);
  const parts = [...(fold === folds[0] ? opening : []), ...history, ...(fold === folds.at(-1) ? closing : [])];
  return parts.filter(Boolean).join('\n');
}

function composeIn(room: Room, digest: Digest, input: ComposeInput): Composed[] {
  const { chapters, wording, settings } = input;
  const folds = takeFences(room, input.folds, wording);
  const contents = chooseContents(room, { digest, folds, chapters, wording, settings });
  const told = contents.stories.map(({ chapter }) => chapter);
  return input.folds.map((fold) => ({
    from: fold.from,
    to: fold.to,
    text: folds.includes(fold) ? fenced(fold, bodyOf(fold, folds, contents), wording) : '',
    covers: coversOf(fold, told),
  }));
}

/** One text for each fold, from the chapters that are ready and a digest of the rest, together within `tokens`. */
export function composeSummaries(input: ComposeInput): Composed[] {
  const { transcript, folds, chapters, tokens, counter, settings } = input;
  const characters = (chapters.length === 0 ? settings.digestCharacters : null) ?? Number.POSITIVE_INFINITY;
  const whole = digestOf(transcript, folds);
  const digest = { ...whole, opening: whole.opening.filter(({ at }) => !input.pins?.includes(at)) };
  // Parts are priced one by one, and can cost a little more once joined. Then they are chosen again in less room.
  for (const part of tokens >= 1 ? TRIES : []) {
    const room = new Room({ tokens: tokens * part, characters: characters * part }, counter);
    const composed = composeIn(room, digest, input);
    const texts = composed.map(({ text }) => text);
    if (sum(texts, (text) => counter.text(text)) <= tokens && sum(texts, ({ length }) => length) <= characters)
      return composed;
  }
  return folds.map(({ from, to }) => ({ from, to, text: '', covers: [{ from, to, chapter: null }] }));
}
