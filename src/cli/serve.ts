import type { Command } from 'commander';
import { openLog } from '../support/log.js';
import { counterFor } from '../tokens/counter.js';
import { banner } from './banner.js';
import { closeOnSignal, dieOnCrash } from './lifetime.js';
import { configFor, withSettingFlags } from './options.js';

async function serve(_options: unknown, command: Command): Promise<void> {
  const config = configFor(command);
  // Imported here, so that the other commands start without the server.
  const [{ openServices }, { startProxy }] = await Promise.all([
    import('../pipeline/services.js'),
    import('../server/app.js'),
  ]);
  dieOnCrash();
  const log = await openLog(config.settings);
  // lmdb prints the trace of a failed commit, which would break a log of JSON lines.
  console.error = (...parts: unknown[]) => log.error(parts.join(' '));
  for (const warning of config.warnings) log.warn(warning);
  const services = openServices(config, log);
  // Loaded now, so that the first chat does not wait for the token tables.
  counterFor('');
  const proxy = await startProxy(services);
  closeOnSignal(proxy);
  console.log((await banner(services, proxy.origin)).join('\n'));
}

export function addServeCommand(program: Command): void {
  withSettingFlags(program.command('serve', { isDefault: true }))
    .description('run the proxy (the default)')
    .action(serve);
}
