import type { TiktokenBPE } from 'js-tiktoken/lite';

/** Merging is quadratic, so longer pieces are split. That can only cost a token or two more. */
const LONGEST_PIECE = 128;
const REMEMBERED_PIECES = 50_000;
const NO_RANK = Number.POSITIVE_INFINITY;

/**
 * Counts tokens over js-tiktoken's rank tables. Its own `encode` builds every token and takes seconds
 * on a long run of letters; a test holds the two equal.
 */
export class Encoding {
  /** Keyed by a token's bytes, one character a byte. */
  readonly #ranks = new Map<string, number>();
  readonly #merged = new Map<string, number>();
  readonly #pieces: RegExp;

  constructor(table: TiktokenBPE, { splitDigits }: { splitDigits: boolean }) {
    for (const line of table.bpe_ranks.split('\n')) {
      const [, first, ...tokens] = line.split(' ');
      for (const [offset, token] of tokens.entries()) this.#ranks.set(atob(token), Number(first) + offset);
    }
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
    const starts = Array.from({ length: bytes.length + 1 }, (_, index) => index);
    const rankAt = (part: number): number =>
      part + 2 < starts.length ? (this.#ranks.get(bytes.slice(starts[part], starts[part + 2])) ?? NO_RANK) : NO_RANK;
    const ranks = starts.slice(1).map((_, part) => rankAt(part));
    for (let lowest = Math.min(...ranks); lowest !== NO_RANK; lowest = Math.min(...ranks)) {
      const part = ranks.indexOf(lowest);
      starts.splice(part + 1, 1);
      ranks.splice(part + 1, 1);
      ranks[part] = rankAt(part);
      if (part > 0) ranks[part - 1] = rankAt(part - 1);
    }
    return ranks.length;
  }
}
