import { fence, type Wording } from '../config/wording.js';
import type { Scores } from '../search/bm25.js';
import type { Similarity } from '../search/fusion.js';
import type { Counter } from '../tokens/counter.js';
import { type Excerpt, inOrder, quote } from './excerpts.js';
import { isUnanswered, signalsOf, tokensFor } from './gate.js';
import { searchFor } from './hits.js';
import { before, type ConversationIndex } from './indexes.js';
import type { Query } from './query.js';
import { select } from './select.js';

export interface PushInput {
  readonly index: ConversationIndex;
  /** For the latest user message. */
  readonly query: Query;
  /** Whether a message is folded, stubbed or cut. */
  readonly isHidden: (index: number) => boolean;
  /** The most that the text may cost, fence included. */
  readonly tokens: number;
  /** The part of that which a message other than a question about the past draws on. All of it, unless given. */
  readonly allowance?: number;
  readonly counter: Counter;
  readonly wording: Wording;
  readonly similarity?: Similarity;
}

/** The last two answers tell how long answers are here, since one of them may be a mere "OK". */
const LAST_MESSAGES = 3;

/** So many of the best messages stand last. A small model heeds most what is nearest to the question. */
const NEAREST = 4;

/** The lesser excerpts and then the best, each in the order in which they were said. */
function arranged(chosen: readonly Excerpt[], { passages }: ConversationIndex, worth: Scores): Excerpt[] {
  const ofMessages = new Map(chosen.map(({ message }) => [message, 0]));
  passages.forEach(({ message }, at) => {
    const known = ofMessages.get(message);
    if (known !== undefined) ofMessages.set(message, Math.max(known, worth[at] ?? 0));
  });
  const nearest = new Map([...ofMessages].sort(([, a], [, b]) => b - a).slice(0, NEAREST));
  return inOrder(chosen).sort((a, b) => Number(nearest.has(a.message)) - Number(nearest.has(b.message)));
}

/** The hidden passages that bear on the latest user message, fenced; '' if none is likely to help. */
export function pushRecall(input: PushInput): string {
  const { index, query, isHidden, tokens, counter, wording, similarity } = input;
  const { transcript } = index;
  const fenced = (body: string): string => fence(wording.recalledOpen, body, wording.recalledClose);
  const room = tokens - counter.recurring(fenced(''));
  if (room <= 0 || query.isSmallTalk) return '';
  // Later rounds of the turn must not change what it was given.
  const search = searchFor(query, before(index, query.start), isHidden, similarity);
  const answers = transcript
    .slice(Math.max(0, query.start - LAST_MESSAGES), query.start)
    .filter(({ role }) => role === 'assistant');
  const lastAnswer = Math.max(0, ...answers.map((answer) => counter.message(answer)));
  const allowance = Math.min(room, input.allowance ?? room);
  const signals = signalsOf(search);
  const wanted = tokensFor(query, signals, { allowance, most: room, lastAnswer });
  if (wanted === 0) return '';

  const sizes = { wanted, most: room, least: isUnanswered(query, signals) ? Math.min(wanted, allowance) : 0 };

  const worth = search.worth();
  // Texts can cost more together than apart, so the whole is counted again.
  for (const chosen = select(search, worth, sizes, counter); chosen.length > 0; chosen.pop()) {
    const quotes = arranged(chosen, search.index, worth).map((excerpt) => quote(transcript, excerpt));
    const text = fenced(quotes.join('\n'));
    if (counter.recurring(text) <= tokens) return text;
  }
  return '';
}
