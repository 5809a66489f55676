import type { Counter } from '../../tokens/counter.js';
import { shorten } from '../../tokens/cut.js';

/** The most that some texts may hold together. */
export interface Allowance {
  readonly tokens: number;
  readonly characters: number;
}

const CHARACTERS_A_TOKEN = 4;

/**
 * The part of an allowance that is not yet spent. It is measured in one unit of about a token: a text costs
 * its share of the tokens or of the characters, whichever is larger.
 */
export class Room {
  #left: number;
  readonly #counter: Counter;
  readonly #tokenPrice: number;
  readonly #characterPrice: number;

  constructor({ tokens, characters }: Allowance, counter: Counter) {
    this.#left = Math.min(tokens, characters / CHARACTERS_A_TOKEN);
    this.#counter = counter;
    this.#tokenPrice = this.#left / tokens;
    this.#characterPrice = this.#left / characters;
  }

  get left(): number {
    return this.#left;
  }

  price(text: string): number {
    return Math.max(this.#counter.text(text) * this.#tokenPrice, text.length * this.#characterPrice);
  }

  /** The price of all `texts`, or `most` if it is more. What lies beyond is not counted. */
  priceUpTo(texts: Iterable<string>, most: number): number {
    let total = 0;
    for (const text of texts) {
      total += this.price(text);
      if (total >= most) return most;
    }
    return total;
  }

  /** Pays for `text` if that leaves at least `floor`. */
  take(text: string, floor = 0): boolean {
    const price = this.price(text);
    if (this.#left - price < Math.max(0, floor)) return false;
    this.#left -= price;
    return true;
  }

  /** Puts `price` out of reach, until the function that this returns is called. */
  holdBack(price: number): () => void {
    const held = Math.min(price, this.#left);
    this.#left -= held;
    return () => {
      this.#left += held;
    };
  }

  /** `text`, or as much of its start as `price` buys. The room is not reduced. */
  shorten(text: string, price: number): string {
    if (price < 2) return '';
    const start = shorten(text, Math.floor(price / this.#tokenPrice), this.#counter);
    const characters = Math.floor(price / this.#characterPrice);
    if (start.length <= characters) return start;
    return `${start.slice(0, Math.max(0, characters - 1)).replace(/\s\S{0,20}$|[\ud800-\udbff]$/, '')}…`;
  }
}
