/** What a recorded agent's next calls take from earlier in its history, and whether a prompt holds that. */

import type { Call, Message } from '../messages/message.js';
import { parseJson } from '../support/json.js';
import { squeezed } from './needs.js';

const NAME_OR_DATE = /[A-Za-z_]\w*(?:-\d+)*|\d{4}-\d\d-\d\d/g;
/** What sets a name apart from a word that the model could write without having seen it. */
const UNLIKE_A_WORD = /_|\d|[a-z][A-Z]/;
const SHORTEST_IDENTIFIER = 5;
/** What editing tools call the text that they replace: `old_str`, `old_string`, `oldText`. */
const OLD_TEXT_ARGUMENT = /^old_?(str|string|text)$/i;
/** A tool for thinking aloud. Nothing fails if its text gets a name wrong. */
const SCRATCH_TOOL = 'think';
/** Not the pattern that Pleat quotes with, so that a change to that cannot move the measure of it. */
const LINE_NUMBERS = /^ *\d+\t/gm;

export interface CallNeeds {
  /** Names in code, ids and dates that the call repeats from the history. */
  readonly identifiers: readonly string[];
  /** The text of the history that the call replaces, `asInFile`. Empty if it is no such edit. */
  readonly oldText: string;
}

function stringsIn(value: unknown): string[] {
  return typeof value === 'string' ? [value] : Object.values(value ?? {}).flatMap(stringsIn);
}

const argumentsOf = (call: Call): unknown => parseJson(call.arguments) ?? call.arguments;

/** All that the messages say, with their calls' arguments free of JSON's escapes. */
export function plainText(messages: readonly Message[]): string {
  return messages.flatMap(({ aside, text, calls }) => [aside, text, ...stringsIn(calls.map(argumentsOf))]).join('\n');
}

/** Without the numbers that a file viewer puts before each line, and blind to spacing. */
export function asInFile(text: string): string {
  return squeezed(text.replace(LINE_NUMBERS, ''));
}

function identifiersIn(text: string): string[] {
  return [...new Set(text.match(NAME_OR_DATE))].filter(
    (word) => word.length >= SHORTEST_IDENTIFIER && UNLIKE_A_WORD.test(word),
  );
}

function oldTextIn(values: unknown): string {
  const [, text] = Object.entries(values ?? {}).find(([name]) => OLD_TEXT_ARGUMENT.test(name)) ?? [];
  return typeof text === 'string' ? asInFile(text) : '';
}

/** For each call of `next`, the message that follows `history`. */
export function needsOfCalls(history: readonly Message[], next: Message): CallNeeds[] {
  const earlier = plainText(history);
  const calls = next.calls.filter(({ name }) => name !== SCRATCH_TOOL);
  return calls.map(argumentsOf).map((values) => {
    const oldText = oldTextIn(values);
    return {
      identifiers: identifiersIn(stringsIn(values).join('\n')).filter((name) => earlier.includes(name)),
      oldText: oldText && asInFile(earlier).includes(oldText) ? oldText : '',
    };
  });
}
