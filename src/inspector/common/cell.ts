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

export function useCell<T>(cell: Cell<T>): T {
  const [, setSeen] = useState(cell.value);
  useEffect(() => {
    const look = (): void => setSeen(() => cell.value);
    look();
    return cell.listen(look);
  }, [cell]);
  return cell.value;
}
