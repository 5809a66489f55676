import type { Counter } from '../../tokens/counter.js';
import { shorten } from '../../tokens/cut.js';

/** The part of an allowance that is not yet spent. */
export class Room {
  #left: number;
  readonly #counter: Counter;
  readonly #characterPrice: number;

  /** A cap on characters is kept by charging each at least `characterPrice` tokens, so that there is one currency. */
  constructor(tokens: number, counter: Counter, characterPrice: number) {
    this.#left = tokens;
    this.#counter = counter;
    this.#characterPrice = characterPrice;
  }

  get left(): number {
    return this.#left;
  }

  price(text: string): number {
    return Math.max(this.#counter.text(text), text.length * this.#characterPrice);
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

  /** `text`, or as much of its start as `price` buys. Nothing is paid. */
  shorten(text: string, price: number): string {
    if (price < 2) return '';
    const start = shorten(text, Math.floor(price), this.#counter);
    const characters = Math.floor(price / this.#characterPrice);
    if (start.length <= characters) return start;
    return `${start.slice(0, Math.max(0, characters - 1)).replace(/\s\S{0,20}$|[\ud800-\udbff]$/, '')}…`;
  }
}
