import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import { DISK, decode, type Files, ifMissing, savedLike } from '../config/files.js';
import { phraseOf } from '../search/bm25.js';
import { Refusal, requireVersion } from '../support/api-error.js';
import { eachPaced } from '../support/pace.js';
import { Serial } from '../support/serial.js';
import { isBlank, searchable } from '../support/text.js';
import { type Catalogue, headingOf, type Part } from './catalogue.js';
import { excerptOf } from './excerpts.js';
import { Folder } from './folder.js';
import { type Graph, graphOf, type Link, linkFinder } from './links.js';
import { type Ask, contradictionsIn, type Finding, lintPages, STALE_DAYS } from './lint.js';
import { checkOwner, fileNameFor, isOwner, keyOf } from './names.js';
import { asTitle, formatPage, type Note, type Page, parsePage, redated, type Source } from './page.js';
import { PAGE_BYTES } from './scan.js';
import { search } from './search.js';
import { lineOfNewSecret } from './secrets.js';
import { laterThan, timeOf } from './subjects.js';

const CACHE_BYTES = 192 * 2 ** 20;
const FOLDER_BYTES = 8192;
const EXCERPT_CHARACTERS = 300;
const PARTS_PER_PAGE = 8;

export type Listing = Pick<Page, 'path' | 'title' | 'tags' | 'modifiedMs'>;
export type Hit = Pick<Page, 'path' | 'title'> & { readonly excerpt: string };

function checkSize(text: string): void {
  if (Buffer.byteLength(text) > PAGE_BYTES) throw new Refusal('invalid', 'A page holds at most 1 MB.');
}

function secretIn(place: string): Refusal {
  return new Refusal('invalid', `Not saved: ${place} looks as if it holds a key or password.`);
}

/** For a search as it is typed: whether each of its words begins a word of the page. */
function openingsTest(query: string): (page: Page) => boolean {
  const words = searchable(query).match(/[\p{L}\p{N}\p{M}]+/gu) ?? [];
  const patterns = words.map((word) => new RegExp(`(?<![\\p{L}\\p{N}])${word}`, 'u'));
  return (page) => {
    const text = searchable(`${headingOf(page)}\n${page.body}`);
    return words.length > 0 && patterns.every((word) => word.test(text));
  };
}

