import type { Action } from './action.js';
import { errorOf, type Outcome } from './outcome.js';
import { isSamePath, nameOf, redoes } from './shell.js';
import { closedBy, keyOfTodo, type Todo } from './todos.js';

/** Something to show, and the index of the message that it comes from. */
export interface Entry {
  readonly text: string;
  readonly at: number;
}

/** More than any summary has room for. It bounds the search for errors that a success clears. */
const MOST_ERRORS = 16;
const MOST_NAMESAKES = 32;
const COMMITTING = /commit|git (?:cherry-pick|revert|merge|rebase)/i;

const newestFirst = (entries: Iterable<Entry>): Entry[] => [...entries].sort((a, b) => b.at - a.at);

/** Files by their last use, each once, however its path was written. */
class Files {
  readonly #byName = new Map<string, Entry[]>();

  find(path: string): Entry | undefined {
    return this.#byName.get(nameOf(path))?.find(({ text }) => isSamePath(text, path));
  }

  add(path: string, at: number): void {
    const text = this.find(path)?.text ?? path;
    this.#byName.set(nameOf(path), [{ text, at }, ...this.#namesakes(path)].slice(0, MOST_NAMESAKES));
  }

  delete(path: string): void {
    this.#byName.set(nameOf(path), this.#namesakes(path));
  }

  entries(): Entry[] {
    return newestFirst([...this.#byName.values()].flat());
  }

  #namesakes(path: string): Entry[] {
    return this.#byName.get(nameOf(path))?.filter(({ text }) => !isSamePath(text, path)) ?? [];
  }
}

/** The state of the work, kept up call by call. Its lists come newest first. */
export class Work {
  readonly #read = new Files();
  readonly #changed = new Files();
  readonly #errors = new Map<string, Entry>();
  readonly #todos = new Map<string, Entry>();
  readonly #commits: Entry[] = [];
  #plan: Entry[] = [];

  note(todos: readonly Todo[], at: number): void {
    for (const { text, done } of todos) {
      if (!done) this.#todos.set(keyOfTodo(text), { text, at });
      else if (this.#todos.size > 0) for (const key of closedBy(text, [...this.#todos.keys()])) this.#todos.delete(key);
    }
  }

  record(action: Action, outcome: Outcome, at: number): void {
    const error = errorOf(action, outcome);
    this.#settle(action, error, at);
    // A test may print the commits that it makes in a repository of its own.
    for (const text of outcome.commits) if (COMMITTING.test(action.attempt)) this.#commits.push({ text, at });
    // A program that fails may follow an edit that worked, on the same command line.
    if (error && action.kind !== 'run') return;
    for (const path of action.reads) this.#read.add(path, at);
    for (const path of action.changes) this.#changed.add(path, at);
    for (const path of action.removes) this.#remove(path, at);
    if (action.plan) this.#plan = action.plan.filter(({ done }) => !done).map(({ text }) => ({ text, at }));
  }

  lists(): Record<'errors' | 'steps' | 'todos' | 'filesChanged' | 'commits' | 'filesRead', Entry[]> {
    return {
      errors: newestFirst(this.#errors.values()),
      steps: this.#plan,
      todos: newestFirst(this.#todos.values()),
      filesChanged: this.#changed.entries(),
      commits: this.#commits.toReversed(),
      filesRead: this.#read.entries().filter(({ text }) => !this.#changed.find(text)),
    };
  }

  #settle({ kind, attempt, title }: Action, error: string, at: number): void {
    this.#errors.delete(attempt);
    if (kind === 'run') for (const open of this.#errors.keys()) if (redoes(attempt, open)) this.#errors.delete(open);
    if (!error) return;
    this.#errors.set(attempt, { text: `${title} → ${error}`, at });
    const [oldest = ''] = this.#errors.keys();
    if (this.#errors.size > MOST_ERRORS) this.#errors.delete(oldest);
  }

  /** A script that was written, never read and then removed was scratch: it and its errors are of no more interest. */
  #remove(path: string, at: number): void {
    for (const open of this.#errors.keys()) {
      if (open.split(' ').some((word) => isSamePath(word, path))) this.#errors.delete(open);
    }
    if (this.#changed.find(path) && !this.#read.find(path)) this.#changed.delete(path);
    else this.#changed.add(path, at);
  }
}

const ABSOLUTE = /^(?:\/|[A-Za-z]:\\)/;
/** To name a folder costs about this many characters beside its own. */
const ROOT_CHARACTERS = 24;

/** The deepest folder that holds the most of `paths`, with its last slash. '' if it is not worth naming. */
export function commonRoot(paths: readonly string[]): string {
  const counts = new Map<string, number>();
  for (const path of paths.filter((path) => ABSOLUTE.test(path))) {
    for (const { index } of [...path.matchAll(/[\\/]/g)].slice(1)) {
      const folder = path.slice(0, index + 1);
      counts.set(folder, (counts.get(folder) ?? 0) + 1);
    }
  }
  const [[root, count] = ['', 0]] = [...counts].sort((a, b) => b[1] - a[1] || b[0].length - a[0].length);
  return (count - 1) * root.length > ROOT_CHARACTERS ? root : '';
}
