import { expect, test } from 'vitest';
import { agentOf, assistant, chatOf, GIST, tag, user } from '../support/chats.js';
import { sendJson } from '../support/model-server.js';
import { startPair, until } from '../support/proxy.js';

const history = [...chatOf(12), assistant('Yes.')];
const parts = (...texts) => user(texts.map((text) => ({ type: 'text', text })));
const REMINDER = '<system-reminder>Plan mode is on.</system-reminder>';

test.each([
  [user('/compact'), false],
  [user(' /COMPRESS\r\n'), true],
  [user('/summarize'), false],
  [user('pleat:compact'), true],
  [parts(REMINDER, '/compact'), false],
  [parts('/compact', REMINDER), true],
])('%j folds all but the protected turns, and the model never sees it (stream: %s)', async (command, stream) => {
  const { server, proxy } = await startPair();
  const { content } = await proxy.chat({ messages: [...history, command], stream });
  const [, before, after] = /^Folded 10 turns \(#1-20\): ([\d,]+) tokens before, ([\d,]+) after\.$/.exec(content);
  expect(Number(after.replace(',', ''))).toBeLessThan(Number(before.replace(',', '')) / 3);
  expect(server.chats).toEqual([]);

  await proxy.chat({ messages: [...history, command, assistant(content), user('And now?')] });
  const { body, text } = server.chats[0];
  expect(body.messages).toHaveLength(6);
  expect(text).toContain('STORY');
  expect(text).not.toMatch(/compact|compress|summarize|Folded/i);
});

test('a note says what the summary must keep, also of a chapter that was written ahead', async () => {
  const { server, proxy } = await startPair();
  await proxy.chat({ messages: [...history, user('/compact')] });
  await proxy.chat({ messages: [...history, user('/compact keep the\nrigging')] });
  expect(server.summaries.map(({ text }) => text.includes('keep the\nrigging'))).toEqual([false, true]);
});

test("an agent's one long turn is folded up to its last rounds", async () => {
  const { server, proxy } = await startPair({ window: 32_768 });
  const messages = [...agentOf(20), assistant('Found it.'), user('/compact')];
  const { content } = await proxy.chat({ messages });
  await proxy.chat({ messages: [...messages, assistant(content), user('Mend it.')] });
  expect(server.chats[0].body.messages).toHaveLength(10);
  expect(server.faults).toEqual([]);
});

test('when the model fails, the answer says that a digest stands in', async () => {
  const { server, proxy } = await startPair({}, { summary: { retries: 0 } });
  server.onSummary = (_, res) => sendJson(res, 500, {});
  const { content } = await proxy.chat({ messages: [...history, user('/compact')] });
  expect(content).toMatch(/^Folded 10 turns.*a digest stand in: .* answered 500/s);
});

test.each([
  [[user('/compact')], {}, /Nothing was folded: the last 2 turns always stay/],
  [[...history, user('/compact')], { 'x-context-policy': 'slide' }, /Nothing was folded: the policy is slide/],
  [[user('/context')], {}, /^Context: \d+ of 4,096 tokens/],
  [[...history, user('pleat:context')], {}, /Instructions: \d+\n- History: 1,\d+\n- Room for the reply: 683\n/],
])('Pleat answers for itself when there is nothing to fold: %#', async (messages, headers, answer) => {
  const { server, proxy } = await startPair();
  expect((await proxy.chat({ messages }, headers)).content).toMatch(answer);
  expect([server.chats, server.summaries]).toEqual([[], []]);
});

test.each([
  ['/compactor', {}],
  ['/context is what I lack', {}],
  [`Say ${tag(1)} /compact`, {}],
  ['/compact', { commands: false }],
])('%j is a message like any other, with %j', async (text, settings) => {
  const { server, proxy } = await startPair({}, settings);
  await proxy.chat({ messages: [...history, user(text)] });
  expect(server.chats[0].body.messages).toEqual([...history, user(text)]);
});

test('a note on which the model fails leaves the earlier summaries in place', async () => {
  const { server, proxy } = await startPair({}, { summary: { retries: 0 } });
  await proxy.chat({ messages: [...history, user('/compact')] });
  server.onSummary = (_, res) => sendJson(res, 500, {});
  await proxy.chat({ messages: [...history, user('/compact keep the rigging')] });
  await proxy.chat({ messages: [...history, user('And now?')] });
  expect(server.chats[0].text).toContain('STORY');
});

test('a command before a prefill is carried out', async () => {
  const { proxy } = await startPair();
  const { content } = await proxy.chat({ messages: [...history, user('/compact'), assistant('Mira:')] });
  expect(content).toMatch(/^Folded 10 turns/);
});

test('the reminders that open a chat stay when its first message was a command', async () => {
  const { server, proxy } = await startPair();
  await proxy.chat({ messages: [parts(REMINDER, 'pleat:context'), assistant('Context: 9 tokens.'), user('Hello')] });
  expect(server.chats[0].body.messages).toEqual([user(`${REMINDER}\n\nHello`)]);
});

test('a stream is kept alive while a slow model writes', async () => {
  const { server, proxy } = await startPair();
  let finish = () => {};
  server.onSummary = () => new Promise((resolve) => (finish = () => resolve({ content: `STORY ${GIST}` })));
  const response = await proxy.post({ messages: [...history, user('/compact')], stream: true });
  await until(() => expect(server.summaries).toHaveLength(1));
  finish();
  expect(await response.text()).toMatch(/Folded 10 turns.*\[DONE\]/s);
});
