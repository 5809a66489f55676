export const ABSENT = 2 ** 30;

/** A slot holds a hash, and its value plus one, so that 0 marks an empty slot. */
const SLOT = 2;

/**
 * Numbers, found by a run of bytes. It keeps two hashes of each run, one as its place, and not the run itself. So a
 * lookup makes no string and reads one place in memory, and the collector has nothing to visit. About one lookup
 * in four billion finds the number of another run.
 */
export class ByteTable {
  readonly #slots: Int32Array;
  readonly #capacity: number;
  #size = 0;
  /** The hash of the run that `#find` was last given. */
  #hash = 0;

  /** A table that is given more than `capacity` runs starts again empty. */
  constructor(capacity: number) {
    this.#capacity = capacity;
    this.#slots = new Int32Array(SLOT * 2 ** Math.ceil(Math.log2(2 * capacity)));
  }

  get(bytes: Uint8Array, from: number, to: number): number {
    const stored = this.#slots[this.#find(bytes, from, to) + 1];
    return stored ? stored - 1 : ABSENT;
  }

  add(bytes: Uint8Array, from: number, to: number, value: number): void {
    if (++this.#size > this.#capacity) {
      this.#slots.fill(0);
      this.#size = 1;
    }
    const slot = this.#find(bytes, from, to);
    this.#slots[slot] = this.#hash;
    this.#slots[slot + 1] = value + 1;
  }

  /** The run's slot, or else the empty one where it belongs. */
  #find(bytes: Uint8Array, from: number, to: number): number {
    let place = 0x811c9dc5 | 0;
    let hash = to - from;
    for (let at = from; at < to; at++) {
      const byte = bytes[at] ?? 0;
      place = Math.imul(place ^ byte, 0x01000193);
      hash = Math.imul((hash ^ (hash >>> 15)) + byte, 0x85ebca6b);
    }
    this.#hash = hash;
    const slots = this.#slots;
    const last = slots.length - 1;
    let slot = ((place ^ (place >>> 16)) * SLOT) & last;
    while (slots[slot + 1] !== 0 && slots[slot] !== hash) slot = (slot + SLOT) & last;
    return slot;
  }
}
