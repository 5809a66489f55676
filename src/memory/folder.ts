import { type FSWatcher, statSync, watch } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { setImmediate as nextTick } from 'node:timers/promises';
import type { Logger } from 'pino';
import { Serial } from '../support/serial.js';
import { type Catalogue, NO_PAGES, updated } from './catalogue.js';
import { EXTENSION } from './page.js';
import { emptyScan, rescan, scan, stampOf } from './scan.js';

/** Up to this many pages, looking at every file for every turn is cheap, and right on any file system. */
const WATCHED_FROM = 200;
/** A watcher hears nothing of another machine's edits, so a watched folder in use is looked over this often. */
const SWEEP_MS = 10_000;
/** In a flood of changes the system may drop some, so after this many names every file is looked at. */
const MOST_HEARD = 100;

/** One owner's pages, kept in step with the disk. */
export class Folder {
  readonly #root: string;
  readonly #log: Logger;
  readonly #turns = new Serial();
  #scan = emptyScan();
  #catalogue = NO_PAGES;
  #watchers: FSWatcher[] = [];
  /** Watchers were on every folder before the last scan began, and still are. */
  #isWatched = false;
  /** The paths that they have named since, and the folders of those. */
  #heard = new Set<string>();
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
    if (this.#watchers.length > 0) {
      // Two turns of the event loop hold one whole poll, which delivers what the watchers have heard.
      await nextTick();
      await nextTick();
    }
    if (!this.#isQuiet()) await this.#turns.run('', () => this.#refresh());
    if (this.#isWatched && Date.now() - this.#scannedAt > SWEEP_MS) this.#sweep();
    return this.#catalogue;
  }

  /** The names of the files that are no pages, in the folders that `current` last found. */
  async otherFiles(): Promise<string[]> {
    const names: string[][] = [];
    for (const folder of this.#scan.folders.keys()) {
      const entries = await readdir(join(this.#root, folder), { withFileTypes: true }).catch(() => []);
      names.push(entries.flatMap((entry) => (entry.isDirectory() || EXTENSION.test(entry.name) ? [] : entry.name)));
    }
    return names.flat();
  }

  close(): void {
    this.#isClosed = true;
    this.#unwatch();
  }

  #isQuiet(): boolean {
    return this.#isWatched && this.#heard.size === 0 && this.#changedFolders().length === 0;
  }

  /** A file that is added, removed or replaced shows in its folder's stamp, on a network volume too. */
  #changedFolders(): string[] {
    return [...this.#scan.folders].flatMap(([folder, stamp]) => {
      const stats = statSync(join(this.#root, folder), { throwIfNoEntry: false });
      return stamp !== undefined && stats !== undefined && stampOf(stats) === stamp ? [] : folder;
    });
  }

  /** In the background, once the turn that is waiting has its answer. */
  #sweep(): void {
    this.#scannedAt = Date.now();
    nextTick()
      .then(() => this.#turns.run('', () => this.#read()))
      .catch(() => this.#unwatch());
  }

  async #refresh(): Promise<void> {
    // Whoever waited behind another's scan needs none of their own.
    if (this.#isQuiet()) return;
    const heard = this.#heard;
    // A folder that changed unheard was changed from another machine.
    const isExplained = this.#isWatched && this.#changedFolders().every((folder) => heard.has(folder));
    this.#isWatched = false;
    this.#heard = new Set();
    if (!isExplained) {
      this.#scannedAt = Date.now();
      this.#watch();
    }
    await this.#read(isExplained ? heard : undefined);
  }

  async #read(touched?: ReadonlySet<string>): Promise<void> {
    const watchers = this.#watchers;
    const found = (touched && rescan(this.#root, this.#scan, touched)) ?? (await scan(this.#root, this.#scan));
    this.#catalogue = await updated(this.#catalogue, found.pages);
    if (found.skipped.size > this.skipped.size) {
      this.#log.warn(`Some files in ${this.#root} are not used. "pleat memory lint" says why`);
    }
    if ([...found.folders.keys()].some((folder) => !this.#scan.folders.has(folder))) this.#unwatch();
    this.#scan = found;
    this.#isWatched = watchers.length > 0 && watchers === this.#watchers;
  }

  #watch(): void {
    this.#unwatch();
    if (this.#isClosed || this.#scan.pages.size < WATCHED_FROM) return;
    try {
      for (const folder of this.#scan.folders.keys()) {
        const watcher = watch(join(this.#root, folder), { persistent: false }, (_, name) => this.#hear(folder, name));
        this.#watchers.push(watcher.on('error', () => this.#unwatch()));
      }
    } catch {
      // Without watchers, every turn scans.
      this.#unwatch();
    }
  }

  #hear(folder: string, name: string | null): void {
    const path = folder ? `${folder}/${name}` : `${name}`;
    // A watcher follows its folder when that is moved or deleted, and reports this under the folder's own name.
    const isFolder = this.#scan.folders.has(path) || name === basename(folder || this.#root);
    if (name === null || isFolder || this.#heard.size > MOST_HEARD) this.#unwatch();
    else this.#heard.add(folder).add(path);
  }

  #unwatch(): void {
    for (const watcher of this.#watchers) watcher.close();
    this.#watchers = [];
    this.#isWatched = false;
  }
}
