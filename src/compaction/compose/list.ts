import type { Entry } from '../digest/work.js';
import type { Room } from './room.js';

/** What stands before each item: a line of its own, or a place in the heading's line. */
export type Separator = '\n' | '; ' | ', ';

/** After this many items that are too large, a list stops looking for a smaller one. */
const MOST_PASSED_OVER = 3;

/** A heading and the items that have been paid for. They are shown in the order of the conversation. */
export class List {
  readonly #heading: string;
  readonly #separator: Separator;
  readonly #waiting: Entry[] = [];
  readonly #shown: Entry[] = [];

  constructor(heading: string, separator: Separator, entries: readonly Entry[] = []) {
    this.#heading = heading;
    this.#separator = separator;
    this.offer(entries);
  }

  /** Puts `entries` in the queue for room, behind those that are there. */
  offer(entries: readonly Entry[]): this {
    for (const entry of entries) this.#waiting.push(entry);
    return this;
  }

  /** Adds the first item that fits and leaves `floor` of the room. */
  takeOne(room: Room, floor: number): boolean {
    const heading = this.#shown.length === 0 ? `${this.#heading}\n` : '';
    const position = this.#waiting
      .slice(0, MOST_PASSED_OVER + 1)
      .findIndex(({ text }) => room.take(`${heading} ${text}${this.#separator.trimEnd() || '\n'}`, floor));
    if (position >= 0) this.#shown.push(...this.#waiting.splice(position, 1));
    return position >= 0;
  }

  /** The heading with its items, or '' if it has none. */
  text(): string {
    if (this.#shown.length === 0) return '';
    const items = this.#shown.toSorted((a, b) => a.at - b.at).map(({ text }) => text);
    return `${this.#heading}${this.#separator === '\n' ? '\n' : ' '}${items.join(this.#separator)}`;
  }
}

/** Lets `lists` take an item each in turn, until they have spent `most` or have nothing more that fits. */
export function share(room: Room, most: number, lists: readonly List[]): void {
  const floor = room.left - most;
  let growing = lists;
  while (growing.length > 0) growing = growing.filter((list) => list.takeOne(room, floor));
}
