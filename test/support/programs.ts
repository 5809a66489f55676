import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

/**
 * The path of the first of these programs that is on PATH. With none, the tests that need it are to be skipped,
 * and a line says so. Under CI it throws instead, so that a green run has run everything.
 */
export function findProgram(...names: string[]): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const path = names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  if (path) return path;
  const missing = `${names.join(' or ')} is not on PATH`;
  if (process.env.CI) throw new Error(`${missing}, and no test may be skipped when CI is set`);
  process.stderr.write(`${missing}: skipping the tests that need it\n`);
  return undefined;
}
