import { isIP } from 'node:net';
import { Cluster, Redis, type Result } from 'ioredis';
import type { RedisTarget } from './redis-url.js';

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

/** A client that connects once and sends nothing twice: a guarded write sent again would deny its own success. */
export function createClient(target: RedisTarget): Client {
  const { addresses, username, password, db } = target;
  const tls = target.tls ? {} : undefined;
  const node = { username, password, tls, protocol: 2, disconnectTimeout: 100, disableClientInfo: true } as const;
  if (target.kind === 'cluster') {
    return new Cluster([...addresses], {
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
    return new Redis({ ...options, host, port, tls: tls && (isIP(host) ? {} : { servername: host }) });
  }
  return new Redis({
    ...options,
    name: target.master,
    sentinels: [...addresses],
    sentinelUsername: target.sentinelUsername,
    sentinelPassword: target.sentinelPassword,
    sentinelTLS: tls,
    enableTLSForSentinelMode: target.tls,
    sentinelRetryStrategy: () => null,
    sentinelCommandTimeout: DISCOVERY_MS,
    failoverDetector: true,
  });
}
