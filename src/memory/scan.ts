import { lstatSync, readdirSync, readFileSync, type Stats, statSync } from 'node:fs';
import { join } from 'node:path';
import { causeOf, codeOf, decode } from '../config/files.js';
import { eachPaced } from '../support/pace.js';
import { EXTENSION, type Page, parsePage } from './page.js';

export const PAGE_BYTES = 2 ** 20;
const FOLDER_BYTES = 32 * 2 ** 20;
/** Every file counts for at least this much, which bounds their number too. */
const LEAST_BYTES = 1024;
/** File times move in ticks, so a file this fresh can change again and keep its stamp. */
const TICK_MS = 20;

/** What one look at a folder found. Paths are relative to it. */
export interface Scan {
  readonly pages: Map<string, Page>;
  /** Why each of these is not used. */
  readonly skipped: Map<string, string>;
  /** Of pages. */
  readonly stamps: Map<string, string | undefined>;
  /** The stamps of the folder itself, as '', and of those inside it. */
  readonly folders: Map<string, string | undefined>;
}

export function emptyScan(): Scan {
  return { pages: new Map(), skipped: new Map(), stamps: new Map(), folders: new Map() };
}

/** Undefined where it cannot be trusted to change with the content. */
export function stampOf({ ino, size, mtimeMs, ctimeMs }: Stats): string | undefined {
  return Math.abs(Date.now() - ctimeMs) < TICK_MS ? undefined : `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
}

/**
 * Reads the pages under `root` that have changed since `last`. The calls are synchronous, in slices of time,
 * since a trip through the thread pool for each of thousands of files costs several times as much.
 */
export async function scan(root: string, last: Scan): Promise<Scan> {
  const found = emptyScan();
  let bytes = 0;

  function readPage(path: string): void {
    const stats = lstatSync(`${root}/${path}`);
    if (!stats.isFile()) throw new Error('it is a link or a device, and no plain file');
    if (stats.size > PAGE_BYTES) throw new Error('it is over 1 MB. Split it');
    bytes += Math.max(stats.size, LEAST_BYTES);
    if (bytes > FOLDER_BYTES) throw new Error('the folder holds over 32 MB of pages');
    const stamp = stampOf(stats);
    let page = last.pages.get(path);
    if (!page || stamp === undefined || stamp !== last.stamps.get(path)) {
      const fresh = parsePage(path, decode(readFileSync(`${root}/${path}`)), stats.mtimeMs);
      if (fresh.version !== page?.version || fresh.modifiedMs !== page.modifiedMs) page = fresh;
    }
    found.pages.set(path, page);
    found.stamps.set(path, stamp);
  }

  function* walk(folder: string): Generator<void> {
    found.folders.set(folder, stampOf(statSync(join(root, folder))));
    for (const entry of readdirSync(join(root, folder), { withFileTypes: true })) {
      if (entry.name.startsWith('.')) continue;
      const path = folder ? `${folder}/${entry.name}` : entry.name;
      try {
        if (entry.isDirectory()) yield* walk(path);
        else if (EXTENSION.test(path)) yield readPage(path);
      } catch (error) {
        if (codeOf(error) !== 'ENOENT') found.skipped.set(path, causeOf(error));
      }
    }
  }

  try {
    await eachPaced(walk(''));
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error;
  }
  return found;
}
