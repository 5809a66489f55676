import { type FSWatcher, statSync, watch } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTick } from 'node:timers/promises';
import type { Logger } from 'pino';
import { Serial } from '../support/serial.js';
import { type Catalogue, NO_PAGES, updated } from './catalogue.js';
import { emptyScan, scan, stampOf } from './scan.js';

/** Up to this many pages, looking at every file for every turn is cheap, and right on any file system. */
const WATCHED_FROM = 200;
/** A watcher hears nothing of another machine's edits, so a watched folder in use is looked over this often. */
const SWEEP_MS = 10_000;

/** One owner's pages, kept in step with the disk. */
export class Folder {
  readonly #root: string;
  readonly #log: Logger;
  readonly #turns = new Serial();
  #scan = emptyScan();
  #catalogue = NO_PAGES;
  #watchers: FSWatcher[] = [];
  /** Watchers were in place before the last scan began, and have heard nothing since. */
  #isQuiet = false;
  #scannedAt = 0;
  #isClosed = false;

  constructor(root: string, log: Logger) {
    this.#root = root;
    this.#log = log;
  }

  /** Why each of these files is not used. */
  get skipped(): ReadonlyMap<string, string> {
    return this.#scan.skipped;
  }

  /** The pages as they are on disk now. */
  async current(): Promise<Catalogue> {
    if (this.#isQuiet) {
      // Two turns of the event loop hold one whole poll, which delivers what the watchers have heard.
      await nextTick();
      await nextTick();
    }
    if (!this.#isQuiet || !this.#foldersAreSame()) return this.#refresh();
    if (Date.now() - this.#scannedAt > SWEEP_MS) this.#sweep();
    return this.#catalogue;
  }

  close(): void {
    this.#isClosed = true;
    this.#unwatch();
  }

  /** A file that is added, removed or replaced shows in its folder's stamp, on a network volume too. */
  #foldersAreSame(): boolean {
    return [...this.#scan.folders].every(([folder, stamp]) => {
      const stats = statSync(join(this.#root, folder), { throwIfNoEntry: false });
      return stamp !== undefined && stats !== undefined && stampOf(stats) === stamp;
    });
  }

  /** In the background, once the turn that is waiting has its answer. */
  #sweep(): void {
    this.#scannedAt = Date.now();
    nextTick()
      .then(() => this.#refresh(true))
      .catch(() => this.#unwatch());
  }

  #refresh(isSweep = false): Promise<Catalogue> {
    this.#scannedAt = Date.now();
    return this.#turns.run('', async () => {
      // Whoever waited behind another's scan needs none of their own.
      if (!isSweep && this.#isQuiet && this.#foldersAreSame()) return this.#catalogue;
      if (!isSweep) this.#watch();
      const watchers = this.#watchers;
      const found = await scan(this.#root, this.#scan);
      this.#catalogue = await updated(this.#catalogue, found.pages);
      if (found.skipped.size > this.skipped.size) {
        this.#log.warn(`Some files in ${this.#root} are not used. "pleat memory lint" says why`);
      }
      const areAllWatched = [...found.folders.keys()].every((folder) => this.#scan.folders.has(folder));
      this.#scan = found;
      this.#isQuiet = areAllWatched && watchers.length > 0 && watchers === this.#watchers;
      return this.#catalogue;
    });
  }

  #watch(): void {
    this.#unwatch();
    if (this.#isClosed || this.#scan.pages.size < WATCHED_FROM) return;
    const heard = (): void => this.#unwatch();
    try {
      for (const folder of this.#scan.folders.keys()) {
        this.#watchers.push(watch(join(this.#root, folder), { persistent: false }, heard).on('error', heard));
      }
    } catch {
      // Without watchers, every turn scans.
      this.#unwatch();
    }
  }

  #unwatch(): void {
    for (const watcher of this.#watchers) watcher.close();
    this.#watchers = [];
    this.#isQuiet = false;
  }
}
