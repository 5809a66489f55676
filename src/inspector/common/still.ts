import type { RefObject } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { changes } from './api.js';
import { Cell, useCell } from './cell.js';
import type { Resource } from './resource.js';

/** Keeps the rows of a list in their places while a person may be about to act on one. */

const lists = new Set<RefObject<Element | null>>();

/** A click leaves the focus in a list long after the person has moved on, so only the keyboard's focus counts. */
const inUse = (): Element[] =>
  [...lists].flatMap(({ current }) => (current?.matches(':hover, :has(:focus-visible)') ? current : []));

/** Set anew when the lists in use are other ones. */
const used = new Cell<readonly Element[]>([]);
function look(): void {
  const now = inUse();
  if (now.length !== used.value.length || now.some((list) => !used.value.includes(list))) used.set(now);
}
for (const event of ['pointerover', 'pointerout', 'focusin', 'focusout'])
  addEventListener(event, () => setTimeout(look));

/** The lists from which this page's latest change was made. */
let changedFrom: readonly Element[] = [];
changes.listen(() => {
  changedFrom = inUse();
});

const isBefore = (list: Element, other: Element): boolean =>
  list.compareDocumentPosition(other) === Node.DOCUMENT_POSITION_FOLLOWING;

type KeyOf<T> = (row: T) => string;

/** The rows that are shown, each as it is now or was last. With `mayGrow`, the new ones follow them. */
function inPlace<T>(shown: readonly T[], rows: readonly T[], keyOf: KeyOf<T>, mayGrow: boolean): T[] {
  const [now, known] = [new Map(rows.map((row) => [keyOf(row), row])), new Set(shown.map(keyOf))];
  const added = mayGrow ? rows.filter((row) => !known.has(keyOf(row))) : [];
  return [...shown.map((row) => now.get(keyOf(row)) ?? row), ...added];
}

/**
 * Gives the rows to draw, and the ref for the element around them. While the pointer or the focus is in that element, a
 * new row goes to the end and one that has gone stays. While it is in a later list, none is added either. What the person
 * has asked for, by a change or by another page of `source`, shows at once.
 */
export function useStill<T, E extends Element = HTMLDivElement>(
  source: Resource<unknown>,
  rows: readonly T[],
  keyOf: KeyOf<T>,
): [readonly T[], RefObject<E | null>] {
  const ref = useRef<E>(null);
  const last = useRef({ source, shown: rows });
  useCell(used);
  useEffect(() => {
    lists.add(ref);
    look();
    return () => void lists.delete(ref);
  }, []);

  function next(): readonly T[] {
    const [list, others, { shown, source: before }] = [ref.current, inUse(), last.current];
    if (!list || source.path !== before.path) return rows;
    const isHeld = others.includes(list);
    if (source.change === before.change) {
      return isHeld || others.some((other) => isBefore(list, other)) ? inPlace(shown, rows, keyOf, isHeld) : rows;
    }
    // Once a person has decided on a row, the one that follows must be the one that they saw there.
    const keys = new Set(rows.map(keyOf));
    const left = shown.filter((row) => keys.has(keyOf(row)));
    return isHeld && changedFrom.includes(list) && left.length < shown.length ? inPlace(left, rows, keyOf, true) : rows;
  }
  last.current = { source, shown: next() };
  return [last.current.shown, ref];
}
