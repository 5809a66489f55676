/** Pieces as the model reads them: word for word, under the number and the speaker of their message. */

import { callAnswered } from '../messages/message.js';
import { type Range, single } from '../messages/range.js';
import { attributed } from '../messages/speaker.js';
import type { Scores } from '../search/bm25.js';
import { clip } from '../support/text.js';
import type { Counter } from '../tokens/counter.js';
import { dayOf } from './days.js';
import { unnumbered, withLineRanges } from './line-numbers.js';
import type { Items } from './pack.js';
import type { IndexedPiece, Past } from './past.js';
import { type Piece, quotableText, textOf, titleOf } from './pieces.js';

/** What is shown of one message. */
export interface Quote {
  readonly message: number;
  readonly text: string;
}

export const GAP = '[…]';
const SOURCE_CHARACTERS = 100;
/** The long arguments that a call's title leaves out. In a heading they would hide the short ones. */
const SET_APART = /, ?"\w+": ?…/g;
/** A line of quoted text must not pass for the heading of another quote. */
const LIKE_HEADING = /^(?=[ \t]*#\d+ (?:user|assistant|result)\b)/gim;

export function headingOf({ transcript }: Pick<Past, 'transcript'>, index: number, day = ''): string {
  const role = transcript[index]?.role;
  const call = role === 'tool' && callAnswered(transcript, index);
  const source = call
    ? `result of ${clip(titleOf(call).replace(SET_APART, ''), SOURCE_CHARACTERS)}`
    : role === 'tool'
      ? 'result'
      : role;
  return `#${index + 1} ${source}${day && `, ${day}`}:`;
}

/** What a user pastes is not their own words, and the line with which their message opens says whose it is. */
function leadOf({ transcript }: Past, { message, from }: Piece): string {
  if (from === 0) return '';
  const opening = quotableText(transcript[message]).slice(0, Math.min(from, 4 * SOURCE_CHARACTERS));
  return `${transcript[message]?.role === 'user' ? clip(opening, SOURCE_CHARACTERS) : ''} ${GAP}\n`.trimStart();
}

/** `pieces` are of one message, in order. Whoever reads on from an earlier page has had its opening. */
function bodyOf(past: Past, pieces: readonly Piece[], isReadOn: boolean): string {
  const message = past.transcript[pieces[0]?.message ?? -1];
  let [body, end] = ['', 0];
  for (const piece of pieces) {
    if (end === 0) body = isReadOn && piece.from > 0 ? `${GAP}\n` : leadOf(past, piece);
    else if (piece.from > end) body = `${body.trimEnd()}\n${GAP}\n`;
    body += textOf(past.transcript, piece);
    end = piece.to;
  }
  const closed = end < quotableText(message).length ? `${body.trimEnd()}\n${GAP}` : body.trimEnd();
  return attributed(message, closed).replace(LIKE_HEADING, '\\');
}

/** One quote for each message, in the order in which `pieces` first name them. A day is named where it changes. */
export function quotesOf(past: Past, pieces: readonly Piece[], { isReadOn = false } = {}): Quote[] {
  const byMessage = new Map<number, Piece[]>();
  for (const piece of pieces) if (!byMessage.get(piece.message)?.push(piece)) byMessage.set(piece.message, [piece]);
  let lastDay = '';
  return [...byMessage].map(([message, own]) => {
    const day = dayOf(past.arrivals?.[message]) || (lastDay && 'day unknown');
    const heading = headingOf(past, message, day === lastDay ? '' : day);
    lastDay = day;
    const inOrder = own.sort((a, b) => a.from - b.from);
    return { message, text: `${heading}\n${bodyOf(past, inOrder, isReadOn)}` };
  });
}

const isListing = ({ file, kind }: Piece): boolean => file !== '' && kind === 'text';

/** A piece's text as `quotesInOrder` has it. */
export function quotedText({ transcript }: Past, piece: Piece): string {
  const text = textOf(transcript, piece);
  return isListing(piece) ? unnumbered(text) : text;
}

/** The chosen pieces in the order in which they were said, so that the last word on a subject stands last. */
export function quotesInOrder(past: Past, chosen: readonly number[]): Quote[] {
  const pieces = chosen.toSorted((a, b) => a - b).flatMap((at) => past.pieces[at] ?? []);
  const files = new Set(pieces.filter(isListing).map(({ message }) => message));
  return quotesOf(past, pieces).map(({ message, text }) => ({
    message,
    text: files.has(message) ? withLineRanges(text) : text,
  }));
}

export const joined = (quotes: readonly Pick<Quote, 'text'>[]): string => quotes.map(({ text }) => text).join('\n');

/** About its tokens. */
export const sizeOf = ({ bytes }: IndexedPiece): number => 4 + bytes / 4;

/** A past's pieces for the packer, at the cost of their quotes. */
export function itemsOf(past: Past, worth: Scores, counter: Pick<Counter, 'recurring'>): Items {
  const pieceAt = (at: number): IndexedPiece => past.pieces[at] as IndexedPiece;
  const known = new Map<number, Range>();
  function source(at: number): Range {
    const { message } = pieceAt(at);
    let { from, to } = known.get(message) ?? { from: at, to: at + 1 };
    while (past.pieces[from - 1]?.message === message) from--;
    while (past.pieces[to]?.message === message) to++;
    known.set(message, { from, to });
    return { from, to };
  }
  return {
    worth,
    source,
    size: (at) => sizeOf(pieceAt(at)),
    cost: (at) => 1 + counter.recurring(quotedText(past, pieceAt(at))),
    sourceCost: (at) => counter.recurring(`${headingOf(past, pieceAt(at).message)}\n${leadOf(past, pieceAt(at))}`),
  };
}

/** The pieces, and numbered after them some texts that are taken whole or not at all, such as a chapter's story. */
export function withTexts(
  pieces: Items,
  texts: readonly { readonly text: string; readonly worth: number }[],
  counter: Pick<Counter, 'recurring'>,
): Items {
  if (texts.length === 0) return pieces;
  const count = pieces.worth.length;
  const costs = texts.map(({ text }) => 1 + counter.recurring(text));
  return {
    worth: [...Array.from(pieces.worth), ...texts.map(({ worth }) => worth)],
    size: (item) => costs[item - count] ?? pieces.size(item),
    cost: (item) => costs[item - count] ?? pieces.cost(item),
    source: (item) => (item < count ? pieces.source(item) : single(item)),
    sourceCost: (item) => (item < count ? pieces.sourceCost(item) : 0),
  };
}
