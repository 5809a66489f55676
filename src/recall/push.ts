import { fence, type Wording } from '../config/wording.js';
import type { Counter } from '../tokens/counter.js';
import type { Message } from '../transcript/message.js';
import { type Excerpt, inOrder, quote, textOf } from './excerpts.js';
import { certainty, type Similarity } from './fusion.js';
import { before, type ConversationIndex } from './indexes.js';
import { type Need, needOf } from './need.js';
import { rank, speakersNamed } from './rank.js';
import { best, coverage, queryFor } from './search.js';
import { type Signs, shareFor } from './share.js';
import type { Term } from './terms.js';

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

/** A match in meaning that is beyond doubt counts as this much coverage. */
const MEANING_COVERAGE = 0.8;
/** A passage with less than this share of the best score is noise. */
const WEAKEST = 0.15;
/** About the least that a quote costs. */
const QUOTE_TOKENS = 20;
/** After this many passages that did not fit, the allowance counts as spent. */
const MOST_MISFITS = 3;

interface Findings extends Signs {
  /** Hidden passages, the best first. */
  readonly hits: readonly Excerpt[];
}

function find(need: Need, { index, latest, isHidden, tokens, similarity: all }: PushInput): Findings | undefined {
  // Later rounds of the turn must not change what it was given.
  const past = before(index, latest);
  const { words, passages } = past;
  const similarity = all?.subarray(0, passages.length);
  const hidden = (at: number): boolean => isHidden(passages[at]?.message ?? latest);
  const query = queryFor(words, need.phrases);
  const byWords = rank(past, query);
  const scores = similarity ? rank(past, query, similarity) : byWords;
  const found = best(scores, Math.ceil(tokens / QUOTE_TOKENS), hidden);
  const [first] = found;
  if (first === undefined) return undefined;

  const top = scores[first] ?? 0;
  const [inSight = -1] = best(scores, 1, (at) => !hidden(at));
  const isOnlyHidden = (term: Term): boolean => {
    const places = words.holders(term);
    return places.length > 0 && places.every(hidden);
  };
  return {
    hits: found.filter((at) => (scores[at] ?? 0) >= WEAKEST * top).flatMap((at) => passages[at] ?? []),
    covered: Math.max(
      coverage(words, query, byWords[first] ?? 0),
      similarity ? MEANING_COVERAGE * certainty(similarity, first) : 0,
    ),
    seen: (scores[inSight] ?? 0) / top,
    namesSpeaker: speakersNamed(passages, query).length > 0,
    namesHidden: need.identifiers.some(isOnlyHidden),
  };
}

/** The best hits that fit in `wanted` tokens. The very best may take up to `most`. */
function choose(hits: readonly Excerpt[], wanted: number, most: number, { transcript, counter }: PushInput): Excerpt[] {
  // By text, since an agent reads the same file again and again.
  const chosen = new Map<string, Excerpt>();
  let spent = 0;
  let misfits = 0;
  for (const hit of hits) {
    const text = textOf(transcript, hit);
    if (chosen.has(text)) continue;
    const cost = counter.text(`${quote(transcript, hit)}\n`);
    if (spent + cost <= (chosen.size === 0 ? most : wanted)) {
      chosen.set(text, hit);
      spent += cost;
    } else if (++misfits === MOST_MISFITS) break;
  }
  return [...chosen.values()];
}

/** The hidden passages that bear on the latest user message, fenced; '' if none is likely to help. */
export function pushRecall(input: PushInput): string {
  const { transcript, latest, tokens, counter, wording } = input;
  const fenced = (body: string): string => fence(wording.recalledOpen, body, wording.recalledClose);
  const room = tokens - counter.text(fenced(''));
  if (room <= 0) return '';
  const need = needOf(transcript, latest);
  const findings = find(need, input);
  const share = findings ? shareFor(need, findings) : 0;
  if (!findings || share === 0) return '';

  // Texts can cost more together than apart, so the whole has the last word.
  for (const chosen = choose(findings.hits, room * share, room, input); chosen.length > 0; chosen.pop()) {
    const quotes = inOrder(chosen).map((excerpt) => quote(transcript, excerpt));
    const text = fenced(quotes.join('\n'));
    if (counter.text(text) <= tokens) return text;
  }
  return '';
}
