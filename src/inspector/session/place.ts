import type { RefObject } from 'preact';
import { useRef, useState } from 'preact/hooks';

/** Only one page is ever in the document, so a chat's length costs nothing. */
export const PAGE = 100;
/** Within this many pixels of the end, the reader is following the chat. */
const NEAR_END = 40;

/** The page to show, and what to scroll to. Without an offset, the newest messages. */
export interface Place {
  readonly offset?: number;
  /** A selector. */
  readonly target?: string;
  /** How many pixels below the top of the sheet it stands. A third of the way, if not given. */
  readonly top?: number;
  readonly takesFocus?: boolean;
}

export const around = (at: number, target: string): Place => ({ offset: Math.max(0, at - PAGE / 2), target });

/** By view, for as long as the page is open. */
const remembered = new Map<string, unknown>();

/** State that is still there when the reader comes back from another tab or session. */
export function useRemembered<T>(name: string, first: T): [T, (value: T) => void] {
  const [value, setValue] = useState(() => (remembered.has(name) ? (remembered.get(name) as T) : first));
  return [
    value,
    (next) => {
      remembered.set(name, next);
      setValue(next);
    },
  ];
}

export interface Position {
  readonly place: Place;
  readonly offset: number;
  readonly sheet: RefObject<HTMLDivElement | null>;
  go(place: Place): void;
  /** Where the reader has scrolled to. */
  here(): Place;
  onScroll(): void;
  /** Scrolls to the place, once its page is drawn. */
  settle(): void;
  /** Keeps a reader who is at the end there, once more has been drawn. */
  follow(): void;
}

const topOf = (element: Element, box: Element): number =>
  element.getBoundingClientRect().top - box.getBoundingClientRect().top;

/** Where a reader is among `total` messages. One who `follows` moves on with the chat while at its end. */
export function usePosition(name: string, total: number, first: Place, follows: boolean): Position {
  const [place, setPlace] = useRemembered(name, first);
  const newest = Math.max(0, total - PAGE);
  const offset = Math.min(place.offset ?? newest, newest);
  const sheet = useRef<HTMLDivElement>(null);
  const reached = useRef<Place | undefined>(undefined);
  const isFollowing = useRef(false);

  function here(): Place {
    const box = sheet.current;
    if (!box || reached.current !== place) return place;
    if (isFollowing.current) return {};
    const shown = [...box.querySelectorAll<HTMLElement>('[data-at]')].find(
      (one) => topOf(one, box) > -one.offsetHeight,
    );
    return shown ? { offset, target: `[data-at="${shown.dataset.at}"]`, top: topOf(shown, box) } : { offset };
  }

  function onScroll(): void {
    const box = sheet.current;
    if (!box || reached.current !== place) return;
    isFollowing.current =
      follows && offset === newest && box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_END;
    const now = here();
    remembered.set(name, now);
    if (now.offset === place.offset) return;
    reached.current = now;
    setPlace(now);
  }

  function settle(): void {
    const box = sheet.current;
    if (box && reached.current !== place) {
      const target = place.target ? box.querySelector<HTMLElement>(place.target) : null;
      if (target) box.scrollTop += topOf(target, box) - (place.top ?? box.clientHeight / 3);
      else box.scrollTop = place.offset === undefined ? box.scrollHeight : 0;
      if (place.takesFocus) target?.focus({ preventScroll: true });
    }
    reached.current = place;
    onScroll();
  }

  function follow(): void {
    // Another message's button would come under the pointer.
    if (sheet.current?.querySelector('button:hover')) return;
    if (reached.current === place && isFollowing.current) sheet.current?.scrollTo({ top: sheet.current.scrollHeight });
  }

  return { place, offset, sheet, go: (to) => setPlace({ ...to }), here, onScroll, settle, follow };
}
