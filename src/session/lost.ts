import { writeMessage } from '../openai/message.js';
import type { Message } from '../transcript/message.js';

const content = '[This message was damaged in the store.]';
const [QUESTION, ANSWER] = [writeMessage({ role: 'user', content }), writeMessage({ role: 'assistant', content })];

/** What stands for a damaged message, in a role that may follow the one before it. */
export function lostAfter(before: Message | undefined): Message {
  return before === undefined || before.role === 'assistant' ? QUESTION : ANSWER;
}

export function isLost(message: Message | undefined): boolean {
  return message === QUESTION || message === ANSWER;
}
