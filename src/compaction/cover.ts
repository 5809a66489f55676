import type { Profile } from '../config/profile.js';
import type { Message } from '../messages/message.js';
import { outerFirst, type Range } from '../messages/range.js';
import { type Chapter, isByHand } from './chapter.js';

const byHand = (chapter: Chapter): number => Number(isByHand(chapter));

/** The summaries to use, in order: an arc instead of its chapters, and of two that overlap the earlier. */
export function outermost(chapters: readonly Chapter[]): Chapter[] {
  const sorted = chapters.toSorted((a, b) => outerFirst(a, b) || byHand(b) - byHand(a) || b.writtenAt - a.writtenAt);
  const chosen: Chapter[] = [];
  for (const chapter of sorted) {
    if (chapter.from >= (chosen.at(-1)?.to ?? 0)) chosen.push(chapter);
  }
  return chosen;
}

/** Which of `ends` close the complete chapters in a range, when chapters go by a count of messages. */
export function chapterEnds(
  transcript: readonly Message[],
  range: Range,
  ends: readonly number[],
  { every, count }: Profile['chapters'],
): number[] {
  const allowed = new Set(ends);
  const found: number[] = [];
  let counted = 0;
  for (let index = range.from; every !== null && index < range.to; index++) {
    if (count === 'messages' || transcript[index]?.role === 'assistant') counted++;
    if (counted < every || !allowed.has(index + 1)) continue;
    found.push(index + 1);
    counted = 0;
  }
  return found;
}
