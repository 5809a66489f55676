import type { Message } from './message.js';

const LONGEST_NAME = 64;
/** Where a server takes no `name`, clients write "Anna Berg: " before the text. Some scripts have no capitals. */
const LABEL = /^([\p{Lu}\p{Lo}][\p{L}\p{M}'’-]{0,23}(?: \p{Lu}[\p{L}\p{M}'’-]{0,23}){0,2}): (?=\S)/u;

/** The `name` of a user or an assistant, on one line. Clients turn a name outside ASCII into underscores, which name nobody. */
function nameOf({ role, name = '' }: Message): string {
  const isNamed = (role === 'user' || role === 'assistant') && /\p{L}/u.test(name);
  return isNamed ? name.slice(0, LONGEST_NAME).replace(/\s+/g, ' ').trim().toWellFormed() : '';
}

/** Who speaks, by the message's `name` or the label that opens its text. '' if it has neither. */
export function speakerOf(message: Message): string {
  return nameOf(message) || (message.role === 'tool' ? '' : (LABEL.exec(message.text)?.[1] ?? ''));
}

/** Some of a message's words, after their speaker's name unless they open with it. */
export function attributed(message: Message | undefined, words: string): string {
  const speaker = message && words !== '' ? speakerOf(message) : '';
  return speaker === '' || words.startsWith(`${speaker}:`) ? words : `${speaker}: ${words}`;
}
