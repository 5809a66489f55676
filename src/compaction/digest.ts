/** Chooses what stands for the messages that a prompt leaves out: the chapters that are ready, and the best pieces. */

import type { Profile } from '../config/profile.js';
import { contains, includes, type Range, subtract } from '../messages/range.js';
import type { Scores } from '../search/bm25.js';
import { essentialTokens, type Lasting } from '../selection/lasting.js';
import { type Name, nameItems, namesIn, namesOf } from '../selection/names.js';
import { type Items, pack, written } from '../selection/pack.js';
import { quotableText } from '../selection/pieces.js';
import { itemsOf, withTexts } from '../selection/render.js';
import { sum } from '../support/numbers.js';
import { type Chapter, isByHand } from './chapter.js';
import { type Chosen, type Digest, fenced, type Places, writeDigest } from './digest-text.js';
import { stubOf } from './shorten.js';
import { retractedIn, summaryLines } from './summary-lines.js';

export interface DigestInput extends Places, Lasting {
  /** The messages that are in view, though some lie inside a fold. */
  readonly kept: readonly Range[];
  /** Those in use: sorted, not overlapping, each wholly inside a fold. */
  readonly chapters: readonly Chapter[];
  /** The allowance for all texts together, fences included. */
  readonly tokens: number;
  readonly settings: Profile['summary'];
  /** Some of the room goes to the names in what is left out. */
  readonly listsNames: boolean;
  /** The allowance is all the room that the fold was to leave, so quotes may fill it. */
  readonly fillsRoom: boolean;
}

/** The most of the allowance that fences may take when there are many folds. */
const FENCES_SHARE = 0.4;
/** A fold is made to free room, so its quotes take at most a share of what they stand for, if that is not tiny. */
const QUOTED = { share: 1 / 3, besideStory: 1 / 12, leastTokens: 128 } as const;
/** A chapter of messages that all come again later is still told, if there is room. */
const LEAST_WORTH = 1e-9;
const CHARACTERS_A_TOKEN = 4;
/** Names get the least share of the room, or so many tokens where they are ids, but at most a share of what is spare. */
const NAMES = { tokens: 200, least: 0.05, most: 0.6 } as const;

/** The folds whose fences can be paid for, which are the first and the newest, and the room that this leaves. */
function fencesWithin(tokens: number, { folds, counter, wording }: DigestInput): { shown: Range[]; room: number } {
  let room = tokens;
  const isPaid = (fold: Range, place: number): boolean => {
    const left = room - counter.text(fenced(fold, '', wording));
    if (left < (place === 0 ? 0 : (1 - FENCES_SHARE) * tokens)) return false;
    room = left;
    return true;
  };
  const shown = [...folds.slice(0, 1), ...folds.slice(1).reverse()].filter(isPaid);
  return { shown: shown.sort((a, b) => a.from - b.from), room };
}

/** The best pieces, as far as `QUOTED` allows. */
function bestOf(
  worth: Scores,
  told: readonly Range[],
  { past, stubs, tokens, counter, fillsRoom }: DigestInput,
): Items {
  const all = itemsOf(past, worth, counter);
  const shareOf = (message = -1): number =>
    fillsRoom || stubs.has(message) ? 1 : includes(told, message) ? QUOTED.besideStory : QUOTED.share;
  const most = Math.max(
    QUOTED.leastTokens,
    sum(worth.keys(), (at) => (worth[at] ? shareOf(past.pieces[at]?.message) * all.size(at) : 0)),
  );
  if (most >= tokens) return all;
  const chosen = new Set(pack(all, { tokens: most }).chosen);
  return { ...all, worth: worth.map((chance, at) => (chosen.has(at) ? chance : 0)) };
}

/** An excerpt takes a stub's place, and so costs only what it has beyond that. */
function tokensOf(input: DigestInput, digest: Digest): number {
  const stubs = digest.excerpts.map(({ index }) => stubOf(input.past.transcript, index, input).text);
  const count = (texts: readonly string[]): number => sum(texts, (text) => input.counter.recurring(text));
  return count(textsOf(input, digest)) - count(stubs);
}

