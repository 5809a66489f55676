import { type Logger, pino } from 'pino';
import type { Settings } from '../config/schema.js';
import { openStore } from '../store/open.js';
import type { Store } from '../store/store.js';

/** A command says itself what went wrong, so a log would say it twice. */
export const silentLog = (): Logger => pino({ level: 'silent' });

/** Opens the store for the length of one command. A server may have it open too. */
export async function withStore<T>(settings: Settings, work: (store: Store) => Promise<T>): Promise<T> {
  const store = openStore(settings, silentLog());
  try {
    return await work(store);
  } finally {
    await store.close();
  }
}
