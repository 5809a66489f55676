import { Readable } from 'node:stream';
import { Agent, type Dispatcher, EnvHttpProxyAgent, Pool } from 'undici';

export interface UpstreamRequest {
  readonly origin: string;
  readonly path: string;
  readonly method: string;
  readonly headers: Record<string, string | string[] | undefined>;
  readonly body: string | Buffer | Readable | null;
  readonly signal: AbortSignal;
}

export interface UpstreamResponse {
  readonly statusCode: number;
  readonly headers: UpstreamRequest['headers'];
  readonly body: AsyncIterable<Uint8Array> & Pick<Response, 'text' | 'json' | 'arrayBuffer'>;
}

export interface Transport {
  request(request: UpstreamRequest): Promise<UpstreamResponse>;
  destroy(): Promise<void>;
}

/** Sends through the `fetch` of a program that uses Pleat as a library. Timeouts and proxies are then that one's. */
export function transportOver(send: typeof fetch): Transport {
  return {
    async request({ origin, path, method, headers: given, body, signal }) {
      const headers = Object.entries(given).flatMap(([name, value]): [string, string][] =>
        value ? [[name, String(value)]] : [],
      );
      const init = { method, headers, body, signal, redirect: 'manual', duplex: 'half' };
      const response = await send(origin + path, init as RequestInit);
      // `fetch` has decoded the body.
      const { 'content-encoding': encoding, ...received } = Object.fromEntries(response.headers);
      const chunks = (): AsyncIterator<Uint8Array> => Readable.from(response.body ?? [])[Symbol.asyncIterator]();
      const content = Object.assign(new Response(response.body), { [Symbol.asyncIterator]: chunks });
      return { statusCode: response.status, headers: received, body: content };
    },
    destroy: async () => undefined,
  };
}

/** A proxy would take these names for its own machine. */
const THIS_MACHINE = /^((.+\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\]|host\.docker\.internal)$/;

/** As curl reads it, a proxy without a scheme speaks http. */
function proxyIn(name: string): string {
  const proxy = process.env[name.toLowerCase()] ?? process.env[name] ?? '';
  const url = proxy === '' || proxy.includes('://') ? proxy : `http://${proxy}`;
  if (url !== '' && !URL.canParse(url)) throw new Error(`${name} must be a URL, such as http://proxy:3128.`);
  return url;
}

/** The proxies of the environment, if any may apply to this origin. */
export function proxiesFor(origin: string): { httpProxy: string; httpsProxy: string } | undefined {
  if (THIS_MACHINE.test(new URL(origin).hostname)) return undefined;
  const proxies = { httpProxy: proxyIn('HTTP_PROXY'), httpsProxy: proxyIn('HTTPS_PROXY') };
  return proxies.httpProxy || proxies.httpsProxy ? proxies : undefined;
}

export function transportTo(origin: string, options: Pool.Options): Transport {
  const proxies = proxiesFor(origin);
  if (!proxies) return new Agent(options);
  // Many proxies tunnel to port 443 only. For plain http, undici passes options on through a factory alone.
  const factory = (target: string | URL, given: object): Dispatcher => new Pool(target, { ...given, ...options });
  return new EnvHttpProxyAgent({ ...proxies, proxyTunnel: false, factory });
}

const REDIRECTS = new Set([301, 302, 303, 307, 308]);

export function redirectIn({ statusCode, headers }: UpstreamResponse, from: URL): URL | undefined {
  const { location } = headers;
  const isRedirect = REDIRECTS.has(statusCode) && typeof location === 'string' && URL.canParse(location, from.href);
  return isRedirect ? new URL(location, from) : undefined;
}

/** A chat goes to no host that the config does not name, and never from https to http. */
export function mayFollow(from: URL, to: URL): boolean {
  return to.hostname === from.hostname && [from.protocol, 'https:'].includes(to.protocol);
}

/** Another port may be another program's, so keys go along only to the same origin, or from http to https. */
export function keepsKeys(from: URL, to: URL): boolean {
  return to.origin === from.origin || (from.protocol === 'http:' && to.protocol === 'https:');
}
