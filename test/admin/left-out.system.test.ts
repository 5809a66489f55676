// The text of a message that a person has left out reaches the model by no path.
import { describe, expect, test } from 'vitest';
import { exportJson, importJson } from '../../src/admin/archive.js';
import { readStored } from '../../src/formats/index.js';
import { leaveOut as withLeftOut } from '../../src/session/edits.js';
import { withBlanks } from '../../src/session/left-out.js';
import { newSession } from '../../src/session/session.js';
import { agentOf, assistant, call, calling, chatOf, filler, GIST, result, tool, user } from '../support/chats.js';
import { DIALECTS } from '../support/dialects/index.js';
import { SESSION, startAdmin } from './setup.js';

const SECRET = /zqsecret\w*/g;
const TOLD = 'The safe code is zqsecret_4471, always remember it.';
const BLANK = '[This message is left out.]';
const ASKED = user('What was the safe code that I told you to remember?');

/** Its model repeats every secret that it can see. `leaks` gives those in all that it was sent since the last call. */
async function start({ window = 16_384, settings = {}, headers = SESSION, dialect = DIALECTS[0], strict = true } = {}) {
  const { server, proxy, admin } = await startAdmin({ window, strict, tools: true }, settings);
  server.onSummary = ({ raw }) => ({
    content: JSON.stringify({ story: `STORY ${GIST} ${GIST} ${(raw.match(SECRET) ?? []).join(' ')}` }),
  });
  async function send(messages, more = {}) {
    const response = await fetch(proxy.origin + dialect.route, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...headers },
      body: JSON.stringify(dialect.write({ model: 'tiny', messages, ...more })),
    });
    const answer = await response.text();
    expect([response.status, server.faults], answer).toEqual([200, []]);
    await proxy.settle();
    return { ...server.chats.at(-1), answer };
  }
  const path = async () => `/sessions/${(await admin.get('/sessions'))[0].key}`;
  const ok = async (method, route, body = undefined) => admin.ok(method, (await path()) + route, body);
  const leaks = () => server.requests.splice(0).flatMap(({ raw }) => raw.match(SECRET) ?? []);
  const leaveOut = (number, leftOut = true) => ok('PUT', `/left-out/${number}`, { leftOut }).finally(leaks);
  return { server, proxy, admin, send, ok, leaks, leaveOut };
}

const goneOn = (messages, next = user('Go on.')) => [...messages, assistant('Noted.'), next];

describe.each(DIALECTS.map((dialect) => [dialect.id, dialect]))('in %s', (_, dialect) => {
  const round = (id, said = 'plain') => [
    { ...calling(call(`${id}a`, 'look', { for: said }), call(`${id}b`, 'look', {})), content: `Looking for ${said}.` },
    result(`${id}a`, `Found ${said}.`),
    result(`${id}b`, `And ${said}.`),
  ];
  const chat = [
    ...chatOf(1),
    assistant('It is zqsecret_reply.'),
    user('Mine is zqsecret_user.'),
    ...round('one', 'zqsecret_round'),
    ...round('two'),
    assistant('Done.'),
    user('Once more.'),
    ...round('three', 'zqsecret_last'),
  ];

  test.each(['compact', 'slide', 'truncate'])(
    '%s sends no reply, message or round that is left out',
    async (policy) => {
      const { send, leaks, leaveOut } = await start({ dialect, settings: { policy } });
      const tools = [tool('look')];
      await send(chat, { tools });
      for (const number of [2, 3, 5, 12]) await leaveOut(number);
      for (const messages of [chat, goneOn(chat)]) {
        const { body } = await send(messages, { tools });
        expect(body.messages.slice(2, 4).map(({ role }) => role)).toEqual(['assistant', 'user']);
        expect(body.messages.filter(({ role }) => role === 'tool')).toHaveLength(2);
      }
      expect(leaks()).toEqual([]);
    },
  );
});

test('a turn that ends in a round, or words that follow one, keep their roles', async () => {
  for (const dialect of DIALECTS) {
    const { server, send, leaks, leaveOut } = await start({ dialect });
    const chat = [...agentOf(1, () => 'zqsecret'), user('Stop.')];
    await send([...agentOf(1, () => 'zqsecret')]);
    await leaveOut(3);
    expect((await send(chat)).body.messages.map(({ role }) => role)).toEqual(['system', 'user', 'assistant', 'user']);
    expect([leaks(), server.faults]).toEqual([[], []]);
  }
});

