import { BlockList, isIP } from 'node:net';
import { hostname } from 'node:os';
import cors from '@fastify/cors';
import type { FastifyInstance } from 'fastify';
import type { Settings } from '../config/schema.js';
import { type Client, checkKey, clientOf } from '../pipeline/client.js';
import { ApiError } from '../support/api-error.js';
import { matchesPattern } from '../support/pattern.js';
import type { ClientHeaders } from '../upstream/headers.js';
import { readAddress } from '../upstream/routes.js';

declare module 'fastify' {
  interface FastifyRequest {
    client: Client;
  }
  interface FastifyContextConfig {
    /** The route needs no client key. */
    open?: boolean;
  }
}

/** Names that nobody on the internet can point at this machine. `pleat` is the service in Docker Compose. */
const LOCAL_HOSTS = ['localhost', '*.localhost', '*.local', '*.internal', 'pleat'];

/** Pages served from this machine, and desktop apps. */
const LOCAL_ORIGINS = [
  ...['localhost', '*.localhost', '127.0.0.1', '0.0.0.0', '[::1]'].flatMap((host) =>
    ['http', 'https'].flatMap((scheme) => [`${scheme}://${host}`, `${scheme}://${host}:*`]),
  ),
  ...['app', 'file', 'tauri', 'vscode-webview', 'vscode-file'].map((scheme) => `${scheme}://*`),
];

/** A browser that sends no cookies takes `*` to mean all the others. */
const EXPOSED_HEADERS = [
  ...['Session', 'Policy', 'Mode', 'Window', 'Tokens-In', 'Tokens-Sent', 'Warning'].map((name) => `X-Context-${name}`),
  '*',
];

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

const matchesAny = (patterns: readonly string[], name: string): boolean =>
  patterns.some((pattern) => matchesPattern(pattern, name));

/** A Host header's name, without its port, brackets or final dot. */
const nameOf = (host: string): string => host.replace(/\.?(:\d*)?$/, '').replace(/^\[(.*)\]$/, '$1');

/** Stops a web page from using Pleat, whether across origins or by pointing its own name at this machine. */
function siteCheck(settings: Settings): (headers: ClientHeaders) => void {
  const hosts = [...LOCAL_HOSTS, hostname(), settings.host, ...settings.allowedHosts];
  const origins = [...LOCAL_ORIGINS, ...settings.allowedOrigins.map((origin) => origin.replace(/\/$/, ''))];
  return ({ host = '', origin }) => {
    const name = nameOf(host);
    if (name && !isIP(name) && !matchesAny(hosts, name) && !matchesAny(hosts, host)) {
      const message = `Pleat does not answer to the name "${name}". To allow it, add it to the setting allowedHosts.`;
      throw new ApiError(403, 'host_not_allowed', message);
    }
    if (origin !== undefined && !matchesAny(origins, origin) && origin.replace(/^https?:\/\//, '') !== host) {
      const message = `Pages from "${origin}" may not use Pleat. To allow them, add that to the setting allowedOrigins.`;
      throw new ApiError(403, 'origin_not_allowed', message);
    }
  };
}

/** Decides who may ask, and sets `request.client`. Call it before adding routes. */
export function registerAccess(app: FastifyInstance, settings: Settings): void {
  const checkSite = siteCheck(settings);
  app.decorateRequest('client');
  app.addHook('onRequest', async (request) => {
    request.client = clientOf(request.headers, settings);
    checkSite(request.headers);
  });
  // Only allowed origins get this far. A preflight carries no key, so it is answered before keys are checked.
  app.register(cors, {
    origin: true,
    methods: ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE'],
    exposedHeaders: EXPOSED_HEADERS,
    strictPreflight: false,
    maxAge: 600,
  });
  if (settings.keys.length === 0) return;
  app.addHook('onRequest', async ({ routeOptions, headers }) => {
    if (!routeOptions.config.open) checkKey(headers, settings);
  });
}

function isLoopback(host: string): boolean {
  return host.toLowerCase() === 'localhost' || LOOPBACK.check(host, isIP(host) === 6 ? 'ipv6' : 'ipv4');
}

/** Throws if anyone on the network could spend a key that Pleat holds. */
export function assertSafeToListen({ host, keys, upstream, upstreamKey, upstreams }: Settings): void {
  const holdsKey = [{ url: upstream, key: upstreamKey }, ...upstreams].some(
    ({ url, key }) => key !== null || (url !== null && readAddress(url).basicAuth !== undefined),
  );
  if (!holdsKey || keys.length > 0 || isLoopback(host)) return;
  throw new Error(
    `Pleat holds an upstream's key and would listen on ${host} with no client keys, so anyone who reaches it could ` +
      "spend that key. Add client keys to the setting keys, set host to 127.0.0.1, or let clients send the upstream's key.",
  );
}
