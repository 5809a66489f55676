import { type Command, InvalidArgumentError, Option } from 'commander';
import { type Config, layerOf, loadConfig } from '../config/load.js';
import type { Settings } from '../config/schema.js';
import { FORMATS } from '../formats/index.js';
import { openStore } from '../store/open.js';
import type { Store } from '../store/store.js';
import { silentLog } from '../support/log.js';

/** Each flag stands for a variable, and goes over it. */
const FLAGS = [
  ['upstream', 'url', 'PLEAT_UPSTREAM', "the model server's base URL"],
  ['host', 'address', 'PLEAT_HOST', 'the address to listen on'],
  ['port', 'number', 'PLEAT_PORT', 'the port to listen on'],
  ['window', 'tokens', 'PLEAT_CONTEXT_WINDOW', "the model's window, if the server does not tell it"],
  ['policy', 'name', 'PLEAT_POLICY', 'compact, slide, truncate or off'],
  ['mode', 'name', 'PLEAT_MODE', 'auto, compact, balanced, detail, story or a profile'],
  ['summary-model', 'name', 'PLEAT_SUMMARY_MODEL', 'the model that writes summaries, or none'],
  ['data-dir', 'folder', 'PLEAT_DATA_DIR', "the embedded store's folder"],
  ['redis-url', 'url', 'PLEAT_REDIS_URL', 'keep everything in this Redis'],
  ['log-level', 'level', 'PLEAT_LOG_LEVEL', 'trace, debug, info, warn, error or silent'],
] as const;

type Flag = (typeof FLAGS)[number][0];

const camelCase = (flag: string): string => flag.replace(/-(\w)/g, (_, letter: string) => letter.toUpperCase());

export function wholeNumber(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number from 1.');
  return Number(text);
}

/** Gives a command the flags that are named, or all of them. */
export function withSettingFlags(command: Command, ...only: Flag[]): Command {
  for (const [flag, value, , help] of FLAGS) {
    if (only.length === 0 || only.includes(flag)) command.option(`--${flag} <${value}>`, help);
  }
  return command;
}

/** The settings as a command sees them: its flags over the environment over the YAML file. */
export function configFor(command: Command): Config {
  const options = command.optsWithGlobals<Record<string, unknown>>();
  const given = FLAGS.flatMap(([flag, , variable]) => {
    const value = options[camelCase(flag)];
    return value === undefined ? [] : [[variable, String(value)]];
  });
  const flagOf = (variable: string): string => `--${FLAGS.find((flag) => flag[2] === variable)?.[0]}`;
  const file = typeof options.config === 'string' ? options.config : undefined;
  return loadConfig({ env: process.env, file, flags: layerOf(Object.fromEntries(given), flagOf) });
}

/** Opens the store for the length of one command. A server may have it open too. The command reports faults itself. */
export async function withStore<T>(settings: Settings, work: (store: Store) => Promise<T>): Promise<T> {
  const store = openStore(settings, silentLog());
  try {
    return await work(store);
  } finally {
    await store.close();
  }
}

export function formatOption(): Option {
  const ids = FORMATS.map(({ id }) => id).join(', ');
  return new Option('--format <name>', `the wire format: ${ids} (default: told from the file)`).argParser((name) => {
    const format = FORMATS.find(({ id }) => id === name.toLowerCase());
    if (!format) throw new InvalidArgumentError(`Allowed: ${ids}.`);
    return format;
  });
}