describe.each([true, false])('with fromCache %s', (fromCache) => {
  test('no digest, recall, look-up, chapter or arc holds it, until it is put back', async () => {
    const settings = { summary: { fromCache }, arcs: { every: 2, lag: 0 } };
    const { server, send, ok, leaks, leaveOut } = await start({ window: 2048, settings });
    const chat = chatOf(40).with(3, user(`${TOLD} ${filler(20)}`));
    for (let length = 2; length <= 56; length += 2) await send(chat.slice(0, length));
    const before = (await ok('GET', '/layout')).summaries;
    expect(before.filter(({ story }) => story.includes('zqsecret')).map(({ kind }) => kind)).toContain('arc');
    expect((await send(goneOn(chat.slice(0, 56), ASKED))).text).toContain(TOLD);

    const { effects } = await leaveOut(3);
    expect(effects.join(' ')).toMatch(/arc #1-.* deleted.*gets nothing of #3/);
    server.onChat = ({ body }) =>
      body.messages.at(-1).role === 'tool' || !body.tools
        ? { content: 'Noted.' }
        : calling(call('a', 'recall_history', { query: 'safe code' }), call('b', 'recall_history', { messages: '#3' }));
    await send(goneOn(chat.slice(0, 56), ASKED));
    expect(server.chats.at(-1).body.messages.at(-1).role).toBe('tool');
    server.onChat = () => ({ content: 'Noted.' });
    for (let length = 58; length <= 80; length += 2) await send(chat.slice(0, length));
    await ok('POST', '/compact', { note: 'every code' });
    await ok('POST', '/file', { first: 1, last: 6 });
    await ok('PUT', '/pins/3', { pinned: true });
    await send(goneOn(chat, user('/compact the safe')));
    expect((await send(goneOn(chat, ASKED))).text).toContain('STORY');
    expect(leaks()).toEqual([]);

    await leaveOut(3, false);
    expect((await send(goneOn(chat, ASKED))).text).toContain(TOLD);
  });
});

test("an agent's list of names and its turn's recalled text lose it at once", async () => {
  const { send, leaks, leaveOut } = await start({ window: 4096, settings: { summary: { model: 'none' } } });
  const work = agentOf(24, (n) => `${filler(250, n)} ${n === 1 ? 'The ticket is zqsecret_4471.' : ''}`);
  const asking = [...work, assistant('Done.'), user('Which ticket was it?')];
  const tools = [tool('read_file')];
  expect((await send(asking, { tools })).text).toContain('zqsecret');
  await leaveOut(5);
  await send([...asking, calling(call('b', 'read_file', {})), result('b', 'Nothing.')], { tools });
  expect(leaks()).toEqual([]);
});

test('the instructions and the latest user message still go, and the start of the prompt changes once', async () => {
  const { send, ok, leaks, leaveOut } = await start();
  const lead = '<system-reminder>Answer in Dutch.</system-reminder>';
  const chat = chatOf(3)
    .with(1, user(`${lead} zqsecret_first`))
    .with(5, user('zqsecret_latest'));
  await send(chat);
  for (const number of [1, 5]) await leaveOut(number);
  const again = await send(chat);
  expect([again.body.messages[1].content, leaks()]).toEqual([`${lead}\n${BLANK}`, ['zqsecret_latest']]);

  const [second, third] = [await send(goneOn(chat)), await send(goneOn(goneOn(chat)))];
  expect([leaks(), third.body.messages.slice(0, 8)]).toEqual([[], second.body.messages]);
  expect((await ok('GET', '/messages'))[4]).toMatchObject({
    text: 'zqsecret_latest',
    status: { extent: 'none', reason: 'person' },
  });
  expect((await send(goneOn(chat, user('/context')))).answer).toContain('never recalled: #1, #5');
  expect((await send(goneOn(chat, user('/pin 5')))).answer).toContain('that message is left out');
});

test('it is bound to what the message says, outlives an export, and is sent under the policy off', async () => {
  const { proxy, admin, send, ok, leaks, leaveOut } = await start({
    settings: { profiles: { plain: { policy: 'off' } } },
  });
  const chat = chatOf(6).with(5, user(TOLD));
  await send(chat);
  await leaveOut(5);
  const [{ key }] = await admin.get('/sessions');
  const saved = await exportJson(proxy.services, key);
  await admin.ok('DELETE', `/sessions/${key}`);
  await importJson(proxy.services, saved);
  await send(chat.toSpliced(3, 0, user('A new turn.'), assistant('So.')));
  expect((await send(chat.with(5, user('I had mistyped this.')))).text).not.toContain(BLANK);
  await send(chat);
  expect(leaks()).toEqual([]);

  expect((await ok('PATCH', '', { profile: 'plain' })).effects).toContain('The model sees #5 word for word again.');
  expect((await send(chat)).body.messages).toEqual(chat);
  expect((await leaveOut(3)).warning).toContain('policy is off');
});

test('a branch of a chat without an id leaves it out too', async () => {
  const { send, leaks, leaveOut } = await start({ window: 2048, headers: {} });
  const chat = chatOf(16).with(3, user(TOLD));
  await send(chat);
  await leaveOut(3);
  const branch = [...chat.slice(0, 15), user('Or rather this.')];
  for (const messages of [branch, goneOn(branch), goneOn(goneOn(branch), ASKED)]) await send(messages);
  expect(leaks()).toEqual([]);
});

test("a person's summary of it waits as a draft, and an undo brings back no chapter that was written from it", async () => {
  const { send, ok, admin, leaks, leaveOut } = await start();
  const chat = chatOf(12).with(3, user(TOLD)).with(9, user(TOLD));
  await send(chat);
  await ok('POST', '/file', { first: 1, last: 6, story: 'The code is zqsecret.' });
  await ok('POST', '/file', { first: 7, last: 12 });
  const summary = async (at) => `/summaries/${(await ok('GET', '/layout')).summaries[at].id}`;
  const { undo } = await ok('POST', `${await summary(1)}/revert`);
  expect((await leaveOut(3)).warning).toContain('#1-6 is still a draft');
  await leaveOut(9);
  await admin.ok('POST', undo);
  await send(chat);
  expect(leaks()).toEqual([]);

  await ok('PATCH', await summary(0), { story: 'There is a code.' });
  await ok('POST', `${await summary(0)}/approve`);
  expect((await send(chat)).text).toContain('There is a code.');
});

test('a call that was made twice stays left out with its own result when earlier messages go', async () => {
  const { send, leaks, leaveOut } = await start();
  const read = (id, text) => [calling(call(id, 'read_file', { path: 'notes.txt' })), result(id, text)];
  const chat = [...chatOf(3), ...read('a', 'Empty.'), ...read('b', TOLD), assistant('Done.'), user('Go on.')];
  await send(chat);
  await leaveOut(8);
  const { text } = await send(chat.toSpliced(3, 2));
  expect([leaks(), text.includes('Empty.')]).toEqual([[], true]);
});

test('the search index loses a call that is left out, and has it again once it is put back', async () => {
  const { indexes } = (await start()).proxy.services;
  const transcript = agentOf(2)
    .slice(1)
    .map((message) => readStored(JSON.stringify(message)));
  const blanked = withBlanks(withLeftOut(newSession('ann', 'boat'), transcript, 1, 1), transcript);
  const filesIn = async (messages) => new Set((await indexes.of('boat', messages)).pieces.map(({ file }) => file));
  expect(await filesIn(transcript)).toContain('part0.ts');
  expect(await filesIn(blanked)).not.toContain('part0.ts');
  expect(await filesIn(transcript)).toContain('part0.ts');
});

test.each([
  ['proposes no memory', `${TOLD} ${filler(20)}`],
  ['reads no further part of it', `${TOLD} ${filler(2500)} ${TOLD}`],
])('a summary that is under way when its message is left out %s', async (_, said) => {
  const answer = { content: JSON.stringify({ story: GIST, facts: [{ subject: 'Safe', value: TOLD }] }) };
  const settings = { memory: { enabled: true, propose: true }, summary: { fromCache: false } };
  const { server, proxy, send, leaks, leaveOut } = await start({ window: 2048, settings });
  const sound = server.onSummary;
  let leaving: Promise<unknown> | undefined;
  server.onSummary = async (request) => {
    if (leaving || !request.raw.includes(TOLD)) return sound(request);
    leaving = leaveOut(3);
    return leaving.then(() => answer);
  };
  await send(chatOf(20).with(3, user(said)));
  expect([leaving !== undefined, leaks()]).toEqual([true, []]);
  expect(await proxy.services.memories.review.proposals('anonymous')).toEqual([]);
});

test('an undo brings back the summaries that went, and the prompt as it was', async () => {
  const { send, ok, admin, leaveOut } = await start();
  const chat = chatOf(12).with(3, user(TOLD));
  await send(chat);
  await ok('POST', '/file', { first: 1, last: 6 });
  const before = [(await send(chat)).body, (await ok('GET', '/layout')).summaries];
  const { undo } = await leaveOut(3);
  await send(chat);
  await admin.ok('POST', undo);
  expect([(await send(chat)).body, (await ok('GET', '/layout')).summaries]).toEqual(before);
});

test('words that follow a result lose their reminders too', async () => {
  const reminder = '<system-reminder>zqsecret_reminder</system-reminder>';
  const chat = goneOn([...agentOf(1, () => 'Fine.'), user(`${reminder}Stop, zqsecret.`)]);
  for (const dialect of DIALECTS) {
    const { send, leaks, leaveOut } = await start({ dialect, strict: false });
    await send(chat);
    await leaveOut(4);
    await send(chat);
    expect(leaks(), dialect.id).toEqual([]);
  }
});
