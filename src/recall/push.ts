import { fence, type Wording } from '../config/wording.js';
import type { Counter } from '../tokens/counter.js';
import type { Message } from '../transcript/message.js';
import { type Excerpt, inOrder, quote } from './excerpts.js';
import type { Similarity } from './fusion.js';
import type { ConversationIndex } from './indexes.js';
import { rank } from './rank.js';
import { best, queryFrom } from './search.js';

export interface PushInput {
  readonly index: ConversationIndex;
  readonly transcript: readonly Message[];
  /** The index of the latest user message. */
  readonly latest: number;
  /** Whether a message is folded, stubbed or cut. */
  readonly isHidden: (index: number) => boolean;
  /** The most that the text may cost, fence included. */
  readonly tokens: number;
  readonly counter: Counter;
  readonly wording: Wording;
  readonly similarity?: Similarity;
}

/** The hidden passages that bear on the latest user message, fenced; '' if none is likely to help. */
export function pushRecall({
  index,
  transcript,
  latest,
  isHidden,
  tokens,
  counter,
  wording,
  similarity,
}: PushInput): string {
  const text = (transcript[latest]?.text ?? '').slice(-1000);
  if (!/[?？]\s*$/.test(text)) return '';
  const scores = rank(index, queryFrom([{ text, weight: 1 }]), similarity);
  const chosen: Excerpt[] = [];
  let left = tokens - counter.text(fence(wording.recalledOpen, '', wording.recalledClose));
  for (const at of best(scores, 60, (at) => isHidden(index.passages[at]?.message ?? latest))) {
    const passage = index.passages[at];
    if (!passage || passage.message >= latest) continue;
    const cost = counter.text(quote(transcript, passage)) + 1;
    if (cost > left) continue;
    left -= cost;
    chosen.push(passage);
  }
  if (chosen.length === 0) return '';
  const body = inOrder(chosen).map((excerpt) => quote(transcript, excerpt));
  return fence(wording.recalledOpen, body.join('\n'), wording.recalledClose);
}
