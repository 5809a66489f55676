import { messageFrom } from '../formats/chat-completions/message.js';
import type { Message } from '../messages/message.js';

const content = '[This message was damaged in the store.]';
const [QUESTION, ANSWER] = [messageFrom({ role: 'user', content }), messageFrom({ role: 'assistant', content })];

/** What stands for a damaged message, in a role that may follow the one before it. */
export function lostAfter(before: Message | undefined): Message {
  return before === undefined || before.role === 'assistant' ? QUESTION : ANSWER;
}

export function isLost(message: Message | undefined): boolean {
  return message === QUESTION || message === ANSWER;
}