function textsOf({ past }: DigestInput, { folds, excerpts }: Digest): string[] {
  return [
    ...folds.map(({ text }) => text),
    ...excerpts.map(({ index, text }) => text ?? past.transcript[index]?.text ?? ''),
  ];
}

/** Names in code can be read again. Where there are no files they are ids, which come before even what is promised. */
function roomForNames(input: DigestInput, room: number, isOffered: (message: number) => boolean): number {
  const hasFiles = input.past.pieces.some(({ file }) => file !== '');
  const spare = Math.max(0, room - (hasFiles ? essentialTokens(input, isOffered) : 0));
  return Math.min(NAMES.most * spare, Math.max(hasFiles ? 0 : NAMES.tokens, NAMES.least * room));
}

/** The names that neither `digest` nor the messages in view hold, best first, as far as the room goes. */
function missingNames(input: DigestInput, worth: Scores, digest: Digest): Name[] {
  const { past, kept, stubs, counter } = input;
  const texts = textsOf(input, digest);
  const inView = past.transcript.filter((_, index) => includes(kept, index) && !stubs.has(index)).map(quotableText);
  const seen = new Set([...texts, ...inView].flatMap(namesIn));
  const isRetracted = retractedIn(input.chapters);
  const names = namesOf(past, worth).filter(({ text }) => !seen.has(text) && !isRetracted(text));
  const items = nameItems(names, counter);
  const tokens = input.tokens - tokensOf(input, digest);
  return pack(items, { tokens }).chosen.flatMap((at) => names[at] ?? []);
}

/** One text for each fold, and the excerpts of stubbed results, together within `tokens`. */
export function digestOf(input: DigestInput): Digest {
  const { past, folds, kept, stubs, counter, settings } = input;
  const characters = (input.chapters.length === 0 && settings.digestCharacters) || Number.POSITIVE_INFINITY;
  const { shown, room } = fencesWithin(Math.min(input.tokens, characters / CHARACTERS_A_TOKEN), input);
  const chapters = input.chapters.filter((chapter) => shown.some((fold) => contains(fold, chapter)));
  // What a person has corrected must not come back in its old form.
  const quotable = subtract(shown, [...kept, ...chapters.filter(isByHand)]);
  const isOffered = (message = -1): boolean => stubs.has(message) || includes(quotable, message);
  const worth = input.worth.map((chance, at) => (isOffered(past.pieces[at]?.message) ? chance : 0));
  const lines = summaryLines({ ...input, chapters, room, end: folds.at(-1)?.to ?? 0 });
  const told = lines.flatMap(({ chapter, tellsRange }) => (chapter && tellsRange ? chapter : []));
  const fitsIn = (tokens: number, chosen: Chosen): boolean => {
    const digest = writeDigest(input, chosen);
    const isShort = sum(digest.folds, ({ text }) => text.length) <= characters;
    return isShort && tokensOf(input, digest) <= tokens;
  };

  const offered = lines.map(({ text, worth }) => ({ text, worth: Math.max(worth, LEAST_WORTH) }));
  const forNames = input.listsNames ? roomForNames(input, room, isOffered) : 0;
  const chosen = written(
    pack(withTexts(bestOf(worth, told, input), offered, counter), { tokens: room - forNames }).chosen,
    (pieces): Chosen => ({
      shown,
      pieces,
      lines: lines.filter((_, at) => pieces.includes(worth.length + at)),
      names: [],
    }),
    (tried) => fitsIn(input.tokens - forNames, tried),
  );
  const digest = writeDigest(input, chosen);
  if (!input.listsNames) return digest;
  const missing = missingNames(input, worth, digest);
  const named = written(
    [...missing.keys()],
    ({ length }): Chosen => ({ ...chosen, names: missing.slice(0, length) }),
    (tried) => fitsIn(input.tokens, tried),
  );
  return writeDigest(input, named);
}
