/**
 * A story can be false in its source's own words, which no comparison finds. But a model is also asked to copy some
 * sentences, and that can be checked. One that cannot copy is not believed when it retells, and nor is one that is known
 * to be small, since that may copy well and still confuse who did what.
 */

import type { Fact } from '../compaction/chapter.js';
import { SIZES } from '../selection/distraction.js';
import type { Slot } from '../support/cache.js';
import { clamp } from '../support/numbers.js';
import { ownerOf } from './brake.js';
import type { SummaryModel } from './model.js';

const LEAST_COPIED = 0.75;
/** Each answer that is miscopied adds one, and each other takes one away. A weak model copies well now and then. */
const DOUBTS: Slot<number> = {};
const [DISBELIEVED_AT, MOST_DOUBTS] = [2, 4];

const lettersOf = (text: string): string =>
  text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, '');

function areCopied(facts: readonly Fact[], source: string): boolean {
  const letters = lettersOf(source);
  return facts.filter(({ value }) => letters.includes(lettersOf(value))).length >= LEAST_COPIED * facts.length;
}

/** Whether the story that came with these facts may be used. They go into the model's record. */
export function earnsTrust(summaryModel: SummaryModel, facts: readonly Fact[], source: string): boolean {
  if ((summaryModel.parameters ?? SIZES.large) < SIZES.large) return false;
  const [{ cache }, owner] = [summaryModel.upstream, ownerOf(summaryModel)];
  const doubts = cache.get(DOUBTS, owner) ?? 0;
  const isCopied = areCopied(facts, source);
  if (facts.length > 0) cache.set(DOUBTS, owner, clamp(doubts + (isCopied ? -1 : 1), 0, MOST_DOUBTS));
  return isCopied && doubts < DISBELIEVED_AT;
}
