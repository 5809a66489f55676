import type { ErrorBody } from '../../support/api-error.js';
import { Cell } from './cell.js';
import { signOut, token } from './token.js';

type Method = 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';

export class Refused extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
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
      authorization: `Bearer ${sent.value}`,
      ...(body !== undefined && { 'content-type': 'application/json' }),
    },
    body: JSON.stringify(body),
    signal,
  }).catch(() => {
    throw new Refused(0, 'Pleat does not answer. Is it still running?');
  });
  if (response.ok) return response;
  if (response.status === 401 && sent === token.value) signOut(true);
  const refusal: Partial<ErrorBody> = await response.json().catch(() => ({}));
  throw new Refused(response.status, refusal.error?.message ?? `Pleat answered ${response.status}.`);
}

export async function change<T>(method: Method, path: string, body?: unknown, signal?: AbortSignal): Promise<T> {
  try {
    return await (await request(method, path, body, signal)).json();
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
