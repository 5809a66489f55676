import { isIP } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import type { ConnectionOptions } from 'node:tls';
import { Cluster, Redis, type RedisOptions, type Result, SentinelConnector } from 'ioredis';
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
  readonly safeUrl: string;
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
    safeUrl: `${scheme.toLowerCase()}://${hosts}${path}`,
  };
}

export type Client = Redis | Cluster;

/** Each script touches one key, so that it runs on a cluster too. */
const SCRIPTS = {
  // Arguments: idle ms (0: lasting), guard kind, guard name, expected text, number of deletions, their names,
  // then name and text by turns. Answers nil if the guard fails, else the time and whether the folder is new.
  writeFolder: `
    local key, guard = KEYS[1], ARGV[2]
    if guard ~= 'none' and redis.call('HGET', key, ARGV[3]) ~= (guard == 'equal' and ARGV[4]) then return nil end
    local ttl = redis.call('PTTL', key)
    local function each(command, first, last) -- unpack takes under 8,000 values
      for i = first, last, 1000 do redis.call(command, key, unpack(ARGV, i, math.min(i + 999, last))) end
    end
    each('HSET', 6 + ARGV[5], #ARGV)
    each('HDEL', 6, 5 + ARGV[5])
    if ARGV[1] == '0' then redis.call('PERSIST', key)
    elseif ttl ~= -1 then redis.call('PEXPIRE', key, ARGV[1]) end
    local time = redis.call('TIME')
    return { time[1] * 1000000 + time[2], ttl == -2 and 1 or 0 }`,
  // Arguments: folder, time. A listing newer than that stays.
  unlistFolder: `
    local listed = redis.call('ZSCORE', KEYS[1], ARGV[1])
    if listed and tonumber(listed) <= tonumber(ARGV[2]) then redis.call('ZREM', KEYS[1], ARGV[1]) end`,
  // Arguments: token, ms (0 frees it).
  holdLease: `
    if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
    return redis.call('PEXPIRE', KEYS[1], ARGV[2])`,
};

declare module 'ioredis' {
  interface RedisCommander<Context> {
    writeFolder(key: string, args: (string | Buffer)[]): Result<[time: number, isNew: number] | null, Context>;
    unlistFolder(key: string, folder: string, time: number | string): Result<null, Context>;
    holdLease(key: string, token: string, ms: number): Result<number, Context>;
  }
}

const scripts = Object.fromEntries(Object.entries(SCRIPTS).map(([name, lua]) => [name, { lua, numberOfKeys: 1 }]));

/** One sentinel or cluster node that does not answer must leave time to ask the next. */
const DISCOVERY_MS = 1000;

/** Node sends no server name (SNI) unless it is given one, and an IP address may not be one. */
const tlsFor = (host: string): ConnectionOptions => (isIP(host) ? {} : { servername: host });

/** For a `host:port` that a server has named. ioredis reads `tls` of a cluster's node, and `servername` of a master. */
function withServerName(address: string): { host: string; port: number; tls: ConnectionOptions } {
  const colon = address.lastIndexOf(':');
  const host = address.slice(0, colon);
  return { ...tlsFor(host), host, port: Number(address.slice(colon + 1)), tls: tlsFor(host) };
}

// @ts-expect-error ioredis has one TLS setting for all sentinels, and the method that applies it is private.
class TlsSentinelConnector extends SentinelConnector {
  override connectToSentinel(sentinel: { host: string }, options?: RedisOptions): unknown {
    // @ts-expect-error As above.
    return super.connectToSentinel(sentinel, { ...options, tls: tlsFor(sentinel.host) });
  }
}

/** A client that connects once and sends nothing twice: a guarded write sent again would deny its own success. */
export function createClient(target: RedisTarget): Client {
  const { addresses, username, password, db } = target;
  const tls = target.tls ? {} : undefined;
  const node = { username, password, tls, protocol: 2, disconnectTimeout: 100, disableClientInfo: true } as const;
  if (target.kind === 'cluster') {
    const seeds = addresses.map((address) => ({ ...address, tls: tls && tlsFor(address.host) }));
    return new Cluster(seeds, {
      ...(tls && { natMap: withServerName }),
      scripts,
      redisOptions: node,
      clusterRetryStrategy: null,
      retryDelayOnFailover: 0,
      retryDelayOnClusterDown: 0,
      slotsRefreshTimeout: DISCOVERY_MS,
      // Certificates are made out to names, which the default lookup replaces with addresses.
      dnsLookup: (host, done) => done(null, host),
    });
  }
  const options = { ...node, db, scripts, retryStrategy: null };
  if (target.kind === 'single') {
    const { host, port } = addresses[0];
    return new Redis({ ...options, host, port, tls: tls && tlsFor(host) });
  }
  return new Redis({
    ...options,
    name: target.master,
    sentinels: [...addresses],
    sentinelUsername: target.sentinelUsername,
    sentinelPassword: target.sentinelPassword,
    ...(tls && { natMap: withServerName, Connector: TlsSentinelConnector as RedisOptions['Connector'] }),
    enableTLSForSentinelMode: target.tls,
    sentinelRetryStrategy: () => null,
    sentinelCommandTimeout: DISCOVERY_MS,
    failoverDetector: true,
  });
}
