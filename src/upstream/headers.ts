import type { IncomingHttpHeaders } from 'node:http';

export type ClientHeaders = IncomingHttpHeaders;
type Headers = Record<string, string | string[] | undefined>;

/** These belong to one connection (RFC 9110, section 7.6.1). The length is set again for the next. */
const HOP_BY_HOP =
  /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|http2-settings|expect|content-length)$/;
/** Addressed to Pleat. Ollama would refuse a foreign Host or Origin, and an overridden method could misuse a key. */
const FOR_PLEAT = /^(host|origin|referer|cookie|x-context-.*|x-(http-)?method(-override)?)$/;
/** What the upstream says of its own origin does not hold for Pleat's. */
const OF_UPSTREAM = /^(access-control-.*|set-cookie|alt-svc|strict-transport-security)$/;

const OF_ONE_REQUEST = /^(accept|content-.*|.*idempotency.*|.*request-id|.*chat-id|trace(parent|state))$/;

export const KEY_HEADERS = ['authorization', 'x-api-key', 'api-key'] as const;

function endToEnd(headers: Headers, dropped: RegExp): Record<string, string | string[]> {
  const named = String(headers.connection ?? '')
    .split(',')
    .map((name) => name.trim().toLowerCase());
  const kept: Record<string, string | string[]> = {};
  for (const [name, value] of Object.entries(headers)) {
    if (value !== undefined && !HOP_BY_HOP.test(name) && !dropped.test(name) && !named.includes(name)) {
      kept[name] = value;
    }
  }
  return kept;
}

/** The client's headers that go upstream. Pleat reads replies, so it asks for them uncompressed. */
export function forwardedHeaders(headers: ClientHeaders): Record<string, string | string[]> {
  return { ...endToEnd(headers, FOR_PLEAT), 'accept-encoding': 'identity' };
}

/** The upstream's headers that go back to the client. */
export function relayedHeaders(headers: Headers): Record<string, string | string[]> {
  return endToEnd(headers, OF_UPSTREAM);
}

/** The key that one of `KEY_HEADERS` carries. */
export function keyIn(value: Headers[string]): string {
  return String(value ?? '').replace(/^bearer(\s+|$)/i, '');
}

/** Every key that a request carries, the bearer key first. */
export function keysOf(headers: ClientHeaders): string[] {
  return KEY_HEADERS.map((name) => keyIn(headers[name])).filter(Boolean);
}

/** Only the headers that say who is asking. */
export function credentialsOf(headers: ClientHeaders): ClientHeaders {
  return Object.fromEntries(KEY_HEADERS.map((name) => [name, headers[name]]));
}

/** For Pleat's own requests on a client's behalf: its key, session and gateway headers, but none that names one request. */
export function standingHeaders(headers: ClientHeaders): ClientHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !OF_ONE_REQUEST.test(name)));
}

export function withoutKeys(headers: ClientHeaders): ClientHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !KEY_HEADERS.some((key) => key === name)));
}
