import { signIn, tokenInLink } from './api.js';
import { Cell } from './cell.js';

function read(): string[] {
  const token = tokenInLink(location.hash);
  if (token) {
    signIn(token);
    // Out of the address bar, where it would be copied along with a link.
    history.replaceState(null, '', '#/');
  }
  try {
    return location.hash.split('/').slice(1).map(decodeURIComponent);
  } catch {
    return [];
  }
}

/** The parts of the address after `#/`. */
export const route = new Cell(read());

function follow(): void {
  const parts = read();
  if (JSON.stringify(parts) !== JSON.stringify(route.value)) route.set(parts);
}
addEventListener('hashchange', follow);

export const linkTo = (...parts: string[]): string => `#/${parts.map(encodeURIComponent).join('/')}`;

/** Writes a choice that the page has made into the address, with no step for Back. */
export function settleOn(...parts: string[]): void {
  history.replaceState(null, '', linkTo(...parts));
  follow();
}

export function goTo(...parts: string[]): void {
  location.hash = linkTo(...parts);
  follow();
}
