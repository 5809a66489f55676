import type { Action } from './action.js';
import { errorOf, type Outcome } from './outcome.js';
import type { Todo } from './todos.js';

/** Something to show, and the index of the message that it comes from. */
export interface Entry {
  readonly text: string;
  readonly at: number;
}

/** More than any summary has room for. It bounds the search for errors that a success clears. */
const MOST_ERRORS = 16;

const newestFirst = (entries: Iterable<Entry>): Entry[] => [...entries].sort((a, b) => b.at - a.at);
const entriesOf = (seen: ReadonlyMap<string, number>): Entry[] =>
  newestFirst(Array.from(seen, ([text, at]) => ({ text, at })));

/** `pytest tests` includes `pytest tests/a.py`, and `pytest tests/a.py` includes `pytest tests/a.py::b`. */
function isPartOf(narrow: string, broad: string): boolean {
  return narrow.startsWith(broad) && (broad.endsWith('/') || /[ /:]/.test(narrow.charAt(broad.length)));
}

/** The state of the work, kept up call by call. Its lists come newest first. */
export class Work {
  readonly #read = new Map<string, number>();
  readonly #changed = new Map<string, number>();
  readonly #errors = new Map<string, Entry>();
  readonly #todos = new Map<string, Entry>();
  readonly #commits: Entry[] = [];
  #plan: Entry[] = [];

  note(todos: readonly Todo[], at: number): void {
    for (const { text, done } of todos) {
      if (done) this.#todos.delete(text.toLowerCase());
      else this.#todos.set(text.toLowerCase(), { text, at });
    }
  }

  record(action: Action, outcome: Outcome, at: number): void {
    const error = errorOf(action, outcome);
    this.#settle(action, error, at);
    if (action.kind === 'run') for (const text of outcome.commits) this.#commits.push({ text, at });
    // A program that fails may follow an edit that worked, on the same command line.
    if (error && action.kind !== 'run') return;
    for (const path of action.reads) this.#read.set(path, at);
    for (const path of action.changes) this.#changed.set(path, at);
    for (const path of action.removes) this.#remove(path, at);
    if (action.plan) this.#plan = action.plan.filter(({ done }) => !done).map(({ text }) => ({ text, at }));
  }

  lists(): Record<'errors' | 'todos' | 'filesChanged' | 'commits' | 'filesRead', Entry[]> {
    return {
      errors: newestFirst(this.#errors.values()),
      todos: [...this.#plan, ...newestFirst(this.#todos.values())],
      filesChanged: entriesOf(this.#changed),
      commits: this.#commits.toReversed(),
      filesRead: entriesOf(this.#read).filter(({ text }) => !this.#changed.has(text)),
    };
  }

  #settle({ kind, attempt, title }: Action, error: string, at: number): void {
    if (this.#errors.size > 0) this.#errors.delete(attempt);
    if (error) {
      this.#errors.set(attempt, { text: `${title} → ${error}`, at });
      const [oldest = ''] = this.#errors.keys();
      if (this.#errors.size > MOST_ERRORS) this.#errors.delete(oldest);
    } else if (kind === 'run') {
      for (const open of this.#errors.keys()) if (isPartOf(open, attempt)) this.#errors.delete(open);
    }
  }

  /** A script that was written, never read and then removed was scratch: it and its errors are of no more interest. */
  #remove(path: string, at: number): void {
    const name = path.slice(path.lastIndexOf('/') + 1);
    for (const open of this.#errors.keys()) {
      if (open.endsWith(` ${name}`) || open.endsWith(`/${name}`)) this.#errors.delete(open);
    }
    const known = this.#changed.has(path) ? path : [...this.#changed.keys()].find((file) => file.endsWith(`/${path}`));
    if (known !== undefined && !this.#read.has(known)) this.#changed.delete(known);
    else this.#changed.set(known ?? path, at);
  }
}
