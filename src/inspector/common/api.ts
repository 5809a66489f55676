import type { Current } from '../../support/api-error.js';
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

export type Method = 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';

export const NO_ANSWER = 'Pleat does not answer. Is it still running?';

export class Refused extends Error {
  /** 0 if Pleat did not answer. */
  readonly status: number;
  /** Set if someone else has changed the same thing. */
  readonly current: Current | undefined;

  constructor(status: number, message: string, current?: Current) {
    super(message);
    this.current = current;
    this.status = status;
  }
}

/** Counts this page's changes. After each, all that is shown is read again. */
export const changes = new Cell(0);

export async function request(method: Method, path: string, body?: unknown, signal?: AbortSignal): Promise<Response> {
  const sent = token.value;
  const response = await fetch(`/admin${path}`, {
    method,
    headers: {
      // A header takes bytes, one for each character.
      authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(sent.value))}`,
      ...(body !== undefined && { 'content-type': 'application/json' }),
    },
    body: JSON.stringify(body),
    signal,
  }).catch(() => {
    throw new Refused(0, NO_ANSWER);
  });
  if (response.ok) return response;
  if (response.status === 401 && sent === token.value) signOut(true);
  const refusal: Partial<{ error: { message: string; code: string }; current: Current }> = await response
    .json()
    .catch(() => ({}));
  // A gateway in front of Pleat answers in its place.
  if (response.status >= 500 && !refusal.error) throw new Refused(0, NO_ANSWER);
  throw new Refused(response.status, refusal.error?.message ?? `Pleat answered ${response.status}.`, refusal.current);
}

export async function read<T>(method: Method, path: string, body?: unknown, signal?: AbortSignal): Promise<T> {
  return (await request(method, path, body, signal)).json();
}

export async function change<T>(method: Method, path: string, body?: unknown, signal?: AbortSignal): Promise<T> {
  try {
    return await read(method, path, body, signal);
  } finally {
    changes.set(changes.value + 1);
  }
}

/** A link cannot carry the token, so the file is fetched first. */
export async function download(path: string, name: string): Promise<void> {
  const href = URL.createObjectURL(await (await request('GET', path)).blob());
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
