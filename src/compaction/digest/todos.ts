import { wordsOf } from '../../search/terms.js';
import { clip } from './text.js';

export interface Todo {
  readonly text: string;
  readonly done: boolean;
}

const TODO_CHARACTERS = 120;
const MOST = 30;
const CHECKBOX = /^(?:[-*]|\d\d?\.) \[([ xX-])\] +(\S.*)/;
const LABELLED = /(?:^(?:[-*] )?|[.!] )(?:to-?do:|(?:please )?remind me (?:later )?to) +([^.!?]{3,200})/i;
/** A label or a tick before the words or after them, or "I have" and a verb's past form. */
const DONE =
  /(?:^(?:[-*] )?|[.!] )\**(?:(?:(?:done|completed|finished)\** ?[:–—-]\**|[✓✔✅☑]\S?) +([^.!?]{3,200})|I(?:['’]ve| have)? (?:just |now )?(\w+ed [^.!?]{2,200})|([^.!?]{3,200}?)(?: is|:| [–—-]) done(?:[.!]|$))/iu;
const FINISHED = /^(?:complete|done|finished|cancel|skip|closed)/i;

/** Checkboxes, "TODO:" and "remind me to" in the lines of a message, and what it reports as done. */
export function todosIn(lines: readonly string[]): Todo[] {
  const todos: Todo[] = [];
  for (const line of lines) {
    const box = CHECKBOX.exec(line);
    const text = box?.[2] ?? LABELLED.exec(line)?.[1];
    const done = box ? undefined : DONE.exec(line)?.slice(1).find(Boolean);
    if (done) todos.push({ text: clip(done, TODO_CHARACTERS), done: true });
    if (text) todos.push({ text: clip(text, TODO_CHARACTERS), done: /x/i.test(box?.[1] ?? '') });
  }
  return todos.slice(0, MOST);
}

/** The same for two wordings of one to-do, such as "Book the van." and "booked the van". */
export function keyOfTodo(text: string): string {
  return (
    wordsOf(text)
      .map(({ terms }) => terms[0])
      .join(' ') || text
  );
}

/** Which of the keys of open to-dos a report closes: its own, or else those that it says more or less of. */
export function closedBy(report: string, open: readonly string[]): string[] {
  const said = keyOfTodo(report);
  if (open.includes(said)) return [said];
  const holds = (long: string, short: string): boolean => short.includes(' ') && ` ${long} `.includes(` ${short} `);
  const near = open.filter((key) => holds(said, key) || holds(key, said));
  return near.length === 1 ? near : near.filter((key) => holds(said, key));
}

function todoOf(item: unknown): Todo[] {
  if (typeof item !== 'object' || item === null) return [];
  const { content, step, title, task, text, description, status, done, completed } = item as Record<string, unknown>;
  const words = content ?? step ?? title ?? task ?? text ?? description;
  const state = status ?? done ?? completed;
  if (typeof words !== 'string' || state === undefined) return [];
  return [{ text: clip(words, TODO_CHARACTERS), done: typeof state === 'string' ? FINISHED.test(state) : !!state }];
}

/** The whole to-do list, if these arguments of a call set one: as items with a status, or as checkboxes. */
export function planIn(args: Readonly<Record<string, unknown>>): Todo[] | undefined {
  for (const [name, value] of Object.entries(args)) {
    if (!/todo|plan|task|step|checklist/i.test(name)) continue;
    if (Array.isArray(value) && value.length === 0) return [];
    const plan = Array.isArray(value)
      ? value.slice(0, MOST).flatMap(todoOf)
      : todosIn(typeof value === 'string' ? value.slice(0, 8000).split(/\r?\n */) : []);
    if (plan.length > 0) return plan;
  }
  return undefined;
}
