import { expect, test } from 'vitest';
import { assistant, chatOf, GIST, textOf, user } from '../support/chats.js';
import { startPair } from '../support/proxy.js';

const DETAIL = 'The spare rudder pin lies in the green biscuit tin.';
const past = [...chatOf(30).with(1, user(DETAIL)), assistant('Aye.')];

/** The first and the last message that a server is sent. */
async function sentBy(server, said) {
  const pair = await startPair(server, { summary: { model: 'none' } });
  await pair.proxy.chat({ messages: [...past, user(said)] });
  const { messages } = pair.server.chats.at(-1).body;
  return { digest: textOf(messages[1]), latest: textOf(messages.at(-1)) };
}

test.each(['ollama', 'llama.cpp', 'lm-studio'])(
  "on %s, a small model's question comes with its answer beside it, and little else",
  async (kind) => {
    const { digest, latest } = await sentBy({ kind, parameters: 360e6 }, 'Where is the rudder pin?');
    expect(digest).toContain(DETAIL);
    expect(latest).toContain(DETAIL);
    expect(latest.match(/^#\d+ /gm).length).toBeLessThanOrEqual(2);
  },
);

test.each([
  ["a large model's question", 8e9, 'Where is the rudder pin?'],
  ["a small model's order", 360e6, 'Write up all that we said of the rudder pin and the timber.'],
])('%s gets what it would if the size were not known', async (_, parameters, said) => {
  const known = await sentBy({ kind: 'lm-studio', parameters }, said);
  expect(known.latest).toContain('<recalled>');
  expect(known).toEqual(await sentBy({ kind: 'lm-studio' }, said));
});

test.each([
  [1.7e9, false],
  [8e9, true],
])('a model of %d parameters that copies well has its story sent: %s', async (parameters, isSent) => {
  const { server, proxy } = await startPair(
    { kind: 'ollama', parameters },
    { summary: { waitMs: 10_000, retries: 0 } },
  );
  server.onSummary = ({ text }) => {
    const facts = text.includes(DETAIL) ? [{ subject: 'pin', value: DETAIL }] : [];
    return { content: JSON.stringify({ facts, story: `STORY ${GIST}` }) };
  };
  await proxy.chat({ messages: [...past, user('Thanks!')] });
  expect(server.summaries.length).toBeGreaterThan(0);
  expect(server.chats[0].text.includes('STORY')).toBe(isSent);
});

test('a model of which only facts can be used is soon left alone', async () => {
  const { server, proxy } = await startPair({ kind: 'ollama', parameters: 1.7e9, window: 2048 });
  server.onSummary = () => ({ content: JSON.stringify({ facts: [{ subject: '', value: GIST }], story: GIST }) });
  const messages = chatOf(90).map((one) => (one.role === 'user' ? user(`${GIST} ${one.content}`) : one));
  await proxy.chat({ messages }, { 'x-session-id': 'boat' });
  await proxy.settle();
  expect(server.summaries).toHaveLength(8);
});
