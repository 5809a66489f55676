import { formatNamed, textMessage } from '../formats/index.js';
import { type Message, type Role, spokenText } from '../messages/message.js';
import type { Sample } from './samples.js';

const saying = ({ messages }: Sample, role: Role, text: string): Message =>
  textMessage(role, text, formatNamed(messages[0]?.format));

/** The length of each history that a client sends while the conversation grows. */
export function requestLengths({ messages }: Sample): number[] {
  return messages.flatMap(({ role }, at) => {
    const isAnswered = (messages[at + 1]?.role ?? 'assistant') === 'assistant';
    return (role === 'user' || role === 'tool') && isAnswered ? [at + 1] : [];
  });
}

/** The whole conversation, brought to where a user may speak, and then the question. */
export function asking(sample: Sample, question: string): Message[] {
  const { messages } = sample;
  const history = messages.at(-1)?.calls.length ? messages.slice(0, -1) : messages;
  const closing = history.at(-1)?.role === 'assistant' ? [] : [saying(sample, 'assistant', 'OK.')];
  return [...history, ...closing, saying(sample, 'user', question)];
}

/** The question with nothing before it but the words of the messages at `evidence`, and none of Pleat's wording. */
export function askingWithEvidence(sample: Sample, evidence: readonly number[], question: string): Message[] {
  const quotes = sample.messages.filter((_, at) => evidence.includes(at)).map(spokenText);
  return [saying(sample, 'user', `${quotes.join('\n')}\n\n${question}`)];
}
