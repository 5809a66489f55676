import { randomBytes } from 'node:crypto';
import { statfsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { open, type RootDatabase, type Transaction } from 'lmdb';
import { z } from 'zod';
import { eachPaced } from '../support/pace.js';
import type { Changes, WriteOptions } from './store.js';

/*
 * The released layout. Keys and values are UTF-8 text.
 *
 *   folder:<folder>         a Head, as JSON
 *   record:<id>:<name>      the record's text
 *   recent:<time>:<folder>  the folder's name; the time is 16 digits of microseconds
 *   trash:<id>              empty: these records belong to no folder, and are still to be deleted
 *   lease:<name>            a Holder, as JSON
 */

const headSchema = z.object({
  /** Records are keyed by an id, not by the name, so that a folder of any size is dropped in one short step. */
  id: z.string(),
  expires: z.number().nullable(),
  /** Its key under `recent:`. */
  listing: z.string().nullable(),
});
const holderSchema = z.object({ token: z.string(), expires: z.number() });

type Head = z.output<typeof headSchema>;
type Holder = z.output<typeof holderSchema>;

/** The default encoder gives control characters a meaning of their own. */
const keyEncoder = {
  writeKey: (key: string | Buffer, target: Buffer, start: number): number =>
    start + target.write(key.toString(), start),
  readKey: (source: Buffer, start: number, end: number): string => source.toString('utf8', start, end),
};

/** The keys that start with `stem:`. A semicolon follows the colon in ASCII. */
function under(stem: string): { start: string; end: string } {
  return { start: `${stem}:`, end: `${stem};` };
}

function isLive(entry: Head | Holder): boolean {
  return entry.expires === null || entry.expires > Date.now();
}

/** Beyond a write's own text, for the pages that it copies and for later deletions. */
export const SPARE_BYTES = 2 ** 20;

/** LMDB must not meet a full disk itself: a new store dies of SIGBUS, and a failed write prints to standard error. */
function requireRoom(path: string, bytes: number, reusableBytes: () => number): void {
  const { blocks, bavail, bsize } = statfsSync(path);
  const [free, needed] = [bavail * bsize, bytes + SPARE_BYTES];
  // Some virtual file systems report no size at all.
  if (blocks === 0 || free >= needed) return;
  // Freed pages can be used only some commits later, so the disk itself must have a little room too.
  if (free < SPARE_BYTES / 4 || free + reusableBytes() < needed) throw new Error('the disk is full');
}

type PageCounts = Record<
  'pageSize' | 'lastPageNumber' | 'treeBranchPageCount' | 'treeLeafPageCount' | 'overflowPages',
  number
>;

/** Folders and leases as keys. A method that changes anything must run inside a transaction. */
export class Tables {
  readonly db: RootDatabase<string, string>;
  readonly #path: string;
  #lastListed = 0;

  constructor(path: string) {
    this.#path = path;
    // Once its lock file has its blocks, a store can be read on a full disk.
    if (!statSync(join(path, 'lock.mdb'), { throwIfNoEntry: false })?.blocks) requireRoom(path, 0, () => 0);
    // With batching by event turn, a failed commit rejects a promise that no caller can catch.
    this.db = open({ path, noSubdir: false, encoding: 'string', keyEncoder, eventTurnBatching: false });
  }

  /** The file never shrinks, so the pages that deletions have freed in it count as room. */
  requireRoom(bytes: number): void {
    requireRoom(this.#path, bytes, () => {
      const pages = this.db.getStats() as PageCounts;
      const used = pages.treeBranchPageCount + pages.treeLeafPageCount + pages.overflowPages;
      return (pages.lastPageNumber - used) * pages.pageSize;
    });
  }

  read(folder: string, names: readonly string[]): (string | undefined)[] {
    const head = this.#liveHead(folder);
    return names.map((name) => head && this.db.get(`record:${head.id}:${name}`));
  }

  /** One snapshot, though other calls run between its slices. */
  async readAll(folder: string): Promise<Map<string, string>> {
    const records = new Map<string, string>();
    if (!this.db.doesExist(`folder:${folder}`)) return records;
    const transaction: Transaction = this.db.useReadTransaction();
    try {
      const head = this.#liveHead(folder);
      if (!head) return records;
      const range = under(`record:${head.id}`);
      await eachPaced(this.db.getRange({ ...range, transaction }), ({ key, value }) => {
        records.set(key.slice(range.start.length), value);
      });
      return records;
    } finally {
      transaction.done();
    }
  }

  recent(offset: number, limit: number): string[] {
    const { start, end } = under('recent');
    const folders: string[] = [];
    for (const { key, value: folder } of this.db.getRange({ start: end, end: start, reverse: true })) {
      if (folders.length >= offset + limit) break;
      if (this.#liveHead(folder)?.listing === key) folders.push(folder);
    }
    return folders.slice(offset);
  }

  write(folder: string, changes: Changes, { guard, listed, lasting }: WriteOptions, idleMs: number): boolean {
    if (guard && this.read(folder, [guard.name])[0] !== guard.expected?.toWellFormed()) return false;
    const old = this.#liveHead(folder);
    if (!old) this.drop(folder);
    const id = old?.id ?? randomBytes(9).toString('base64url');

    let added = false;
    for (const name of Object.keys(changes)) {
      const text = changes[name];
      if (typeof text === 'string') {
        this.db.putSync(`record:${id}:${name}`, text);
        added = true;
      } else this.db.removeSync(`record:${id}:${name}`);
    }

    if (added || this.#keys(`record:${id}`, 1).length > 0) {
      const expires = lasting || old?.expires === null ? null : Date.now() + idleMs;
      const listing = listed ? this.#list(folder, old) : (old?.listing ?? null);
      this.db.putSync(`folder:${folder}`, JSON.stringify({ id, expires, listing } satisfies Head));
    } else this.drop(folder);
    return true;
  }

  drop(folder: string): void {
    const head = this.#json(headSchema, `folder:${folder}`);
    this.db.removeSync(`folder:${folder}`);
    if (!head) return;
    if (head.listing) this.db.removeSync(head.listing);
    this.db.putSync(`trash:${head.id}`, '');
  }

  /** Deletes about `limit` keys of dropped folders. True once none is left. */
  emptyTrash(limit: number): boolean {
    let left = limit;
    for (const mark of this.#keys('trash', limit)) {
      const keys = this.#keys(mark.replace('trash', 'record'), left);
      for (const key of keys) this.db.removeSync(key);
      if (keys.length < left) this.db.removeSync(mark);
      left -= keys.length + 1;
      if (left <= 0) return false;
    }
    return true;
  }

  /** Drops what has expired among `limit` keys from `start`. Returns the key to go on from, if any. */
  expire(kind: 'folder' | 'lease', start: string | undefined, limit: number): string | undefined {
    const range = under(kind);
    const keys = [...this.db.getKeys({ start: start ?? range.start, end: range.end, limit: limit + 1 })];
    for (const key of keys.slice(0, limit)) {
      const entry = this.#json<Head | Holder>(kind === 'folder' ? headSchema : holderSchema, key);
      if (entry && isLive(entry)) continue;
      if (kind === 'folder') this.drop(key.slice(range.start.length));
      else this.db.removeSync(key);
    }
    return keys[limit];
  }

  /** Gives the lease to `token` for `ms` (0 frees it), if its holder is `expected`. */
  pass(name: string, expected: string | undefined, token: string, ms: number): boolean {
    const key = `lease:${name}`;
    const holder = this.#json(holderSchema, key);
    if ((holder && isLive(holder) ? holder.token : undefined) !== expected) return false;
    if (ms === 0) this.db.removeSync(key);
    else this.db.putSync(key, JSON.stringify({ token, expires: Date.now() + ms } satisfies Holder));
    return true;
  }

  #list(folder: string, old: Head | undefined): string {
    if (old?.listing) this.db.removeSync(old.listing);
    this.#lastListed = Math.max(Date.now() * 1000, this.#lastListed + 1);
    const listing = `recent:${this.#lastListed}:${folder}`;
    this.db.putSync(listing, folder);
    return listing;
  }

  #liveHead(folder: string): Head | undefined {
    const head = this.#json(headSchema, `folder:${folder}`);
    return head && isLive(head) ? head : undefined;
  }

  /** A damaged entry counts as none. Else it would stop every list and sweep that comes past it, for good. */
  #json<T>(schema: z.ZodType<T>, key: string): T | undefined {
    const text = this.db.get(key);
    try {
      return text === undefined ? undefined : schema.parse(JSON.parse(text));
    } catch {
      return undefined;
    }
  }

  #keys(stem: string, limit: number): string[] {
    return [...this.db.getKeys({ ...under(stem), limit })];
  }
}
