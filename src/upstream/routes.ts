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

/** The routes of inference and of model lists. Files, fine-tuning and the like would open the key's whole account. */
const KEYED_ROUTES = [
  /^POST (\/v1)?\/(chat\/completions|completions|embeddings|responses|moderations|rerank|reranking)$/,
  /^POST \/v1\/(messages(\/count_tokens)?|audio\/(speech|transcriptions|translations)|images\/(generations|edits|variations))$/,
  /^POST \/(completion|embedding|infill|tokenize|detokenize|apply-template)$/,
  /^POST \/api\/(chat|generate|embed|embeddings|show)$/,
  /^GET (\/v1|\/api\/v[01])?\/models$/,
  /^GET \/api\/(tags|ps|version)$/,
];

const MODEL_ROUTE = '/v1/models/';

const OTHER_CHAT_FORMATS = new Map([
  ['/api/v0/chat/completions', "LM Studio's own API"],
  ['/api/v1/chat', "LM Studio's own API"],
]);

/** The model that a path asks about. No segment may start with a dot, however the server decodes it. */
export function modelInPath(path: string): string | undefined {
  if (!path.startsWith(MODEL_ROUTE)) return undefined;
  const model = percentDecode(path.slice(MODEL_ROUTE.length));
  return model.split('/').every((segment) => /^[\w@][\w.:@+-]*$/.test(segment)) ? model : undefined;
}

/** Whether a key that Pleat holds may go with this request. */
export function takesKey(method: string, path: string): boolean {
  const route = `${method} ${path}`;
  return KEYED_ROUTES.some((keyed) => keyed.test(route)) || (method === 'GET' && modelInPath(path) !== undefined);
}

/** The name of the wire format, if the request is a chat that Pleat cannot compact. */
export function otherChatFormat(method: string, path: string): string | undefined {
  return method === 'POST' ? OTHER_CHAT_FORMATS.get(path) : undefined;
}

/** Where one of Pleat's paths lies on a server: `/v1` is its base URL, and the rest start at its root. */
export function pathOn({ api, root }: Address, path: string): string {
  return path.startsWith('/v1/') ? api + path.slice('/v1'.length) : root + path;
}

/** The base URL of the server at `url`, if that is the address of one of Pleat's routes on it. */
export function baseOf({ origin, pathname }: URL, route: string): string | undefined {
  const ending = route.replace(/^\/v1/, '');
  if (!pathname.endsWith(ending)) return undefined;
  // With that ending, the path is taken as it is, and gets no `/v1`.
  return origin + pathname.slice(0, -ending.length) + (ending === route ? '' : '/chat/completions');
}
