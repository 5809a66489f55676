import { flagOf as flag, merge, numberOf as number, type Tree } from './validate.js';

type Reader = (text: string) => unknown;

const text: Reader = (value) => value;
const list: Reader = (value) => value.split(',').flatMap((item) => item.trim() || []);

/** Each variable, with the setting that it gives. */
export const VARIABLES: Readonly<Record<string, readonly [path: string, read: Reader]>> = {
  PLEAT_HOST: ['host', text],
  PLEAT_PORT: ['port', number],
  PLEAT_UPSTREAM: ['upstream', text],
  PLEAT_UPSTREAM_KEY: ['upstreamKey', text],
  PLEAT_CONTEXT_WINDOW: ['contextWindow', number],
  PLEAT_POLICY: ['policy', text],
  PLEAT_MODE: ['mode', text],
  PLEAT_SUMMARY_MODEL: ['summary.model', text],
  PLEAT_SUMMARY_IDLE_MS: ['summary.idleMs', number],
  PLEAT_SUMMARY_WAIT_MS: ['summary.waitMs', number],
  PLEAT_RECALL: ['recall.mode', text],
  PLEAT_EMBEDDING_MODEL: ['embeddingModel', text],
  PLEAT_RULES_FILE: ['rulesFile', text],
  PLEAT_MEMORY: ['memory.enabled', flag],
  PLEAT_MEMORY_DIR: ['memoryDir', text],
  PLEAT_MEMORY_USER_HEADER: ['memoryUserHeader', text],
  PLEAT_DATA_DIR: ['dataDir', text],
  PLEAT_REDIS_URL: ['redis.url', text],
  PLEAT_REDIS_PREFIX: ['redis.prefix', text],
  PLEAT_STORE_TRANSCRIPTS: ['store.transcripts', flag],
  PLEAT_ADMIN_TOKEN: ['adminToken', text],
  PLEAT_ALLOWED_HOSTS: ['allowedHosts', list],
  PLEAT_ALLOWED_ORIGINS: ['allowedOrigins', list],
  PLEAT_LOG_LEVEL: ['logLevel', text],
};

/** Values given as text by flags or the environment, and the name under which each setting was given. */
export interface Layer {
  readonly values: Tree;
  readonly names: Readonly<Record<string, string>>;
}

export function layerOf(given: NodeJS.ProcessEnv, nameOf: (variable: string) => string = String): Layer {
  let values: Tree = {};
  const names: Record<string, string> = {};
  for (const [variable, [path, read]] of Object.entries(VARIABLES)) {
    const value = given[variable]?.trim();
    if (!value) continue;
    values = merge(values, path.split('.').reduceRight((inner, key) => ({ [key]: inner }), read(value)) as Tree);
    names[path] = nameOf(variable);
  }
  return { values, names };
}
