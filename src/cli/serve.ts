import type { Command } from 'commander';
import { openServices } from '../chat/services.js';
import { type RunningProxy, startProxy } from '../server/app.js';
import { counterFor } from '../tokens/counter.js';
import { banner } from './banner.js';
import { openLog } from './log.js';
import { configFor, withSettingFlags } from './options.js';

/** The first signal lets running replies finish. A second one ends the process at once, as it would by default. */
export function closeOnSignal(proxy: Pick<RunningProxy, 'close'>): void {
  const signals = ['SIGTERM', 'SIGINT'] as const;
  const close = async (): Promise<void> => {
    for (const signal of signals) process.off(signal, close);
    await proxy.close();
    process.exit();
  };
  for (const signal of signals) process.on(signal, close);
}

async function serve(_options: unknown, command: Command): Promise<void> {
  const config = configFor(command);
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
