import { inspect } from 'node:util';
import type { RunningProxy } from '../server/app.js';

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

/** Node's own exit would wait for ever on a write to the embedded store, and no supervisor restarts what hangs. */
export function dieOnCrash(): void {
  process.on('uncaughtException', (error) => {
    process.stderr.write(`${inspect(error)}\n`);
    process.kill(process.pid, 'SIGKILL');
  });
}
