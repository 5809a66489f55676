import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { isAbsolute, join, relative } from 'node:path';
import { z } from 'zod';
import { FileQueue } from '../config/file-queue.js';
import { DISK, type Files, ifMissing } from '../config/files.js';
import { KEPT_CHANGES } from '../session/undo.js';
import { Refusal } from '../support/api-error.js';
import { shortHash } from '../support/hash.js';
import { OVERTAKEN, TOO_OLD, undoTitle } from './changes.js';
import type { ChangeView } from './views.js';

/** `before` is a file's text and `after` its hash, each null for no file. */
const stepSchema = z.object({
  path: z.string().refine((path) => !isAbsolute(path) && !path.split(/[/\\]/).includes('..')),
  before: z.string().nullable(),
  after: z.string().nullable(),
});
const entrySchema = z.object({ id: z.string(), atMs: z.number(), title: z.string(), steps: z.array(stepSchema) });

type Step = z.output<typeof stepSchema>;
type Entry = z.output<typeof entrySchema>;

/** With its byte-order mark, if it has one. */
const textAt = async (path: string): Promise<string | null> => (await readFile(path, 'utf8').catch(ifMissing)) ?? null;
const hashOf = (text: string | null): string | null => (text === null ? null : shortHash(text));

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
  async track<T>(work: (files: Files) => Promise<T>, titleOf: (result: T) => string): Promise<[T, string | null]> {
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
    const entry = { id: randomBytes(12).toString('hex'), atMs: Date.now(), title: titleOf(result), steps };
    await this.#entries.add(entry);
    await this.#entries.trim(KEPT_CHANGES);
    return [result, this.#undoPath(entry)];
  }

  /** The newest first. */
  async list(): Promise<ChangeView[]> {
    const views = (await this.#entries.all()).map(async (entry) => {
      const { id, atMs, title } = entry;
      return { id, atMs, title, undo: (await this.#stands(entry)) ? this.#undoPath(entry) : null };
    });
    return Promise.all(views);
  }

  /** Gives the path that takes this back in turn. */
  async undo(id: string): Promise<string | null> {
    const entry = await this.#entries.get(id);
    if (!entry) throw new Refusal('missing', TOO_OLD);
    if (!(await this.#stands(entry))) throw new Refusal('conflict', OVERTAKEN);
    const restore = async (files: Files): Promise<void> => {
      for (const { path, before } of entry.steps.toReversed()) {
        const file = join(this.#root, path);
        await (before === null ? files.remove(file) : files.replace(file, before));
      }
    };
    return (await this.track(restore, () => undoTitle(entry.title)))[1];
  }

  /** Whether each file is still as the change left it. */
  async #stands({ steps }: Entry): Promise<boolean> {
    const hashes = await Promise.all(steps.map(({ path }) => textAt(join(this.#root, path)).then(hashOf)));
    return steps.every(({ after }, at) => hashes[at] === after);
  }

  #undoPath({ id }: Entry): string {
    return `${this.#route}/${id}/undo`;
  }
}
