import { type Message, thoughtsIn } from '../../messages/message.js';
import { wordsOf } from '../../search/terms.js';
import { parseJson } from '../../support/json.js';
import { BULLET, clip } from './text.js';

export interface Todo {
  readonly text: string;
  readonly done: boolean;
}

const TODO_CHARACTERS = 120;
const STEP_CHARACTERS = 300;
const PLAN_CHARACTERS = 6000;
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
  return [{ text: clip(words, STEP_CHARACTERS), done: typeof state === 'string' ? FINISHED.test(state) : !!state }];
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

export interface WrittenPlan {
  readonly text: string;
  /** The line before it calls it a plan. Any other numbered list may as well be one of findings. */
  readonly isAnnounced: boolean;
}

const ANNOUNCES = /\b(?:plan[so]?|steps|approach|to-?dos?|checklist)\b|план|计划|計画|계획/i;
const NUMBERED = /^(?:#+ |\*\*)?(?:step |phase )?\d\d?[.):] /i;
const plans = new WeakMap<Message, WrittenPlan | null>();

function findPlan(message: Message): WrittenPlan | null {
  // Some agents hand in their plan as an argument, for the user to approve.
  const [, handedIn] =
    /"plan": ?("(?:[^"\\]|\\.){1,6000}")/.exec(message.calls[0]?.arguments.slice(0, 8000) ?? '') ?? [];
  const said = message.text.slice(thoughtsIn(message).length).slice(0, PLAN_CHARACTERS);
  const lines = (handedIn ? `Plan:\n${parseJson(handedIn)}` : said).split(/\r?\n/).filter((line) => line.trim() !== '');
  const isStep = (line: string): boolean => NUMBERED.test(line) || BULLET.test(line);
  const announced = lines.findLastIndex(
    (line, at) => !isStep(line) && !/^\s/.test(line) && ANNOUNCES.test(line.slice(-120)) && isStep(lines[at + 1] ?? ''),
  );
  const isAnnounced = announced >= 0 || handedIn !== undefined;
  const start = announced >= 0 ? announced + 1 : lines.findIndex((line) => NUMBERED.test(line));
  const steps = start < 0 ? [] : lines.slice(start, lines.findLastIndex((line) => isStep(line.trimStart())) + 1);
  const isPlan = isAnnounced ? steps.length >= 2 : steps.length >= 3 && message.calls.length > 0;
  return isPlan ? { text: steps.join('\n').replaceAll('**', '').toWellFormed(), isAnnounced } : null;
}

/** The steps that an assistant's message sets out in prose. */
export function writtenPlan(message: Message): WrittenPlan | null {
  if (!plans.has(message)) plans.set(message, findPlan(message));
  return plans.get(message) ?? null;
}
