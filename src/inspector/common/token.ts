import { Cell } from './cell.js';

const NAME = 'pleat-admin-token';

/** Kept for this tab alone, since pages that Pleat passes through from the upstream share its origin. */
export const token = new Cell({ value: sessionStorage.getItem(NAME) ?? '', wasRefused: false });

export function signIn(value: string): void {
  sessionStorage.setItem(NAME, value);
  token.set({ value, wasRefused: false });
}

export function signOut(wasRefused: boolean): void {
  sessionStorage.removeItem(NAME);
  token.set({ value: '', wasRefused });
}

/** The token in a link from `pleat open`, if the text is one. */
export function tokenInLink(text: string): string | null {
  return new URLSearchParams(text.split('#')[1]).get('token');
}
