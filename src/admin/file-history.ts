import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { isAbsolute, join, relative } from 'node:path';
import { z } from 'zod';
import { FileQueue } from '../config/file-queue.js';
import { DISK, type Files, ifMissing } from '../config/files.js';
import { EXTENSION } from '../memory/page.js';
import { KEPT_CHANGES } from '../session/undo.js';
import { Refusal } from '../support/api-error.js';
import { shortHash } from '../support/hash.js';
import { OVERTAKEN, TOO_OLD, undoTitle } from './changes.js';
import type { ChangeView, Outcome } from './views.js';

/** `before` is a file's text and `after` its hash, each null for no file. */
const stepSchema = z.object({
  path: z.string().refine((path) => !isAbsolute(path) && !path.split(/[/\\]/).includes('..')),
  before: z.string().nullable(),
  after: z.string().nullable(),
});
const entrySchema = z.object({
  id: z.string(),
  atMs: z.number(),
  title: z.string(),
  steps: z.array(stepSchema),
  /** The id of the entry that this one took back. */
  undoes: z.string().optional(),
});

type Step = z.output<typeof stepSchema>;
type Entry = z.output<typeof entrySchema>;

/** With its byte-order mark, if it has one. */
const textAt = async (path: string): Promise<string | null> => (await readFile(path, 'utf8').catch(ifMissing)) ?? null;
const hashOf = (text: string | null): string | null => (text === null ? null : shortHash(text));

const deletesPage = ({ path, after }: Step): boolean => after === null && EXTENSION.test(path);

const isUndone = (id: string, all: readonly Entry[]): boolean =>
  all.some((later) => later.undoes === id && !isUndone(later.id, all));

/** Gives the path that the page gets: its own, or with a number if another page has taken that. */
async function putBack(root: string, path: string, text: string, files: Files): Promise<string> {
  for (let attempt = 1; ; attempt++) {
    const free = attempt === 1 ? path : path.replace(EXTENSION, ` ${attempt}$&`);
    if (await files.create(join(root, free), text)) return free;
  }
}

/** People's latest changes to the files under one folder. It is kept there too, so it holds wherever they are shared. */
export class FileHistory {
  readonly #root: string;
  readonly #route: string;
  readonly #entries: FileQueue<Entry>;

  /** `route` is the path under /admin that lists them. */
  constructor(root: string, name: string, route: string) {
    this.#root = root;
    this.#route = route;
    this.#entries = new FileQueue(join(root, '.pleat', name), entrySchema);
  }

  /** Gives the result of `work`, and the path that takes back what it did through `files`. */
  async track<T>(
    work: (files: Files) => Promise<T>,
    titleOf: (result: T) => string,
    undoes?: string,
  ): Promise<[T, string | null]> {
    const steps: Step[] = [];
    const noting = async <R>(file: string, text: string | null, write: () => Promise<R>): Promise<R> => {
      const before = await textAt(file);
      const result = await write();
      if (result !== false && before !== text)
        steps.push({ path: relative(this.#root, file), before, after: hashOf(text) });
      return result;
    };
    const result = await work({
      create: (file, text) => noting(file, text, () => DISK.create(file, text)),
      replace: (file, text) => noting(file, text, () => DISK.replace(file, text)),
      remove: (file) => noting(file, null, () => DISK.remove(file)),
    });
    if (steps.length === 0) return [result, null];
    const entry = { id: randomBytes(12).toString('hex'), atMs: Date.now(), title: titleOf(result), steps, undoes };
    await this.#entries.add(entry);
    await this.#entries.trim(KEPT_CHANGES);
    return [result, this.#undoPath(entry)];
  }

  /** The newest first. */
  async list(): Promise<ChangeView[]> {
    const all = await this.#entries.all();
    const views = all.map(async (entry) => {
      const { id, atMs, title } = entry;
      return { id, atMs, title, undo: (await this.#stands(entry, all)) ? this.#undoPath(entry) : null };
    });
    return Promise.all(views);
  }

  /** The outcome's `undo` takes this back in turn. */
  async undo(id: string): Promise<Outcome> {
    const all = await this.#entries.all();
    const entry = all.find((one) => one.id === id);
    if (!entry) throw new Refusal('missing', TOO_OLD);
    if (!(await this.#stands(entry, all))) throw new Refusal('conflict', OVERTAKEN);
    const restore = (files: Files): Promise<string[]> => this.#restore(entry, files);
    const [effects, undo] = await this.track(restore, () => undoTitle(entry.title), id);
    return { warning: null, effects, undo };
  }

  /** Gives a sentence for each page that came back under another name. */
  async #restore({ steps }: Entry, files: Files): Promise<string[]> {
    const effects: string[] = [];
    for (const { path, before } of steps.filter(deletesPage)) {
      const now = await putBack(this.#root, path, before ?? '', files);
      if (now !== path) effects.push(`Another page is now called ${path}, so this one is back as ${now}.`);
    }
    for (const { path, before, after } of steps.filter((step) => !deletesPage(step)).toReversed()) {
      const file = join(this.#root, path);
      if (before === null) await files.remove(file);
      else if (after !== null) await files.replace(file, before);
      // A record that went with a page names its old path.
      else if (effects.length === 0) await files.create(file, before);
    }
    return effects;
  }

  /** Whether each file is still as the change left it. A deleted page need not be: it can come back beside a new one. */
  async #stands({ id, steps }: Entry, all: readonly Entry[]): Promise<boolean> {
    const texts = await Promise.all(steps.map(({ path }) => textAt(join(this.#root, path))));
    const changed = steps.filter(({ after }, at) => hashOf(texts[at] ?? null) !== after);
    if (!steps.some(deletesPage)) return changed.length === 0;
    const isBack = steps.some((step, at) => deletesPage(step) && texts[at] === step.before);
    return !isBack && !isUndone(id, all) && changed.every(({ after }) => after === null);
  }

  #undoPath({ id }: Entry): string {
    return `${this.#route}/${id}/undo`;
  }
}
