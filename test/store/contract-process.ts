import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { type Place, settingsFor } from './contract.js';

const SOURCE = fileURLToPath(new URL('../../src/store/open.ts', import.meta.url));

/** Node arguments that run `script` in a process of its own, with an open `store`. */
export function nodeArguments(place: Place, script: string): string[] {
  const program = `
    import { pino } from 'pino';
    import { runnerImport } from 'vite';
    const { module } = await runnerImport(${JSON.stringify(SOURCE)});
    const store = module.openStore(${JSON.stringify(settingsFor(place))}, pino({ level: 'silent' }));
    ${script};
    await store.close();`;
  return ['--input-type=module', '--eval', program];
}

/** Gathers the lines that a process prints. `ended` gives its exit code. */
export function follow(
  command: string,
  args: string[],
  env: NodeJS.ProcessEnv = {},
): { child: ChildProcess; lines: string[]; ended: Promise<number | null> } {
  const child = spawn(command, args, { env: { ...process.env, ...env }, stdio: ['ignore', 'pipe', 'inherit'] });
  onTestFinished(() => void child.kill('SIGKILL'));
  const lines: string[] = [];
  createInterface(child.stdout).on('line', (line) => lines.push(line));
  return { child, lines, ended: once(child, 'close').then(([code]) => code) };
}
