// The built `pleat` as a process of its own, which sees none of this machine's settings or data.
import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { clientOf } from './proxy.js';

const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

const quoted = (word) => `'${word.replaceAll("'", `'\\''`)}'`;

/**
 * Starts it, and kills it when the test ends. Its home and working folder is a new one, unless `home` names
 * that of an earlier process. With `terminal`, it runs under util-linux's `script`, and all it says is in `stdout`.
 * `via` is a command that starts it.
 */
export function spawnPleat(args, { env = {}, home = undefined, input = '', terminal = false, via = [] } = {}) {
  const folder = home ?? mkdtempSync(join(tmpdir(), 'pleat-cli-'));
  const line = [...via, process.execPath, MAIN, ...args];
  const [program, ...rest] = terminal ? ['script', '-qefc', `exec ${line.map(quoted).join(' ')}`, '/dev/null'] : line;
  const child = spawn(program, rest, {
    cwd: folder,
    env: {
      PATH: process.env.PATH,
      HOME: folder,
      TMPDIR: folder,
      PLEAT_DATA_DIR: join(folder, 'data'),
      PLEAT_EMBEDDING_MODEL: 'none',
      ...env,
    },
  });
  const self = {
    child,
    home: folder,
    stdout: '',
    stderr: '',
    /** Resolves to `{ code, signal, stdout, stderr }`. */
    ended: new Promise((resolve) => {
      child.once('close', (code, signal) => resolve({ code, signal, stdout: self.stdout, stderr: self.stderr }));
    }),
    stop(signal = 'SIGTERM') {
      child.kill(signal);
      return self.ended;
    },
    /** Resolves to the match once standard output has one, and fails if the process ends first. */
    printed: (pattern) =>
      new Promise((resolve, reject) => {
        const look = () =>
          pattern.test(self.stdout) && child.stdout.off('data', look) && resolve(pattern.exec(self.stdout));
        child.stdout.on('data', look);
        look();
        self.ended.then(({ code }) => reject(new Error(`pleat ended with ${code}:\n${self.stdout}${self.stderr}`)));
      }),
  };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      self[name] += text;
    });
  }
  if (!terminal) child.stdin.end(input);
  onTestFinished(async () => {
    await self.stop('SIGKILL');
    if (!home) rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  });
  return self;
}

/** Runs a command to its end. */
export const runPleat = (args, options = {}) => spawnPleat(args, options).ended;

/** Serves on a free port in front of `server`. Resolves once the banner is out, with `chat` and `post`. */
export async function startPleat(server, { args = [], env = {}, ...options } = {}) {
  const settings = { PLEAT_UPSTREAM: server.url, PLEAT_PORT: '0', PLEAT_SUMMARY_IDLE_MS: '0', ...env };
  const pleat = spawnPleat(args, { ...options, env: settings });
  const [, origin] = await pleat.printed(/Base URL +(\S+)\/v1.*Inspector [^\n]*\n/s);
  return Object.assign(pleat, { origin, url: `${origin}/v1`, ...clientOf(origin) });
}
