import { unescape as percentDecode } from 'node:querystring';
import { StoreError } from './store.js';

interface Address {
  readonly host: string;
  readonly port: number;
}

export interface RedisTarget {
  readonly kind: 'single' | 'cluster' | 'sentinel';
  readonly tls: boolean;
  readonly addresses: readonly [Address, ...Address[]];
  readonly username: string | undefined;
  readonly password: string | undefined;
  readonly db: number;
  readonly master: string | undefined;
  readonly sentinelUsername: string | undefined;
  readonly sentinelPassword: string | undefined;
  /** The URL without its secrets. */
  readonly shown: string;
}

const FORMS = {
  single: 'redis://[user:password@]host[:port][/database]',
  cluster: 'redis+cluster://[user:password@]host:port,host:port',
  sentinel:
    'redis+sentinel://[user:password@]host:port,host:port/master-name[/database][?sentinelUsername=...&sentinelPassword=...]',
} as const;

/** `URL` cannot read a list of hosts. Credentials reach to the last `@`, so most passwords need no escapes. */
const PARTS = /^(redis(s?)(?:\+(cluster|sentinel))?):\/\/(?:(.*)@)?([^/?]*)([^?]*)(?:\?(.*))?$/is;
const ADDRESS = /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::(\d{1,5}))?$/i;

/** Its errors quote nothing, since any part of a malformed URL may be a password. */
export function parseRedisUrl(url: string): RedisTarget {
  const [, scheme = '', secure, variant = '', credentials = '', hosts = '', path = '', query] =
    PARTS.exec(url.trim()) ?? [];
  const kind = (['cluster', 'sentinel'] as const).find((name) => name === variant.toLowerCase()) ?? 'single';
  const malformed = (problem: string): StoreError =>
    new StoreError(`The Redis URL ${problem}. Its form is ${FORMS[kind]}`);

  const [first, ...others] = hosts.split(',').map((text) => {
    const [, ipv6, name, digits] = ADDRESS.exec(text.trim()) ?? [];
    const host = ipv6 ?? name;
    const port = Number(digits ?? (kind === 'sentinel' ? 26_379 : 6379));
    if (!host || port < 1 || port > 65_535) throw malformed('has a bad host or port');
    return { host, port };
  });
  if (!first || (kind === 'single' && others.length > 0)) throw malformed('must name one host');

  const segments = path.split('/').filter(Boolean);
  const master = kind === 'sentinel' ? segments.shift() : undefined;
  if (kind === 'sentinel' && !master) throw malformed("lacks the master's name");
  const db = segments.join('/') || '0';
  if (!/^\d+$/.test(db) || (kind === 'cluster' && db !== '0')) throw malformed('has a bad database number');

  // A plus sign in a password is a plus sign.
  const options = new URLSearchParams(query?.replaceAll('+', '%2B'));
  const known = kind === 'sentinel' ? ['sentinelUsername', 'sentinelPassword'] : [];
  if ([...options.keys()].some((name) => !known.includes(name))) throw malformed('has an unknown option');

  // As in redis-cli, credentials with no colon are a password.
  const colon = credentials.indexOf(':');
  return {
    kind,
    tls: Boolean(secure),
    addresses: [first, ...others],
    username: percentDecode(credentials.slice(0, Math.max(colon, 0))) || undefined,
    password: percentDecode(credentials.slice(colon + 1)) || undefined,
    db: Number(db),
    master: master && percentDecode(master),
    sentinelUsername: options.get('sentinelUsername') ?? undefined,
    sentinelPassword: options.get('sentinelPassword') ?? undefined,
    shown: `${scheme.toLowerCase()}://${hosts}${path}`,
  };
}
