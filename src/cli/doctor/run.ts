import type { Command } from 'commander';
import type { Config } from '../../config/load.js';
import { assertSafeToListen } from '../../server/access.js';
import { openStore } from '../../store/open.js';
import { type Store, StoreEvicts } from '../../store/store.js';
import { describeStop } from '../../summarizer/brake.js';
import { stoppedModels } from '../../summarizer/stopped.js';
import { Cache } from '../../support/cache.js';
import { silentLog } from '../../support/log.js';
import { counted } from '../../support/numbers.js';
import { Upstreams } from '../../upstream/upstreams.js';
import { configFor } from '../options.js';
import { harmless } from '../terminal.js';
import { type Finding, fault, messageOf, note, ok } from './finding.js';
import { examineRules } from './rules.js';
import { examineSearch } from './search.js';
import { examineUpstreams } from './upstreams.js';

const INDENT = ' '.repeat(18);
const KEEP_KEYS =
  "Change it in redis.conf or in your provider's settings. If others use this Redis as a cache, give Pleat its own.";

async function examineStore(store: Store, { settings }: Config): Promise<Finding> {
  const advice = settings.redis.url
    ? "Start Redis, or correct its address and password in PLEAT_REDIS_URL. Without that setting, Pleat's own store is used."
    : 'Make the folder writable for this user, with room on its disk, or name another with PLEAT_DATA_DIR.';
  return store.check().then(
    () => ok('Store', `${store.description} can be read and written`),
    (error: unknown) => fault('Store', messageOf(error), error instanceof StoreEvicts ? KEEP_KEYS : advice),
  );
}

/** One good summary does not show that a model helps, so the running Pleat's own verdict is given too. */
async function examineStops(store: Store): Promise<Finding[]> {
  const advice = 'Set PLEAT_SUMMARY_MODEL (summary.model) to a larger model, or restart Pleat to have it ask at once.';
  // A store that fails has its own finding.
  const stopped = await stoppedModels(store).catch(() => []);
  return [...stopped].map(([model, restMs]) => note('Summaries', describeStop(model, restMs), advice));
}

async function* examine(command: Command, model: string | undefined): AsyncGenerator<Finding> {
  let config: Config;
  let store: Store;
  try {
    config = configFor(command);
    assertSafeToListen(config.settings);
    store = openStore(config.settings, silentLog());
  } catch (error) {
    return yield fault(
      'Config',
      messageOf(error),
      'Pleat does not start until this is corrected. Nothing else was checked.',
    );
  }
  const upstreams = new Upstreams({ settings: config.settings, log: silentLog(), cache: new Cache() });
  try {
    yield ok('Config', config.file ? `${config.file} is valid` : 'the settings are valid; there is no config file');
    for (const warning of config.warnings) yield note('Config', warning, 'In quotes, all of a text is used.');
    yield* examineRules(config);
    yield await examineStore(store, config);
    yield await examineSearch(config.settings);
    yield* examineUpstreams(config, upstreams, model);
    yield* await examineStops(store);
  } finally {
    await Promise.all([upstreams.close(), store.close()]);
  }
}

function show({ level, subject, text, advice }: Finding): string {
  const lines = harmless(advice ? `${text}\n-> ${advice}` : text).replaceAll('\n', `\n${INDENT}`);
  return `${(level === 'fault' ? 'FAULT' : level).padEnd(7)}${subject.padEnd(11)}${lines}`;
}

/** Prints each finding as it comes, since a model may take minutes to load. */
export async function runDoctor(command: Command, model: string | undefined): Promise<void> {
  let faults = 0;
  for await (const finding of examine(command, model)) {
    console.log(show(finding));
    if (finding.level === 'fault') faults++;
  }
  console.log(`\n${faults === 0 ? 'No faults' : counted(faults, 'fault')} found.`);
  if (faults > 0) process.exitCode = 1;
}
