/** Writes what was chosen: a text for each fold, and an excerpt for each stubbed result of which something stays. */

import { fence, fill, type Wording } from '../config/wording.js';
import { type Quoted, quotedOf } from '../messages/quoted.js';
import { contains, includes, label, type Range, subtract } from '../messages/range.js';
import type { Name } from '../selection/names.js';
import type { Past } from '../selection/past.js';
import { quotableText } from '../selection/pieces.js';
import { GAP, type Quote, quotesInOrder } from '../selection/render.js';
import type { Excerpt, Fold } from './checkpoint.js';
import { labelOf, stubOf, type Writer } from './shorten.js';
import { listsOf, type SummaryLine } from './summary-lines.js';

export interface Digest {
  readonly folds: Fold[];
  readonly excerpts: Excerpt[];
}

/** Where the text goes. */
export interface Places extends Writer {
  readonly past: Past;
  /** Sorted and apart. */
  readonly folds: readonly Range[];
  /** The user's messages that a fold's text follows, though it also quotes what came before them. */
  readonly hosts?: readonly number[];
  /** The results in view that are stubbed. */
  readonly stubs: ReadonlySet<number>;
}

export interface Chosen {
  /** The folds that get a text. */
  readonly shown: readonly Range[];
  readonly pieces: readonly number[];
  readonly lines: readonly SummaryLine[];
  readonly names: readonly Name[];
}

export const fenced = (fold: Range, body: string, wording: Wording): string =>
  fence(fill(wording.summaryOpen, { range: label(fold) }), body, wording.summaryClose);

function coversOf(fold: Range, lines: readonly SummaryLine[]): Fold['covers'] {
  const told = [...new Set(lines.flatMap(({ chapter }) => (chapter && contains(fold, chapter) ? chapter : [])))];
  return [
    ...told.map(({ from, to, id }) => ({ from, to, chapter: id })),
    ...subtract([fold], told).map((range) => ({ ...range, chapter: null })),
  ].sort((a, b) => a.from - b.from);
}

/** Stories, facts and quotes in the order of their messages. This text goes with every request, so prose loses its blank lines. */
function historyOf(fold: Range, lines: readonly SummaryLine[], quotes: readonly Quote[], past: Past): string[] {
  const isQuoted = ({ message, sentence }: SummaryLine): boolean =>
    sentence !== undefined && quotes.some((quote) => quote.message === message && quote.text.includes(sentence));
  const told = lines
    .filter((line) => !isQuoted(line))
    .flatMap(({ message, text }) => (message === undefined ? [] : { message, text }));
  const tight = ({ message, text }: Quote): string =>
    past.transcript[message]?.role === 'user' && !text.includes('```') ? text.replace(/\n\s*\n/g, '\n') : text;
  return [...told, ...quotes.map((quote) => ({ ...quote, text: tight(quote) }))]
    .filter(({ message }) => includes([fold], message))
    .sort((a, b) => a.message - b.message)
    .map(({ text }) => text);
}

/** Each group follows its message's number, by which the model can look it up. */
function listOf(names: readonly Name[], wording: Wording): string[] {
  const inOrder = names.toSorted((a, b) => a.message - b.message);
  const listed = inOrder.map(({ text, message }, at) =>
    message === inOrder[at - 1]?.message ? text : `#${message + 1} ${text}`,
  );
  return listed.length > 0 ? [fill(wording.alsoNamed, { names: listed.join(' ') })] : [];
}

/** A result stays in the tool's role, after its call, so it needs no heading that repeats the call. */
function excerptOf(places: Places, index: number, quote: string, names: readonly Name[]): Excerpt {
  const { past, wording } = places;
  const body = quote.slice(quote.indexOf('\n') + 1);
  const message = past.transcript[index];
  // A result in plain text came with more than its text, and that has not been paid for.
  if (body === message?.text.trim() && !message.original) return { index };
  const opening = body.includes(GAP) ? fill(wording.excerpt, labelOf(past.transcript, index)) : '';
  const shown = body === '' ? stubOf(past.transcript, index, places).text : [opening, body].filter(Boolean).join('\n');
  return { index, text: [shown, ...listOf(names, wording)].join('\n') };
}

/** The pieces, and the sentences that facts quote. */
function quotedBy({ pieces, lines }: Chosen, past: Past): Quoted[] {
  const sentences = lines.flatMap(({ message, sentence }) => {
    if (message === undefined || sentence === undefined) return [];
    const from = quotableText(past.transcript[message]).indexOf(sentence);
    return { message, from, to: from + sentence.length };
  });
  return [...quotedOf(pieces.flatMap((at) => past.pieces[at] ?? [])), ...sentences];
}

export function writeDigest(places: Places, chosen: Chosen): Digest {
  const { shown, pieces, lines, names } = chosen;
  const { past, folds, hosts = [], stubs, wording } = places;
  const quoted = quotesInOrder(past, pieces);
  const marks = hosts
    .filter((host) => quoted.some(({ message }) => message < host))
    .map((message) => ({ message, text: fill(wording.above, { number: `#${message + 1}` }) }));
  const quotes = [...quoted, ...marks];
  const isIn =
    (fold: Range) =>
    ({ message }: Quote | Quoted | Name) =>
      includes([fold], message) && !stubs.has(message);
  const excerpted = new Set([...quotes, ...names].map(({ message }) => message).filter((index) => stubs.has(index)));
  return {
    excerpts: [...excerpted].map((index) => {
      const isOwn = ({ message }: Quote | Name): boolean => message === index;
      return excerptOf(places, index, quotes.find(isOwn)?.text ?? '', names.filter(isOwn));
    }),
    folds: folds.map((fold) => {
      const body = [
        ...historyOf(fold, lines, quotes.filter(isIn(fold)), past),
        ...listOf(names.filter(isIn(fold)), wording),
        ...(fold === shown.at(-1) ? listsOf(lines) : []),
      ];
      const text = shown.includes(fold) ? fenced(fold, body.join('\n'), wording) : '';
      const held = text === '' ? [] : quotedBy(chosen, past).filter(isIn(fold));
      return { from: fold.from, to: fold.to, text, covers: coversOf(fold, lines), quoted: held };
    }),
  };
}
