import type { Command } from 'commander';
import { counterFor } from '../tokens/counter.js';
import { banner } from './banner.js';
import { closeOnSignal, dieOnCrash } from './lifetime.js';
import { openLog } from './log.js';
import { configFor, withSettingFlags } from './options.js';

async function serve(_options: unknown, command: Command): Promise<void> {
  const config = configFor(command);
  // Imported here, so that the other commands start without the server.
  const [{ openServices }, { startProxy }] = await Promise.all([
    import('../chat/services.js'),
    import('../server/app.js'),
  ]);
  dieOnCrash();
  const services = openServices(config, await openLog(config.settings));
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
