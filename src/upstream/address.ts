import { unescape as percentDecode } from 'node:querystring';
import type { ServerKind } from './servers.js';

export interface Address {
  readonly origin: string;
  /** The path before `/chat/completions`. */
  readonly api: string;
  /** The path before the server's own routes, such as `/api/tags`. */
  readonly root: string;
  /** Sent with every request, as Azure's `api-version` must be. */
  readonly query: string;
  /** An Authorization header, from a user and password in the URL. */
  readonly basicAuth: string | undefined;
  /** Set where the host's name alone tells. */
  readonly kind: ServerKind | undefined;
}

const KNOWN_HOSTS = new Map<string, { api: string; kind: ServerKind }>([
  ['api.openai.com', { api: '/v1', kind: 'openai' }],
  ['api.anthropic.com', { api: '/v1', kind: 'unknown' }],
  ['api.groq.com', { api: '/openai/v1', kind: 'groq' }],
  ['openrouter.ai', { api: '/api/v1', kind: 'openrouter' }],
  ['generativelanguage.googleapis.com', { api: '/v1beta/openai', kind: 'unknown' }],
]);

const CHAT_ROUTE = '/chat/completions';

function apiPath({ hostname, pathname }: URL): string {
  const segments = pathname.split('/').filter(Boolean);
  const path = segments.map((segment) => `/${segment}`).join('');
  if (path.endsWith(CHAT_ROUTE)) return path.slice(0, -CHAT_ROUTE.length);
  const known = KNOWN_HOSTS.get(hostname)?.api;
  if (known?.startsWith(path)) return known;
  return segments.some((segment) => /^v\d/.test(segment)) ? path : `${path}/v1`;
}

/** Reads a base URL as people give it: with or without `/v1`, or the whole URL of the chat route. */
export function readAddress(base: string): Address {
  const url = new URL(base);
  const api = apiPath(url);
  const login = percentDecode(`${url.username}:${url.password}`);
  return {
    origin: url.origin,
    api,
    // Docker Model Runner puts /engines, and perhaps an engine's name, before /v1.
    root: api.replace(/(\/engines(\/[^/]+)?)?\/v1$/, ''),
    query: url.search.slice(1),
    basicAuth: login === ':' ? undefined : `Basic ${Buffer.from(login).toString('base64')}`,
    kind: KNOWN_HOSTS.get(url.hostname)?.kind,
  };
}
