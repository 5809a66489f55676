import type { Message } from '../../messages/message.js';
import { type Action, actionOf } from './action.js';
import { gistOf } from './gist.js';
import { type Identifier, identifiersIn } from './identifiers.js';
import { type Outcome, outcomeOf } from './outcome.js';
import { type Statement, statementsIn } from './statements.js';
import { clip, ends, proseLines } from './text.js';
import { type Todo, todosIn } from './todos.js';

/** All that the digest needs of one message. Every part has a bound, however long the message is. */
export interface Notes {
  readonly statements: readonly Statement[];
  readonly todos: readonly Todo[];
  readonly identifiers: readonly Identifier[];
  readonly actions: readonly Action[];
  readonly outcome: Outcome | undefined;
}

/** People write before and after what they paste, so the middle of a very long message is not read. */
const READ_AT_EACH_END = 12_000;
const NOTHING: Notes = { statements: [], todos: [], identifiers: [], actions: [], outcome: undefined };

const taken = new WeakMap<Message, Notes>();
const gists = new WeakMap<Message, string>();

const linesIn = (text: string): string[] => proseLines(ends(text, READ_AT_EACH_END, READ_AT_EACH_END));

function take({ role, text, calls }: Message): Notes {
  if (role === 'tool') return { ...NOTHING, outcome: outcomeOf(text) };
  const lines = linesIn(text);
  return {
    statements: role === 'user' ? statementsIn(lines) : NOTHING.statements,
    todos: todosIn(lines),
    identifiers: identifiersIn(lines.join('\n')),
    actions: calls.map(actionOf),
    outcome: undefined,
  };
}

export const isUnread = (message: Message): boolean => !taken.has(message);

export function notesOn(message: Message | undefined): Notes {
  if (!message) return NOTHING;
  let notes = taken.get(message);
  if (!notes) {
    notes = take(message);
    taken.set(message, notes);
  }
  return notes;
}

/** Apart from the notes, since only the few messages that get a line need one. */
export function gistIn(message: Message | undefined): string {
  if (!message || message.role === 'tool') return '';
  const gist = gists.get(message) ?? (gistOf(linesIn(message.text)) || clip(message.text, 60));
  gists.set(message, gist);
  return gist;
}
