import { resolve } from 'node:path';
import envPaths from 'env-paths';
import type { Logger } from 'pino';
import type { Settings } from '../config/schema.js';
import { LmdbStore } from './lmdb.js';
import { RedisStore } from './redis.js';
import { parseRedisUrl } from './redis-client.js';
import type { Store } from './store.js';

export const idleMsOf = ({ store }: Pick<Settings, 'store'>): number => Math.ceil(store.idleDays * 86_400_000);

export function dataDirOf(settings: Pick<Settings, 'dataDir'>): string {
  return resolve(settings.dataDir ?? envPaths('pleat', { suffix: '' }).data);
}

/** Throws only for a malformed Redis URL. A store that is down fails its calls, until it is back. */
export function openStore(settings: Pick<Settings, 'redis' | 'dataDir' | 'store'>, log: Logger): Store {
  const { url, prefix } = settings.redis;
  const idleMs = idleMsOf(settings);
  if (url === null) return new LmdbStore(dataDirOf(settings), idleMs, log);
  return new RedisStore(parseRedisUrl(url), prefix, idleMs, log);
}
