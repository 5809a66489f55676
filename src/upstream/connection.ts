import { Readable } from 'node:stream';
import { Agent, type Dispatcher } from 'undici';
import { ApiError } from '../openai/errors.js';
import { grouped } from '../support/numbers.js';
import type { Address } from './address.js';
import { type ClientHeaders, forwardedHeaders, withoutKeys } from './headers.js';

export interface Outgoing {
  readonly method: string;
  /** From the server's origin, without a query. */
  readonly path: string;
  readonly query?: string | undefined;
  readonly headers: ClientHeaders;
  readonly body?: string | Buffer | Readable | undefined;
  readonly signal: AbortSignal;
  /** Whether the key that Pleat holds may go along. */
  readonly withKey: boolean;
}

const RESETS = new Set(['UND_ERR_SOCKET', 'ECONNRESET', 'EPIPE']);
/** A socket that was already closed fails at once. A later reset means that the server took the request. */
const STALE_SOCKET_MS = 2000;

const codeOf = (error: unknown): string => (error instanceof Error && 'code' in error ? String(error.code) : 'no code');

function adviceFor(code: string): string {
  if (RESETS.has(code)) return "It closed the connection: look in the server's log, and check http against https.";
  if (code === 'ENOTFOUND' || code === 'EAI_AGAIN') return "Check the host's name in the upstream's URL.";
  if (/CERT|SIGNATURE/.test(code)) return 'Its certificate is not trusted: name its authority in NODE_EXTRA_CA_CERTS.';
  if (/SSL|EPROTO/.test(code)) return 'It may not speak https: try http.';
  return 'Check that the server is running, and that PLEAT_UPSTREAM or the config file has its address.';
}

/** HTTP to one server, with the key that Pleat holds for it. */
export class Connection {
  readonly address: Address;
  /** The base URL as shown to people. */
  readonly url: string;
  readonly #key: string | null;
  readonly #timeoutMs: number;
  readonly #keptAlive: Agent;
  readonly #singleUse: Agent;

  constructor(address: Address, key: string | null, timeoutMs: number) {
    this.address = address;
    this.url = address.origin + address.api;
    this.#key = key;
    this.#timeoutMs = timeoutMs;
    const timeouts = { headersTimeout: timeoutMs, bodyTimeout: timeoutMs };
    this.#keptAlive = new Agent(timeouts);
    this.#singleUse = new Agent({ ...timeouts, pipelining: 0 });
  }

  get holdsKey(): boolean {
    return this.#key !== null || this.address.basicAuth !== undefined;
  }

  /** Any status is an answer. Getting none is an ApiError, unless the request was aborted. */
  async send(request: Outgoing): Promise<Dispatcher.ResponseData> {
    const { method, body = null, signal } = request;
    const query = [this.address.query, request.query?.replace(/^\?/, '')].filter(Boolean).join('&');
    const path = query ? `${request.path}?${query}` : request.path;
    const options = { origin: this.address.origin, path, method, headers: this.#headersFor(request), body, signal };
    try {
      // A stream cannot be sent twice, so it never risks a socket that has been idle.
      return await (body instanceof Readable ? this.#singleUse.request(options) : this.#sendKeptAlive(options));
    } catch (error) {
      throw signal.aborted ? error : this.#failure(codeOf(error));
    }
  }

  async close(): Promise<void> {
    await Promise.all([this.#keptAlive.destroy(), this.#singleUse.destroy()]);
  }

  async #sendKeptAlive(options: Dispatcher.RequestOptions): Promise<Dispatcher.ResponseData> {
    const began = performance.now();
    try {
      return await this.#keptAlive.request(options);
    } catch (error) {
      if (!RESETS.has(codeOf(error)) || performance.now() - began > STALE_SOCKET_MS) throw error;
      return this.#singleUse.request(options);
    }
  }

  #headersFor({ headers, body, withKey }: Outgoing): ClientHeaders {
    const length = body instanceof Readable ? { 'content-length': headers['content-length'] } : {};
    if (!withKey || !this.holdsKey) return { ...forwardedHeaders(headers), ...length };
    const authorization = this.#key === null ? this.address.basicAuth : `Bearer ${this.#key}`;
    return { ...forwardedHeaders(withoutKeys(headers)), ...length, authorization };
  }

  #failure(code: string): ApiError {
    if (code === 'UND_ERR_HEADERS_TIMEOUT') {
      const silence = `The upstream at ${this.url} sent nothing for ${grouped(this.#timeoutMs)} ms.`;
      return new ApiError(504, 'upstream_timeout', `${silence} If the model needs longer, raise upstreamTimeoutMs.`);
    }
    const message = `Pleat could not reach the upstream at ${this.url} (${code}). ${adviceFor(code)}`;
    return new ApiError(502, 'upstream_unreachable', message);
  }
}
