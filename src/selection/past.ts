/** Cuts a transcript into pieces and indexes them, reading only the messages that an earlier index lacks. */

import { callAnswered, type Message } from '../messages/message.js';
import { speakerOf } from '../messages/speaker.js';
import { type Term, termOf, termsOf } from '../search/terms.js';
import { WordIndex } from '../search/word-index.js';
import { derived } from '../support/derived.js';
import { HASH_LENGTH } from '../support/hash.js';
import { sum } from '../support/numbers.js';
import { sentencesOf } from '../support/text.js';
import { commitCue, failureCue, instructionCue } from './cues.js';
import { numberedShare, unnumbered } from './line-numbers.js';
import { type Piece, piecesOf, quotableText, readableText, writes } from './pieces.js';

/** A piece, with what can be told of it from the text up to its end. */
export interface IndexedPiece extends Piece {
  readonly bytes: number;
  /** The share of its lines that are a file's, with their numbers. */
  readonly numbered: number;
  /** Who speaks, where its message names them, as in a group chat or a story. */
  readonly speaker: Term | undefined;
  /** How many of its terms no earlier piece has. */
  readonly firstTerms: number;
  readonly lines: number;
  /** It is the user's, and has a question mark. */
  readonly asks: boolean;
  /** For each of its lines that the same speaker or file had before, the last piece that held it. */
  readonly repeats: readonly number[];
  /** From 0 to 1: a user's piece reads like an instruction, a tool's like a failure, or a call like a change. */
  readonly cue: number;
}

/** What is kept between requests. It holds no text. */
export interface PastIndex {
  /** The stamps of its messages. */
  readonly stamps: string;
  /** In the order of the transcript. They are the documents of `words`. */
  readonly pieces: readonly IndexedPiece[];
  readonly words: WordIndex;
}

/** One request's view of its conversation. Nothing that another request does can change it. */
export interface Past extends Omit<PastIndex, 'stamps'> {
  readonly transcript: readonly Message[];
  /** When each message arrived, where that is known. */
  readonly arrivals?: readonly (number | undefined)[] | undefined;
}

const NO_INDEX: PastIndex = { stamps: '', pieces: [], words: new WordIndex() };
const NO_REPEATS: readonly number[] = [];
const PIECE_BYTES = 130;
/** A shorter line, such as "Yes." or a closing brace, comes again by chance. */
const SHORTEST_LINE = 12;
const PERHAPS_PASTED = 0.4;
const SHORT_RESULT = 200;
const LENGTH_DIGITS = 6;
const STAMP_LENGTH = HASH_LENGTH + LENGTH_DIGITS;

/** A hash is blind to the space around a text, and a blank has the hash of the message that is left out. */
const stampOf = ({ hash, text, leftOut }: Message): string =>
  hash + text.length.toString(36).padStart(LENGTH_DIGITS, leftOut ? '-' : ' ');

const stampsOf = derived<Message, string>('', (earlier, all, from) => earlier + all.slice(from).map(stampOf).join(''));

/** How many messages at the start of two transcripts are the same. */
function sharedCount(old: string, stamps: string): number {
  let same = stamps.slice(0, old.length) === old ? old.length : 0;
  while (same < old.length && old[same] === stamps[same]) same++;
  return Math.floor(same / STAMP_LENGTH);
}

/** The pieces and their words as they stood before the message at `message` was written. */
export function before<T extends Omit<PastIndex, 'stamps'>>(past: T, message: number): T {
  const pieces = past.pieces.slice(0, past.pieces.findLastIndex((piece) => piece.message < message) + 1);
  return { ...past, pieces, words: past.words.upTo(pieces.length) };
}

/**
 * Whose lines a piece holds. A file's are the same whether they are read or written. A short result, such as "The
 * service is down.", means something else for each call.
 */
function sourceOf(transcript: readonly Message[], { message, file, kind }: Piece): string {
  const { role, name = '', text } = transcript[message] as Message;
  const call = text.length < SHORT_RESULT && callAnswered(transcript, message);
  return call ? role + call.arguments : (kind !== 'call' && file) || role + name;
}

/** A term for each line or sentence, which only the same source can repeat. A short one is part of its neighbour. */
function linesIn(source: string, text: string): Term[] {
  const lines = [''];
  for (const line of sentencesOf(unnumbered(text))) {
    if (line.length >= SHORTEST_LINE) lines.push(line);
    else if (/[\p{L}\p{N}]/u.test(line)) lines[lines.length - 1] += line;
  }
  return [...new Set(lines.slice(1).map((line, at) => termOf(source + (at === 0 ? lines[0] : '') + line)))];
}

/** People write before and after what they paste, so an order in a middle paragraph may be someone else's. */
function cueOf(message: Message, { from, to, kind }: Piece, text: string): number {
  if (kind === 'call') return writes(text) ? 1 : commitCue(text);
  if (message.role !== 'user') return message.role === 'tool' ? failureCue(text) : 0;
  const paragraphs = text.trim().split(/\n\s*\n/);
  const own = [from === 0 ? paragraphs[0] : '', to === quotableText(message).length ? paragraphs.at(-1) : ''];
  const cue = instructionCue(text);
  return cue && Math.max(PERHAPS_PASTED * cue, instructionCue(own.join('\n')));
}

/** It yields after each piece, so that a caller can let other work in. */
export function* indexing(transcript: readonly Message[], old = NO_INDEX): Generator<void, PastIndex> {
  const stamps = stampsOf(transcript);
  const kept = sharedCount(old.stamps, stamps);
  const earlier = before(old, kept);
  const pieces = [...earlier.pieces];
  const holders = new Map<Term, number>();
  /** The last piece before the coming one that held the term, or -1. */
  function takeOver(term: Term): number {
    const last = holders.get(term) ?? earlier.words.lastHolder(term);
    holders.set(term, pieces.length);
    return last;
  }
  function read(message: Message, piece: Piece, speaker: Term | undefined): Term[] {
    const text = readableText(transcript, piece);
    const [terms, lines] = [termsOf(text), linesIn(sourceOf(transcript, piece), text)];
    const [seen, repeats] = [terms.map(takeOver), lines.map(takeOver).filter((last) => last >= 0)];
    pieces.push({
      message: piece.message,
      from: piece.from,
      to: piece.to,
      kind: piece.kind,
      file: piece.file,
      numbered: piece.file ? numberedShare(text) : 0,
      bytes: Buffer.byteLength(text),
      speaker,
      firstTerms: sum(seen, (last) => Number(last < 0)),
      lines: lines.length,
      asks: message.role === 'user' && /[?？؟]/.test(text),
      repeats: repeats.length > 0 ? repeats : NO_REPEATS,
      cue: cueOf(message, piece, text),
    });
    return [...terms, ...lines];
  }
  function* documents(): Generator<Term[]> {
    for (const [offset, message] of transcript.slice(kept).entries()) {
      const [speaker] = termsOf(speakerOf(message));
      for (const piece of piecesOf(transcript, kept + offset)) yield read(message, piece, speaker);
    }
  }
  const words = yield* earlier.words.adding(documents());
  return { stamps, pieces, words };
}

/** At once, for a transcript that is short or whose caller has nothing else to do. */
export function pastOf(transcript: readonly Message[]): Past {
  const steps = indexing(transcript);
  for (let step = steps.next(); ; step = steps.next()) if (step.done) return { ...step.value, transcript };
}

export function bytesOfIndex({ stamps, pieces, words }: PastIndex): number {
  return stamps.length + pieces.length * PIECE_BYTES + words.bytes;
}
