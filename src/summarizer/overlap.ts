import { sum } from '../support/numbers.js';

/** Shorter words are mostly grammar, in every language. Longer ones are compared by this many letters, to ignore endings. */
const STEM_LETTERS = 5;
/** So many of the heaviest words stand for what a source is about. */
const MAIN_WORDS = 60;
/** Of the weight of the source's main words, the part that a summary's words must reach. */
const LEAST_COVERAGE = 0.09;
/** In a short source a few courtesies would reach that part, so it takes this weight, or a third of all there is. */
const LEAST_WEIGHT = 7;
/** Of a summary's words, the part that its source must hold. */
const LEAST_SHARED = 0.3;
/** Of a summary's short words, the part that a source in the same language holds. Fewer than so many tell nothing. */
const GRAMMAR = { leastShared: 0.3, leastWords: 5 } as const;
/** In running prose, at least this part of the words is short. Logs and lists have less, and no language to compare. */
const PROSE_SHORT_WORDS = 0.15;

const RUNS = /[\p{L}\p{M}\p{N}]{1,200}|\n/gu;
const ASCII = /^[\w\n]+$/;
/** Two of these characters say as much as a long word. */
const DENSE_WORD = /^[\p{sc=Han}\p{sc=Katakana}]./u;

const segmenter = new Intl.Segmenter('en', { granularity: 'word' });

/** In lower case, with line ends among them. The segmenter is slow, so it gets only what may be written without spaces. */
function wordsOf(text: string): string[] {
  const runs = text.toLowerCase().match(RUNS) ?? [];
  return runs.flatMap((run) => (ASCII.test(run) ? run : Array.from(segmenter.segment(run), ({ segment }) => segment)));
}

/** Undefined for a short word. */
function stemOf(word: string): string | undefined {
  // Decomposed, so that a Korean syllable counts as its letters.
  const letters = word.normalize('NFD');
  return letters.length >= STEM_LETTERS || DENSE_WORD.test(word) ? letters.slice(0, STEM_LETTERS) : undefined;
}

/**
 * Each stem, with the number of different words that stand before it or after it, whichever is less.
 * What a text is about occurs in many different phrases. A courtesy, however frequent, occurs in few.
 */
function weightsOf(words: readonly string[]): Map<string, number> {
  const neighbours = new Map<string, { before: Set<string>; after: Set<string> }>();
  for (const [at, word] of words.entries()) {
    const stem = stemOf(word);
    if (stem === undefined) continue;
    const { before, after } = neighbours.get(stem) ?? { before: new Set(), after: new Set() };
    neighbours.set(stem, { before: before.add(words[at - 1] ?? ''), after: after.add(words[at + 1] ?? '') });
  }
  return new Map([...neighbours].map(([stem, { before, after }]) => [stem, Math.min(before.size, after.size)]));
}

/** Whether `text` takes up what `source` is about, and is not mostly about something else. */
export function isAbout(text: string, source: string): boolean {
  const weights = weightsOf(wordsOf(source));
  const main = sum([...weights.values()].sort((a, b) => b - a).slice(0, MAIN_WORDS), Number);
  // A source of short words or figures alone gives nothing to judge by.
  if (main === 0) return true;
  const stems = new Set(wordsOf(text).flatMap((word) => stemOf(word) ?? []));
  const shared = [...stems].flatMap((stem) => weights.get(stem) ?? []);
  const needed = Math.max(LEAST_COVERAGE * main, Math.min(LEAST_WEIGHT, main / 3));
  return sum(shared, Number) >= needed && shared.length >= LEAST_SHARED * stems.size;
}

/** Judged by the short words, which are a language's grammar. Names and technical terms survive a translation. */
export function isInLanguageOf(text: string, source: string): boolean {
  const isShort = (word: string): boolean => /^\p{L}/u.test(word) && stemOf(word) === undefined;
  const all = wordsOf(source);
  const [theirs, ours] = [all.filter(isShort), wordsOf(text).filter(isShort)];
  if (ours.length < GRAMMAR.leastWords || theirs.length < PROSE_SHORT_WORDS * all.length) return true;
  const known = new Set(theirs);
  return ours.filter((word) => known.has(word)).length >= GRAMMAR.leastShared * ours.length;
}