/** Every owner's pages. What a caller got wrong is thrown as a Refusal. */
export class Wiki {
  readonly root: string;
  readonly #log: Logger;
  readonly #writes = new Serial();
  readonly #folders = new LRUCache<string, { folder: Folder }>({
    maxSize: CACHE_BYTES,
    dispose: ({ folder }) => folder.close(),
    noDisposeOnSet: true,
  });

  constructor(root: string, log: Logger) {
    this.root = root;
    this.#log = log;
  }

  pathOf(owner: string, ...inside: string[]): string {
    checkOwner(owner);
    return join(this.root, owner, ...inside);
  }

  async owners(): Promise<string[]> {
    const entries = (await readdir(this.root, { withFileTypes: true }).catch(ifMissing)) ?? [];
    return entries.flatMap((entry) => (!entry.isFile() && isOwner(entry.name) ? entry.name : [])).sort();
  }

  async catalogue(owner: string): Promise<Catalogue> {
    const folder = this.#folderOf(owner);
    const catalogue = await folder.current();
    // A new entry, since the cache takes a new size only with a new value.
    if (this.#folders.peek(owner)?.folder === folder) {
      this.#folders.set(owner, { folder }, { size: Math.min(CACHE_BYTES, FOLDER_BYTES + catalogue.bytes) });
    }
    return catalogue;
  }

  /** The newest first. */
  async list(owner: string): Promise<Listing[]> {
    const listings = (await this.#pages(owner)).map(({ path, title, tags, modifiedMs }) => ({
      path,
      title,
      tags,
      modifiedMs,
    }));
    return listings.sort((a, b) => b.modifiedMs - a.modifiedMs);
  }

  /** `path` is only ever looked up among the pages that were found, so it cannot lead outside. */
  async read(owner: string, path: string): Promise<Page> {
    const page = (await this.catalogue(owner)).pages.get(path);
    if (!page) throw new Refusal('missing', 'There is no such page.');
    return page;
  }

  /** By words, with one hit for a page, and then by the starts of words. */
  async search(owner: string, query: string, limit = 20): Promise<Hit[]> {
    const [catalogue, phrases] = [await this.catalogue(owner), [phraseOf(query)]];
    const parts = new Map<Page, Part>();
    for (const part of search(catalogue, { phrases, limit: PARTS_PER_PAGE * limit })) {
      if (parts.size < limit && !parts.has(part.page)) parts.set(part.page, part);
    }
    const matches = openingsTest(query);
    await eachPaced(catalogue.pages.values(), (page) => {
      if (parts.size < limit && !parts.has(page) && matches(page)) parts.set(page, { page, from: 0, to: 0 });
    });
    return [...parts].map(([{ path, title }, part]) => ({
      path,
      title,
      excerpt: excerptOf(part, EXCERPT_CHARACTERS, phrases).text,
    }));
  }

  /**
   * Never overwrites: a title that is taken gets a number, unless that page says the same already. If other pages on the
   * subject have come since a chat saved that one, it gets the new date, and so has the last word again.
   */
  async create(
    owner: string,
    note: Note,
    source: Source = 'person',
    files: Files = DISK,
    atMs = Date.now(),
  ): Promise<{ page: Page; isNew: boolean }> {
    if (isBlank(note.title)) throw new Refusal('invalid', 'A page needs a title.');
    // A person may start a page with its title alone, but what comes from a chat is a fact.
    if (source !== 'person' && isBlank(note.content)) throw new Refusal('invalid', 'A memory needs some content.');
    const text = formatPage(note, source, atMs);
    checkSize(text);
    const line = lineOfNewSecret(`${note.title}\n${note.content}`);
    if (line) throw secretIn(line > 1 ? `line ${line - 1}` : 'the title, with what follows it,');
    const before = await this.catalogue(owner);
    const taken = new Map([...before.pages.values()].map((page) => [keyOf(page.path), page]));
    for (let attempt = 1; ; attempt++) {
      const path = fileNameFor(note.title, attempt);
      const file = this.pathOf(owner, path);
      let page = taken.get(keyOf(path));
      if (!page && (await files.create(file, text))) return { page: parsePage(path, text, Date.now()), isNew: true };
      // Another replica may have just written the same note.
      const catalogue = page ? before : await this.catalogue(owner);
      page ??= catalogue.pages.get(path);
      // Titles that differ, such as "F" and "F#", can have one file name.
      if (!page || keyOf(page.title) !== keyOf(asTitle(note.title))) continue;
      if (keyOf(page.body) !== keyOf(note.content)) continue;
      if (timeOf(page) >= atMs || !laterThan(page, catalogue, note.title)) return { page, isNew: false };
      const renewed = page.isFromChat && redated(page, atMs);
      if (renewed) return { page: await this.update(owner, page.path, renewed, page.version, files), isNew: true };
    }
  }

  /** Replaces the whole text of a page, if it is still at the `version` that was read. */
  async update(owner: string, path: string, text: string, version: string, files: Files = DISK): Promise<Page> {
    checkSize(text);
    await this.#change(owner, path, version, async (file, old) => {
      const line = lineOfNewSecret(text, old.text);
      if (line) throw secretIn(`line ${line}`);
      if (parsePage(path, text, 0).text !== old.text) await files.replace(file, await savedLike(file, text));
    });
    return this.read(owner, path);
  }

  async delete(owner: string, path: string, version?: string, files: Files = DISK): Promise<void> {
    await this.#change(owner, path, version, (file) => files.remove(file));
  }

  async graph(owner: string): Promise<Graph> {
    return graphOf(await this.#pages(owner), await this.#folderOf(owner).otherFiles());
  }

  /** Where a page's links lead, and the pages that link to it. */
  async linksOf(owner: string, path: string): Promise<{ links: Link[]; backlinks: Page[] }> {
    const pages = await this.#pages(owner);
    const linksIn = linkFinder(pages);
    const backlinks: Page[] = [];
    await eachPaced(pages, (page) => {
      if (page.path !== path && linksIn(page).some(({ to }) => to === path)) backlinks.push(page);
    });
    return { links: linksIn(await this.read(owner, path)), backlinks };
  }

  /** With `ask`, a model also compares pages on the same subject. */
  async lint(owner: string, options: { staleDays?: number; ask?: Ask | undefined } = {}): Promise<Finding[]> {
    const catalogue = await this.catalogue(owner);
    const skipped = [...this.#folderOf(owner).skipped];
    return [
      ...skipped.map(([path, cause]): Finding => ({ kind: 'unreadable', path, detail: `Not used: ${cause}.` })),
      ...lintPages([...catalogue.pages.values()], await this.graph(owner), options.staleDays ?? STALE_DAYS, Date.now()),
      ...(options.ask ? await contradictionsIn(catalogue, options.ask) : []),
    ];
  }

  close(): void {
    this.#folders.clear();
  }

  #change(
    owner: string,
    path: string,
    version: string | undefined,
    write: (file: string, old: Page) => Promise<void>,
  ): Promise<void> {
    return this.#writes.run(owner, async () => {
      const file = this.pathOf(owner, (await this.read(owner, path)).path);
      // From the disk, since an edit on another machine may not have been noticed yet.
      const old = parsePage(path, decode(await readFile(file)), 0);
      requireVersion(version, 'The page', { version: old.version, text: old.text });
      await write(file, old);
    });
  }

  async #pages(owner: string): Promise<Page[]> {
    return [...(await this.catalogue(owner)).pages.values()];
  }

  #folderOf(owner: string): Folder {
    const known = this.#folders.get(owner);
    if (known) return known.folder;
    const folder = new Folder(this.pathOf(owner), this.#log);
    this.#folders.set(owner, { folder }, { size: FOLDER_BYTES });
    return folder;
  }
}
