import { readMessage } from '../../src/formats/chat-completions/message.js';

const WORDS =
  'harbour signal timber copper engine saddle mirror thunder pocket marble canvas anchor feather tunnel ribbon castle hammer island velvet compass'.split(
    ' ',
  );

export const system = (content) => ({ role: 'system', content });
export const user = (content) => ({ role: 'user', content });
export const assistant = (content) => ({ role: 'assistant', content });
export const result = (id, content) => ({ role: 'tool', tool_call_id: id, content });
export const call = (id, name, args) => ({ id, type: 'function', function: { name, arguments: JSON.stringify(args) } });
export const calling = (...calls) => ({ role: 'assistant', content: null, tool_calls: calls });
export const tool = (name) => ({
  type: 'function',
  function: { name, parameters: { type: 'object', properties: {} } },
});

/** Wire messages as Pleat holds them. */
export const read = (messages) => messages.map((message) => readMessage(JSON.stringify(message)));

/** Sentences of `length` words in all, the same for the same seed. */
export function filler(length, seed = 0) {
  let state = Math.imul(seed + 1, 2_654_435_761);
  const words = Array.from({ length }, (_, index) => {
    state = Math.imul(state, 1_664_525) + 1_013_904_223;
    return WORDS[(state >>> 16) % WORDS.length] + (index % 10 === 9 || index === length - 1 ? '.' : '');
  });
  return words.join(' ');
}

/** Enough of the filler's words to pass as a summary of it. */
export const GIST = `${WORDS.slice(0, 6).join(' ')}.`;

/** A word that only turn `n` holds. */
export const tag = (n) => `tag${n}x`;

/** A system prompt and `turns` user messages, each but the last with its answer. */
export function chatOf(turns, words = 60) {
  const pairs = Array.from({ length: turns }, (_, n) => [
    user(`${tag(n)} ${filler(words, 2 * n)}`),
    assistant(filler(words, 2 * n + 1)),
  ]);
  return [system('You are a patient shipwright.'), ...pairs.flat().slice(0, -1)];
}

/** One task, then `rounds` calls with their results. */
export function agentOf(rounds, output = (n) => filler(250, n)) {
  const steps = Array.from({ length: rounds }, (_, n) => [
    calling(call('call_0', 'read_file', { path: `src/part${n}.ts` })),
    result('call_0', output(n)),
  ]);
  return [system('You are a coding agent.'), user('Find the leak in the hull report.'), ...steps.flat()];
}

/** Each history that a client sends while the conversation grows to `messages`. */
export function historiesOf(messages) {
  return messages.flatMap(({ role }, index) => {
    const answered = (messages[index + 1]?.role ?? 'assistant') === 'assistant';
    return (role === 'user' || role === 'tool') && answered ? [messages.slice(0, index + 1)] : [];
  });
}

export const textOf = ({ content }) =>
  Array.isArray(content) ? content.map((part) => part.text ?? '').join('\n') : (content ?? '');
