import { clip } from './text.js';

export interface Todo {
  readonly text: string;
  readonly done: boolean;
}

const TODO_CHARACTERS = 120;
const MOST = 30;
const CHECKBOX = /^(?:[-*]|\d\d?\.) \[([ xX-])\] +(\S.*)/;
const LABELLED = /(?:^(?:[-*] )?|[.!] )(?:to-?do:|(?:please )?remind me (?:later )?to) +([^.!?]{3,200})/i;
const FINISHED = /^(?:complete|done|finished|cancel|skip|closed)/i;

/** Checkboxes, "TODO:" and "remind me to" in the lines of a message. */
export function todosIn(lines: readonly string[]): Todo[] {
  const todos: Todo[] = [];
  for (const line of lines) {
    const box = CHECKBOX.exec(line);
    const text = box?.[2] ?? LABELLED.exec(line)?.[1];
    if (text) todos.push({ text: clip(text, TODO_CHARACTERS), done: /x/i.test(box?.[1] ?? '') });
  }
  return todos.slice(0, MOST);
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
