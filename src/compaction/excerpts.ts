/** What is shown of the middle of a latest message that is larger than the window. */

import { fence, fill } from '../config/wording.js';
import type { Range } from '../messages/range.js';
import { best, bm25, type Phrase, phraseOf, weighTerms } from '../search/bm25.js';
import { passagesOf } from '../search/passages.js';
import { type Term, termsOf } from '../search/terms.js';
import { WordIndex } from '../search/word-index.js';
import { sum } from '../support/numbers.js';
import { sentencesOf } from './digest/text.js';
import type { Writer } from './shorten.js';

export interface ExcerptInput extends Writer {
  readonly text: string;
  readonly number: string;
  /** What is sent of the message itself. */
  readonly shown: string;
  readonly tokens: number;
}

/** People ask before or after what they paste. */
const ASKED_CHARACTERS = 1500;
const LINE_CHARACTERS = 400;
/** A passage that matches less than this share of the best is filler. */
const LEAST_MATCH = 0.35;
/** About the least that a passage costs. */
const PASSAGE_TOKENS = 40;

/** Questions near either end, then the last and the first line. */
function questionIn(text: string): Phrase[] {
  const linesOf = (part: string): string[] => part.split('\n').filter((line) => line.trim() !== '');
  const [start, end] = [linesOf(text.slice(0, ASKED_CHARACTERS)), linesOf(text.slice(-ASKED_CHARACTERS))];
  const [opening, closing] = [start.flatMap(sentencesOf), end.flatMap(sentencesOf)];
  const questions = [...closing.reverse(), ...opening].filter((sentence) => /[?？؟]$/.test(sentence));
  const outer = [end.at(-1)?.slice(-LINE_CHARACTERS), start[0]?.slice(0, LINE_CHARACTERS)];
  const weight = questions.length > 0 ? 0.4 : 1;
  return [...questions.map((question) => phraseOf(question)), ...outer.map((line = '') => phraseOf(line, weight))];
}

/** Without numbers and ids, which make every line of a log unlike the others. */
const wordTerms = (passage: string): Term[] => termsOf(passage.replace(/[\w.:-]{0,40}\d[\w.:-]*/g, ' '));

/** The passages that match the question, then those with the most words that no other has, as an error has in a log. */
async function rankPassages(text: string, passages: readonly Range[], most: number): Promise<number[]> {
  const holders = new Map<Term, number>();
  const words: Term[][] = [];
  function* documents(): Generator<Term[]> {
    for (const { from, to } of passages) {
      const own = [...new Set(wordTerms(text.slice(from, to)))];
      for (const term of own) holders.set(term, (holders.get(term) ?? 0) + 1);
      words.push(own);
      yield termsOf(text.slice(from, to));
    }
  }
  const index = await new WordIndex().with(documents());
  const scores = bm25(index, weighTerms(index, questionIn(text)));
  const unusual = Float32Array.from(words, (terms) => sum(terms, (term) => 1 / (holders.get(term) ?? 1)));
  const [matching, rare] = [best(scores, most), best(unusual, most)];
  const plain = matching.filter((at) => (scores[at] ?? 0) >= LEAST_MATCH * (scores[matching[0] ?? 0] ?? 0));
  // Two that match for each that stands out, so that a question in common words does not take all the room.
  const mixed = rare.flatMap((at, rank) => [...plain.slice(2 * rank, 2 * rank + 2), at]);
  return [...new Set([...mixed, ...plain])];
}

/** In the order of the message, each run of passages under the number of its first line. */
function quoted(text: string, chosen: readonly Range[]): string {
  let [quotes, line, at] = ['', 1, 0];
  for (const { from, to } of chosen.toSorted((a, b) => a.from - b.from)) {
    for (let next = text.indexOf('\n', at); next >= 0 && next < from; next = text.indexOf('\n', next + 1)) line++;
    const passage = text.slice(from, to);
    quotes = quotes !== '' && from === at ? quotes + passage : `${quotes.trimEnd()}\n[line ${line}] ${passage}`;
    [line, at] = [line + passage.split('\n').length - 1, to];
  }
  return quotes.trim();
}

/** Tells the model that the message is cut, with the passages that bear on it. '' if not even that fits. */
export async function excerptsOf({ text, number, shown, tokens, counter, wording }: ExcerptInput): Promise<string> {
  const fenced = (chosen: readonly Range[]): string =>
    fence(fill(wording.excerptsOpen, { number }), quoted(text, chosen), wording.excerptsClose);
  let left = tokens - counter.text(fenced([]));
  if (left < 0) return '';
  const passages = [...passagesOf(text)];
  const chosen: Range[] = [];
  for (const at of await rankPassages(text, passages, Math.ceil(tokens / PASSAGE_TOKENS))) {
    const range = passages[at] as Range;
    const passage = text.slice(range.from, range.to);
    const cost = counter.text(`\n[line ${text.length}] ${passage}`);
    if (cost > left || shown.includes(passage)) continue;
    chosen.push(range);
    left -= cost;
  }
  // Texts can cost more together than apart.
  while (counter.text(fenced(chosen)) > tokens) chosen.pop();
  return fenced(chosen);
}
