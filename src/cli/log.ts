import { destination, type Logger, pino } from 'pino';
import type { Settings } from '../config/schema.js';

/** Readable in a terminal, JSON elsewhere. It goes to standard error, so that a command's output stays its own. */
export async function openLog({ logLevel: level }: Pick<Settings, 'logLevel'>): Promise<Logger> {
  const options = { level, base: null };
  if (!process.stderr.isTTY) return pino(options, destination(2));
  const { PinoPretty } = await import('pino-pretty');
  return pino(options, PinoPretty({ destination: 2, sync: true, singleLine: true, translateTime: 'SYS:HH:MM:ss' }));
}
