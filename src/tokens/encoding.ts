import type { TiktokenBPE } from 'js-tiktoken/lite';

/** Merging is quadratic, so longer pieces are split. That can only cost a token or two more. */
const LONGEST_PIECE = 128;
const REMEMBERED_PIECES = 50_000;
const REMEMBERED_PAIRS = 2 ** 17;
/** These are their own bytes, and are merged faster than they are remembered. */
const SHORT_ASCII = /^[ -~]{1,24}$/;
const NO_RANK = 2 ** 30;

/** The ranks of the parts of the piece that is being merged, and of each part joined with the next. */
const parts = new Int32Array(3 * LONGEST_PIECE);
const joins = new Int32Array(3 * LONGEST_PIECE);

/**
 * Counts tokens over js-tiktoken's rank tables. Its own `encode` builds every token and takes seconds
 * on a long run of letters; a test holds the two equal.
 */
export class Encoding {
  /** Keyed by a token's bytes, one character a byte. */
  readonly #ranks = new Map<string, number>();
  /** By rank. */
  readonly #tokens: string[] = [];
  readonly #byteRanks: Int32Array;
  /** Three numbers for each: two ranks, and the rank of their join. */
  readonly #pairs = new Int32Array(3 * REMEMBERED_PAIRS).fill(-1);
  readonly #merged = new Map<string, number>();
  readonly #pieces: RegExp;

  constructor(table: TiktokenBPE, { splitDigits }: { splitDigits: boolean }) {
    for (const line of table.bpe_ranks.split('\n')) {
      const [, first, ...tokens] = line.split(' ');
      for (const [offset, token] of tokens.entries()) this.#ranks.set(atob(token), Number(first) + offset);
    }
    for (const [token, rank] of this.#ranks) this.#tokens[rank] = token;
    this.#byteRanks = Int32Array.from({ length: 256 }, (_, byte) => this.#ranks.get(String.fromCharCode(byte)) ?? 0);
    this.#pieces = new RegExp(splitDigits ? table.pat_str.replace('\\p{N}{1,3}', '\\p{N}') : table.pat_str, 'gu');
  }

  count(text: string): number {
    let total = 0;
    for (const piece of text.match(this.#pieces) ?? []) {
      for (let at = 0; at < piece.length; at += LONGEST_PIECE) {
        total += this.#countPiece(piece.slice(at, at + LONGEST_PIECE));
      }
    }
    return total;
  }

  #countPiece(piece: string): number {
    if (SHORT_ASCII.test(piece)) return this.#merge(piece);
    const known = this.#merged.get(piece);
    if (known !== undefined) return known;
    const bytes = Buffer.from(piece);
    const count = this.#merge(bytes.toString('latin1'));
    if (this.#merged.size >= REMEMBERED_PIECES) this.#merged.clear();
    // A copy, because a slice would keep its whole message alive.
    this.#merged.set(bytes.toString(), count);
    return count;
  }

  /** Byte-pair encoding: joins the neighbours of lowest rank until no two make a token. */
  #merge(bytes: string): number {
    if (this.#ranks.has(bytes)) return 1;
    // By hand and in arrays that are used again, since encoded data runs this for every few characters.
    let size = bytes.length;
    for (let at = 0; at < size; at++) parts[at] = this.#byteRanks[bytes.charCodeAt(at)] ?? 0;
    for (let at = 0; at < size - 1; at++) joins[at] = this.#rankOfJoin(at);
    for (; size > 1; size--) {
      let best = 0;
      for (let at = 1; at < size - 1; at++) if ((joins[at] ?? 0) < (joins[best] ?? 0)) best = at;
      if (joins[best] === NO_RANK) break;
      parts[best] = joins[best] ?? 0;
      for (let at = best + 1; at < size - 1; at++) {
        parts[at] = parts[at + 1] ?? 0;
        joins[at] = joins[at + 1] ?? 0;
      }
      if (best < size - 2) joins[best] = this.#rankOfJoin(best);
      if (best > 0) joins[best - 1] = this.#rankOfJoin(best - 1);
    }
    return size;
  }

  /** The rank of the token that the part at `at` makes with the next. Recent pairs are found without making a string. */
  #rankOfJoin(at: number): number {
    const left = parts[at] ?? 0;
    const right = parts[at + 1] ?? 0;
    const slot = 3 * ((Math.imul(left, 40_503) ^ right) & (REMEMBERED_PAIRS - 1));
    const pairs = this.#pairs;
    if (pairs[slot] !== left || pairs[slot + 1] !== right) {
      pairs[slot] = left;
      pairs[slot + 1] = right;
      pairs[slot + 2] = this.#ranks.get(`${this.#tokens[left]}${this.#tokens[right]}`) ?? NO_RANK;
    }
    return pairs[slot + 2] ?? NO_RANK;
  }
}
