import type { Message } from '../messages/message.js';
import { passagesOf } from '../search/passages.js';
import { type Term, termsOf } from '../search/terms.js';
import { WordIndex } from '../search/word-index.js';
import type { Cache, Slot } from '../support/cache.js';
import { derived } from '../support/derived.js';
import { HASH_LENGTH } from '../support/hash.js';
import { speakerOf } from './dialogue.js';
import { type Excerpt, textOf, wholeText } from './excerpts.js';

const PASSAGE_BYTES = 96;
/** A term is new again after so many passages without it. */
const NEW_AFTER = 20;
const LENGTH_DIGITS = 6;
const STAMP_LENGTH = HASH_LENGTH + LENGTH_DIGITS;
/** This far into a message, a long unbroken run is encoded data, whose thousands of "words" nobody searches for. */
const ENCODED = { from: 100_000, run: /[\w+/=-]{72,}/g } as const;

export interface Passage extends Excerpt {
  /** Who speaks, where a message names them, as in a group chat or a story. */
  readonly speaker: Term | undefined;
  /** How many of its terms the passages just before it lack. What tells something has many, and a mere reply few. */
  readonly newTerms: number;
}

/** One request's view of its conversation. Nothing that another request does can change it. */
export interface ConversationIndex {
  readonly transcript: readonly Message[];
  /** In the order of the transcript. They are the documents of `words`. */
  readonly passages: readonly Passage[];
  readonly words: WordIndex;
}

/** What is kept between requests. It holds no text. */
interface Indexed extends Omit<ConversationIndex, 'transcript'> {
  /** The stamps of its messages. */
  readonly stamps: string;
}

const NOTHING: Indexed = { stamps: '', passages: [], words: new WordIndex() };

/** A hash is blind to the space around a text, which moves its passages. So the text's length goes with it. */
const stampOf = ({ hash, text }: Message): string => hash + text.length.toString(36).padStart(LENGTH_DIGITS);

const stampsOf = derived<Message, string>('', (earlier, all, from) => earlier + all.slice(from).map(stampOf).join(''));

/** How many messages at the start of two transcripts are the same. */
function sharedCount(old: string, stamps: string): number {
  let same = stamps.slice(0, old.length) === old ? old.length : 0;
  while (same < old.length && old[same] === stamps[same]) same++;
  return Math.floor(same / STAMP_LENGTH);
}

function passagesBefore(passages: readonly Passage[], message: number): Passage[] {
  return passages.slice(0, passages.findLastIndex((passage) => passage.message < message) + 1);
}

/** The index as it stood before the message at `message` was written. */
export function before(index: ConversationIndex, message: number): ConversationIndex {
  const passages = passagesBefore(index.passages, message);
  return { transcript: index.transcript, passages, words: index.words.upTo(passages.length) };
}

/** Calls and many results are JSON, where an escape would cling to the next word or hide a letter. */
function unescaped(json: string): string {
  return json.replace(/\\(?:u([\da-fA-F]{4})|([\\/])|[nrt])/g, (_, code?: string, slash?: string) =>
    code ? String.fromCharCode(Number.parseInt(code, 16)) : (slash ?? ' '),
  );
}

function termsIn(transcript: readonly Message[], excerpt: Excerpt): Term[] {
  const message = transcript[excerpt.message];
  const isJson = message && (message.calls.length > 0 || (message.role === 'tool' && /^[[{]/.test(message.text)));
  const text = isJson ? unescaped(textOf(transcript, excerpt)) : textOf(transcript, excerpt);
  return termsOf(excerpt.from < ENCODED.from ? text : text.replace(ENCODED.run, ' '));
}

async function updated(old: Indexed, transcript: readonly Message[]): Promise<Indexed> {
  const stamps = stampsOf(transcript);
  const kept = sharedCount(old.stamps, stamps);
  const passages = passagesBefore(old.passages, kept);
  const earlier = old.words.upTo(passages.length);
  const lastHolders = new Map<Term, number>();
  function countNew(terms: readonly Term[], at: number): number {
    const first = Math.max(0, at - NEW_AFTER);
    let count = 0;
    for (const term of terms) {
      const last = lastHolders.get(term) ?? (first < earlier.size ? earlier.holders(term, first).at(-1) : undefined);
      if ((last ?? -1) < first) count++;
      lastHolders.set(term, at);
    }
    return count;
  }
  function* newDocuments(): Generator<Term[]> {
    for (let message = kept; message < transcript.length; message++) {
      const text = wholeText(transcript, message);
      const speaker = speakerOf(text);
      for (const { from, to } of passagesOf(text)) {
        const terms = termsIn(transcript, { message, from, to });
        passages.push({ message, from, to, speaker, newTerms: countNew(terms, passages.length) });
        yield terms;
      }
    }
  }
  const words = await earlier.with(newDocuments());
  return { stamps, passages, words };
}

function bytesOf({ stamps, passages, words }: Indexed): number {
  return stamps.length + passages.length * PASSAGE_BYTES + words.bytes;
}

/** Too costly to make on every turn, so one that is too large for the cache is charged the most, and kept. */
const INDEX: Slot<Indexed> = { bytes: (indexed, most) => Math.min(bytesOf(indexed), most), idleMs: 30 * 60_000 };

/** The indexes of recent conversations, so that a request pays only for its new messages. */
export class RecallIndexes {
  readonly #cache: Cache;
  readonly #underWay = new Map<string, Promise<Indexed>>();

  constructor(cache: Cache) {
    this.#cache = cache;
  }

  /** `owner` names the conversation in the cache. */
  async of(owner: string, transcript: readonly Message[]): Promise<ConversationIndex> {
    // A client's side request under the same session, as for a title, must not displace the chat's index.
    const opening = transcript[0]?.hash;
    const slot = `${opening} ${owner}`;
    const update = (old = NOTHING): Promise<Indexed> => updated(old, transcript);
    const work = this.#underWay.get(slot)?.then(update) ?? update(this.#cache.get(INDEX, owner, opening));
    this.#underWay.set(slot, work);
    try {
      const indexed = await work;
      this.#cache.set(INDEX, owner, indexed, opening);
      return { transcript, passages: indexed.passages, words: indexed.words };
    } finally {
      if (this.#underWay.get(slot) === work) this.#underWay.delete(slot);
    }
  }
}
