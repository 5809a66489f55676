import { lstatSync, readdirSync, readFileSync, type Stats, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { causeOf, codeOf, decode } from '../config/files.js';
import { eachPaced } from '../support/pace.js';
import { keyOf } from './names.js';
import { EXTENSION, type Page, parsePage } from './page.js';

export const PAGE_BYTES = 2 ** 20;
const FOLDER_BYTES = 32 * 2 ** 20;
/** Every file counts for at least this much, which bounds their number too. */
const LEAST_BYTES = 1024;
/** File times move in ticks, so a file this fresh can change again and keep its stamp. */
const TICK_MS = 20;

interface PageFile {
  readonly stamp: string | undefined;
  /** What it counts for. */
  readonly bytes: number;
}

/** What one look at a folder found. Paths are relative to it. */
export interface Scan {
  readonly pages: Map<string, Page>;
  /** Why each of these is not used. */
  readonly skipped: Map<string, string>;
  readonly files: Map<string, PageFile>;
  /** The stamps of the folder itself, as '', and of those inside it. */
  readonly folders: Map<string, string | undefined>;
  bytes: number;
}

export function emptyScan(): Scan {
  return { pages: new Map(), skipped: new Map(), files: new Map(), folders: new Map(), bytes: 0 };
}

/** Undefined where it cannot be trusted to change with the content. */
export function stampOf({ ino, size, mtimeMs, ctimeMs }: Stats): string | undefined {
  return Math.abs(Date.now() - ctimeMs) < TICK_MS ? undefined : `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
}

/** Adds a page to `found`: the one in `last` if its file is the same. Throws if it cannot be used. */
function takePage(found: Scan, root: string, path: string, last: Scan): void {
  const stats = lstatSync(`${root}/${path}`);
  if (!stats.isFile()) throw new Error('it is a link or a device, and no plain file');
  if (stats.size > PAGE_BYTES) throw new Error('it is over 1 MB. Split it');
  const bytes = Math.max(stats.size, LEAST_BYTES);
  found.bytes += bytes;
  if (found.bytes > FOLDER_BYTES) throw new Error('the folder holds over 32 MB of pages');
  const stamp = stampOf(stats);
  let page = last.pages.get(path);
  if (!page || stamp === undefined || stamp !== last.files.get(path)?.stamp) {
    const fresh = parsePage(path, decode(readFileSync(`${root}/${path}`)), stats.mtimeMs);
    if (fresh.version !== page?.version || fresh.modifiedMs !== page.modifiedMs) page = fresh;
  }
  found.pages.set(page.path, page);
  found.files.set(page.path, { stamp, bytes });
}

/** `last` with only these paths looked at again. Undefined where that is not enough, and a whole scan is needed. */
export function rescan(root: string, last: Scan, touched: ReadonlySet<string>): Scan | undefined {
  // Where a file system ignores letter case, a renamed file would be found under both of its names.
  const isRespelled = new Set([...touched].map(keyOf)).size < touched.size;
  if (isRespelled || last.bytes > FOLDER_BYTES) return undefined;
  const { pages, skipped, files, folders, bytes } = last;
  const found = {
    pages: new Map(pages),
    skipped: new Map(skipped),
    files: new Map(files),
    folders: new Map(folders),
    bytes,
  };
  try {
    for (const path of touched) {
      if (folders.has(path)) found.folders.set(path, stampOf(statSync(join(root, path))));
      if (folders.has(path) || basename(path).startsWith('.')) continue;
      found.bytes -= files.get(path)?.bytes ?? 0;
      for (const map of [found.pages, found.skipped, found.files]) map.delete(path);
      const stats = lstatSync(join(root, path), { throwIfNoEntry: false });
      if (stats?.isDirectory()) return undefined;
      if (stats && EXTENSION.test(path)) takePage(found, root, path, last);
    }
    return found;
  } catch {
    // The whole scan names the cause.
    return undefined;
  }
}

/**
 * Reads the pages under `root` that have changed since `last`. The calls are synchronous, in slices of time,
 * since a trip through the thread pool for each of thousands of files costs several times as much.
 */
export async function scan(root: string, last: Scan): Promise<Scan> {
  const found = emptyScan();

  function* walk(folder: string): Generator<void> {
    found.folders.set(folder, stampOf(statSync(join(root, folder))));
    for (const entry of readdirSync(join(root, folder), { withFileTypes: true })) {
      if (entry.name.startsWith('.')) continue;
      const path = folder ? `${folder}/${entry.name}` : entry.name;
      try {
        if (entry.isDirectory()) yield* walk(path);
        else if (EXTENSION.test(path)) yield takePage(found, root, path, last);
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
