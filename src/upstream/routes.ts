import { unescape as percentDecode } from 'node:querystring';
import type { Address } from './address.js';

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
  ['/api/chat', "Ollama's own API"],
  ['/api/v0/chat/completions', "LM Studio's own API"],
  ['/api/v1/chat', "LM Studio's own API"],
  ['/v1/responses', "OpenAI's Responses API"],
  ['/v1/messages', "Anthropic's Messages API"],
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
