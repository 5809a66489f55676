import { fence, type Wording } from '../config/wording.js';
import type { Message } from '../messages/message.js';
import type { Similarity } from '../search/fusion.js';
import type { Counter } from '../tokens/counter.js';
import { type Excerpt, inOrder, quote, textOf } from './excerpts.js';
import { shareFor, signalsOf } from './gate.js';
import { hitsOf } from './hits.js';
import { before, type ConversationIndex } from './indexes.js';
import { queryAt } from './query.js';
import { rankHidden } from './rank.js';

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

/** About the least that a quote costs. */
const QUOTE_TOKENS = 20;
/** After this many passages that did not fit, the allowance counts as spent. */
const MOST_MISFITS = 3;

/** The best hits that fit in `wanted` tokens. The very best may take up to `most`. */
function choose(hits: readonly Excerpt[], wanted: number, most: number, { transcript, counter }: PushInput): Excerpt[] {
  // By text, since an agent reads the same file again and again.
  const chosen = new Map<string, Excerpt>();
  let spent = 0;
  let misfits = 0;
  for (const hit of hits) {
    const text = textOf(transcript, hit);
    if (chosen.has(text)) continue;
    const cost = counter.recurring(`${quote(transcript, hit)}\n`);
    if (spent + cost <= (chosen.size === 0 ? most : wanted)) {
      chosen.set(text, hit);
      spent += cost;
    } else if (++misfits === MOST_MISFITS) break;
  }
  return [...chosen.values()];
}

/** The hidden passages that bear on the latest user message, fenced; '' if none is likely to help. */
export function pushRecall(input: PushInput): string {
  const { index, transcript, latest, isHidden, tokens, counter, wording, similarity } = input;
  const fenced = (body: string): string => fence(wording.recalledOpen, body, wording.recalledClose);
  const room = tokens - counter.recurring(fenced(''));
  if (room <= 0) return '';
  const query = queryAt(transcript, latest);
  if (query.isSmallTalk) return '';
  // Later rounds of the turn must not change what it was given.
  const ranking = rankHidden(query, before(index, latest), isHidden, similarity);
  const share = ranking ? shareFor(query, signalsOf(query, ranking)) : 0;
  if (!ranking || share === 0) return '';
  const hits = hitsOf(query, ranking, Math.ceil(tokens / QUOTE_TOKENS));

  // Texts can cost more together than apart, so the whole is counted again.
  for (const chosen = choose(hits, room * share, room, input); chosen.length > 0; chosen.pop()) {
    const quotes = inOrder(chosen).map((excerpt) => quote(transcript, excerpt));
    const text = fenced(quotes.join('\n'));
    if (counter.recurring(text) <= tokens) return text;
  }
  return '';
}
