/** What a chapter's words are worth. It is the worth of the originals that they tell of, at a fold and at a turn alike. */

import type { Profile } from '../config/profile.js';
import { fill, type Wording } from '../config/wording.js';
import { contains, includes, label, overlaps } from '../messages/range.js';
import type { Scores } from '../search/bm25.js';
import { type Term, termsOf } from '../search/terms.js';
import type { Past } from '../selection/past.js';
import { readableText } from '../selection/pieces.js';
import type { Story } from '../selection/recall.js';
import { once } from '../support/derived.js';
import { shortHash } from '../support/hash.js';
import { sum } from '../support/numbers.js';
import { clip } from '../support/text.js';
import type { Chapter } from './chapter.js';
import type { Fold } from './checkpoint.js';
import { outermost } from './cover.js';

interface Originals {
  readonly past: Past;
  /** Of each of its pieces. */
  readonly worth: Scores;
  readonly settings: Profile['summary'];
}

const TITLE_CHARACTERS = 100;
/** So many of a range's pieces hold nearly all of its worth, and an arc may have thousands. */
const BEST_PIECES = 100;

export const headingOf = (chapter: Chapter): string =>
  `${label(chapter)} ${clip(chapter.title, TITLE_CHARACTERS)}`.trimEnd();

/** A text gets of each original's worth the share of that original's words which it holds. */
export function worthWithin(chapter: Chapter, { past, worth, settings }: Originals): (text: string) => number {
  const best = past.pieces
    .flatMap((piece, at) => (worth[at] && includes([chapter], piece.message) ? { piece, chance: worth[at] } : []))
    .sort((a, b) => b.chance - a.chance)
    .slice(0, BEST_PIECES);
  // An unchecked summary may be a translation, which shares no word. It is taken to keep all, spread over its length.
  const length = chapter.story.length + sum(chapter.facts, ({ value }) => value.length);
  if (!settings.verify) return (text) => (sum(best, ({ chance }) => chance) * text.length) / (length || 1);
  const byTerm = new Map<Term, number>();
  for (const { piece, chance } of best) {
    const terms = new Set(termsOf(readableText(past.transcript, piece)));
    for (const term of terms) byTerm.set(term, (byTerm.get(term) ?? 0) + chance / terms.size);
  }
  return (text) => sum(new Set(termsOf(text)), (term) => byTerm.get(term) ?? 0);
}

function storyOf(chapter: Chapter, originals: Originals, wording: Wording): Story {
  const text = `${fill(wording.story, { range: label(chapter) })}\n${chapter.story}`;
  const { from, to, story } = chapter;
  return {
    message: from,
    text,
    worth: worthWithin(chapter, originals)(story),
    told: { from, to, hash: shortHash(story) },
  };
}

/**
 * Gives the stories that some folds' texts lack, because they were written later or found no room. The start of the
 * prompt must stay still, so they are offered to a turn.
 */
export function untoldStories(
  chapters: readonly Chapter[],
  originals: Originals,
  wording: Wording,
): (folds: readonly Fold[]) => Story[] {
  // A turn tries several folds, and a story is weighed once for all of them.
  const offers = new Map(
    chapters.map((chapter) => [chapter, once(() => storyOf(chapter, originals, wording))] as const),
  );
  return (folds) => {
    const folded = chapters.filter((one) => one.story !== '' && folds.some((fold) => contains(fold, one)));
    const told = folded.filter((one) => folds.some(({ text }) => text.includes(`\n${headingOf(one)}\n`)));
    const untold = folded.filter((one) => !told.some((other) => overlaps(one, other)));
    return outermost(untold).flatMap((chapter) => offers.get(chapter)?.() ?? []);
  };
}
