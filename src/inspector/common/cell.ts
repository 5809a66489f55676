import { useEffect, useState } from 'preact/hooks';

/** A value that the whole page shares. */
export class Cell<T> {
  readonly #listeners = new Set<() => void>();
  #value: T;

  constructor(value: T) {
    this.#value = value;
  }

  get value(): T {
    return this.#value;
  }

  set(value: T): void {
    this.#value = value;
    for (const listener of this.#listeners) listener();
  }

  /** Gives the function that ends it. */
  listen(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }
}

/** A cell that also outlasts a reload of its tab. */
export function keptCell<T>(name: string, first: T): Cell<T> {
  const cell = new Cell<T>(JSON.parse(sessionStorage.getItem(name) ?? 'null') ?? first);
  cell.listen(() => {
    try {
      sessionStorage.setItem(name, JSON.stringify(cell.value));
    } catch {
      // The storage is full. The value still holds until the next reload.
    }
  });
  return cell;
}

export function useCell<T>(cell: Cell<T>): T {
  const [, setSeen] = useState(cell.value);
  useEffect(() => {
    const look = (): void => setSeen(() => cell.value);
    look();
    return cell.listen(look);
  }, [cell]);
  return cell.value;
}
