// Chats of any size, from the sentences of the example conversation. No two messages are alike.
import { readFileSync } from 'node:fs';

const { messages } = JSON.parse(readFileSync(new URL('../../examples/conversation.json', import.meta.url), 'utf8'));
const sentencesOf = (role) =>
  messages
    .filter((message) => message.role === role && message.content)
    .flatMap(({ content }) => content.split(/(?<=[.?!])\s+/));
const SENTENCES = { user: sentencesOf('user'), assistant: sentencesOf('assistant') };

let written = 0;
let state = 1;

function say(role, characters) {
  let content = `Item ${++written}:`;
  while (content.length < characters) {
    state = Math.imul(state, 1_664_525) + 1_013_904_223;
    content += ` ${SENTENCES[role][(state >>> 8) % SENTENCES[role].length]}`;
  }
  return JSON.stringify({ role, content });
}

/** A chat of about `bytes`, whose `next()` adds a turn and gives the request's body. */
export function conversation(bytes, { turnBytes = 600, fields = {}, list = 'messages' } = {}) {
  const turn = () => `,${say('assistant', 0.55 * turnBytes)},${say('user', 0.1 * turnBytes)}`;
  const opening = JSON.stringify({ model: 'bench', ...fields, [list]: [{ role: 'system', content: 'Be helpful.' }] });
  let body = `${opening.slice(0, -2)},${say('user', 0.1 * turnBytes)}`;
  while (body.length + turnBytes < bytes) body += turn();
  return {
    next() {
      body += turn();
      return Buffer.from(`${body}]}`);
    },
  };
}
