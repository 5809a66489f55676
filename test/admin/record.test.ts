// The record of the last prompt, against what the model server really took.
import { describe, expect, test, vi } from 'vitest';
import { encode } from '../../src/session/encoding.js';
import { agentOf, assistant, call, calling, chatOf, filler, system, tag, textOf, user } from '../support/chats.js';
import { DIALECTS } from '../support/dialects/index.js';
import { SESSION, startAdmin, TOKEN } from './setup.js';

const NO_MODEL = { summary: { model: 'none' } };

async function start(options = {}, settings = {}, dialect = DIALECTS[0]) {
  const { server, proxy, admin } = await startAdmin({ window: 4096, ...options }, { ...NO_MODEL, ...settings });
  const path = async () => `/sessions/${(await admin.get('/sessions'))[0].key}`;
  const get = async (view) => admin.get((await path()) + view);
  async function send(messages, headers = {}, more = {}) {
    const body = JSON.stringify(dialect.write({ model: 'tiny', stream: false, messages, ...more }), null, 1);
    const init = { method: 'POST', headers: { 'content-type': 'application/json', ...SESSION, ...headers }, body };
    await (await fetch(proxy.origin + dialect.route, init)).text();
    await proxy.settle();
    return server.chats.at(-1);
  }
  async function lastPrompt() {
    const headers = { authorization: `Bearer ${TOKEN}` };
    return (await fetch(`${proxy.origin}/admin${await path()}/export?format=prompt`, { headers })).text();
  }
  const messages = () => get('/messages?limit=500&characters=100000');
  const statuses = async () => (await messages()).map(({ status }) => `${status.extent} ${status.reason}`);

  /** Holds every status to the text that the server took last. Gives the reasons that occur. */
  async function checked() {
    const { raw, body } = server.chats.at(-1);
    expect(await lastPrompt()).toBe(raw);
    const sent = body.messages.map(textOf).join('\n');
    const all = (await messages()).filter(({ status }) => status.reason !== 'later');
    const said = all.filter(({ text }) => !text.startsWith('read_file('));
    const seen = ({ text }) => {
      if (sent.includes(text)) return 'whole';
      return text.split(/(?<=\.) /).some((sentence) => sent.includes(sentence)) ? 'part' : 'none';
    };
    // A stub holds less than a sentence.
    const judged = said.filter(({ status }) => status.reason !== 'shortened');
    expect(judged.map(({ number, status }) => [number, status.extent])).toEqual(
      judged.map((message) => [message.number, seen(message)]),
    );
    return new Set(all.map(({ status }) => status.reason));
  }
  return { server, proxy, admin, path, get, send, lastPrompt, messages, statuses, checked };
}

describe.for(DIALECTS)('in $id', (dialect) => {
  test('an edit or a deletion and then /context change neither the last prompt nor what was read', async () => {
    const { send, lastPrompt, statuses, get } = await start({}, {}, dialect);
    const chat = chatOf(4, 10);
    const { raw } = await send(chat);
    const [read, later] = ['whole kept', 'none later'];
    const shown = await get('/prompt');
    expect(shown.messages.map(({ number }) => number)).toEqual([null, 1, 2, 3, 4, 5, 6, 7]);

    await send([...chat.with(5, user('Never sent.')), assistant('Noted.'), user('/context')]);
    expect(await lastPrompt()).toBe(raw);
    expect(await statuses()).toEqual([read, read, read, read, later, read, read, later]);

    await send([...chat.toSpliced(3, 2), assistant('Noted.'), user('/context')]);
    expect([await lastPrompt(), await get('/prompt')]).toEqual([raw, shown]);
    expect(await statuses()).toEqual([read, read, read, read, read, later]);
  });

  test('a message says whether the digest, recall or a look-up sent it', async () => {
    const { server, send, checked } = await start({ tools: true }, {}, dialect);
    server.onChat = () =>
      server.chats.length === 1 ? calling(call('r1', 'recall_history', { messages: '20' })) : { content: 'Found.' };
    await send(chatOf(40).with(-1, user(`What was ${tag(5)} about?`)));
    expect(await checked()).toEqual(new Set(['kept', 'folded', 'digest', 'recalled', 'lookedUp']));
  });
});

test.for([
  ['slide', ['policy', 'kept']],
  ['truncate', ['policy', 'kept']],
  ['off', ['kept']],
])('under %s, what fell off is dropped by the policy', async ([policy, reasons]) => {
  const { send, checked } = await start({ window: 8192 });
  await send(chatOf(30), { 'x-context-policy': policy, 'x-context-window': '2048' });
  expect(await checked()).toEqual(new Set(reasons));
});

test('a chapter stands for its messages, and a stub or a cut for a part of one', async () => {
  const { admin, path, send, checked, statuses } = await start({}, { recall: { mode: 'off' } });
  await send(chatOf(6));
  await admin.ok('POST', `${await path()}/file`, { first: 1, last: 4, story: 'They spoke of keels.' });
  expect(new Set(await statuses())).toEqual(new Set(['whole kept', 'none later']));
  await send(chatOf(7));
  expect((await statuses()).slice(0, 5)).toEqual([...Array(4).fill('none summary'), 'whole kept']);

  await send(agentOf(9, (n) => filler(n === 8 ? 4000 : 600, n)));
  expect(await checked()).toContain('shortened');
  expect((await statuses()).at(-2)).toBe('part shortened');
});

test("what was recalled and looked up still counts in the turn's later rounds", async () => {
  const { server, send, checked } = await start({ tools: true });
  const reading = calling(call('c1', 'read_file', { path: 'a.ts' }));
  server.onChat = () =>
    server.chats.length === 1 ? calling(call('r1', 'recall_history', { messages: '20' })) : reading;
  const chat = chatOf(40).with(-1, user(`What was ${tag(5)} about?`));
  const more = { tools: [{ type: 'function', function: { name: 'read_file', parameters: { type: 'object' } } }] };
  await send(chat, {}, more);
  await send([...chat, reading, { role: 'tool', tool_call_id: 'c1', content: 'Empty.' }], {}, more);
  expect([...(await checked())]).toEqual(expect.arrayContaining(['recalled', 'lookedUp']));
});

test.for(['compact', 'slide'])('under %s, what a client has trimmed is not shown as sent', async (policy) => {
  const { send, checked, statuses, get } = await start({ window: 8192 });
  const chat = chatOf(31);
  const headers = { 'x-context-policy': policy };
  await send(chat.slice(0, -2), headers);
  await send([chat[0], ...chat.slice(21)], { ...headers, ...(policy === 'slide' && { 'x-context-window': '2048' }) });
  await checked();
  const all = await statuses();
  expect(all.slice(0, 21)).toEqual([
    ...Array(20).fill('none client'),
    policy === 'slide' ? 'none policy' : 'whole kept',
  ]);
  const firstRead = all.indexOf('whole kept') + 1;
  expect(await get('/layout')).toMatchObject({
    hidden: [{ first: 1, last: firstRead - 1 }],
    folds: policy === 'slide' ? [{ first: 21, last: firstRead - 1 }] : [],
  });
});

test('a reply that is regenerated far back replaces the last prompt, and a request for a title does not', async () => {
  const { send, lastPrompt, statuses } = await start();
  const chat = chatOf(8, 10);
  await send(chat);
  const { raw } = await send(chat.slice(0, 4));
  expect([await lastPrompt(), await statuses()]).toEqual([raw, [...Array(3).fill('whole kept'), 'none later']]);
  await send([system('Give this chat a title.'), chat[1]]);
  expect(await lastPrompt()).toBe(raw);
});

test('what truncate cut under an earlier release is still shown as cut', async () => {
  const { proxy, send, get } = await start();
  await send(chatOf(30), { 'x-context-policy': 'truncate' });
  const [{ key }, { hidden }] = [await get(''), await get('/layout')];
  const prompt = encode({ fields: '{"model":"tiny"}', messages: [58] });
  await proxy.services.sessions.updateUsage(key, async (usage) => ({
    usage: { ...usage, latest: { ...usage.latest, frame: undefined } },
    records: { prompt },
  }));
  expect([hidden, (await get('/layout')).hidden]).toMatchObject([[{ first: 1 }], [{ first: 1 }]]);
});

test('a prompt that the server refused says so', async () => {
  const { server, send, get } = await start();
  await send(chatOf(2));
  expect((await get('/prompt')).serverStatus).toBe(200);
  server.onChat = (_, res) => void res.writeHead(503).end('{}');
  await send(chatOf(3));
  expect((await get('/prompt')).serverStatus).toBe(503);
});

test('thinking that the server refused is not shown as sent', async () => {
  const { server, send, statuses, lastPrompt } = await start({}, {}, DIALECTS[1]);
  const refusal = JSON.stringify({ error: { message: 'Invalid `signature` in `thinking` block' } });
  server.onChat = (_, res) => (server.chats.length === 1 ? void res.writeHead(400).end(refusal) : { content: 'Yes.' });
  const { raw } = await send([user('Oak?'), { ...assistant('No.'), reasoning_content: 'Too dear.' }, user('Pine?')]);
  expect([raw.includes('Too dear'), await lastPrompt()]).toEqual([false, raw]);
  expect(await statuses()).toEqual(['whole kept', 'part shortened', 'whole kept', 'none later']);
});

test('the store holds one prompt, writes only its new end, and mends it once damage is seen', async () => {
  const { proxy, admin, path, send, lastPrompt } = await start({ window: 200_000 });
  const { store } = proxy.services;
  const chat = chatOf(41, 200).map((message) => ({ ...message, content: `${message.content} ${'🙂'.repeat(40)}` }));
  await send(chat.slice(0, -2));
  const write = vi.spyOn(store, 'write');
  const { raw } = await send(chat);
  expect(await lastPrompt()).toBe(raw);
  expect(JSON.stringify(write.mock.calls).length).toBeLessThan(raw.length / 3);

  const folder = `session:${(await path()).split('/').at(-1)}`;
  await store.write(folder, { 'prompt:0': '{"format":1,"data":"Other text."}' });
  expect((await admin.call('GET', `${await path()}/prompt`)).body.error.message).toContain('damaged');
  await send(chat);
  expect(await lastPrompt()).toBe(raw);

  await send(chat, { 'x-context-window': '2048' });
  expect([...(await store.readAll(folder)).keys()].filter((name) => name.startsWith('prompt:'))).toHaveLength(2);
});

test('without stored transcripts, nothing of a prompt is stored', async () => {
  const { proxy, path, send } = await start({}, { store: { transcripts: false } });
  await send(chatOf(3));
  const records = await proxy.services.store.readAll(`session:${(await path()).split('/').at(-1)}`);
  expect([...records].join()).not.toMatch(/"prompt"|prompt[:,]|tag\dx|shipwright/);
});

test('names, thinking and reminders are shown and exported', async () => {
  const { send, messages, get } = await start({ strict: false });
  await send([
    { ...user('<system-reminder>Plan mode is on.</system-reminder>\nHello.'), name: 'Ada' },
    { ...assistant('Hi.'), name: 'Bo', reasoning_content: 'She greets me.' },
    system('The tide has turned.'),
    user('And now?'),
  ]);
  expect(await messages()).toMatchObject([
    { name: 'Ada', text: 'Hello.', asides: [{ kind: 'reminder', text: expect.stringContaining('Plan mode') }] },
    { name: 'Bo', text: 'Hi.', asides: [{ kind: 'thinking', text: 'She greets me.' }] },
    { name: null, asides: [], notesBefore: 1 },
    { notesBefore: 0 },
  ]);
  expect(await get('/export?format=markdown')).toMatch(
    /The tide has turned.*#1 User Ada.*Sent whole.*Reminder.*Plan mode.*Hello.*#2 Assistant Bo.*Thinking.*She greets/s,
  );
});

test('the chart and the totals count every round', async () => {
  const { server, send, get } = await start({ tools: true }, { recall: { mode: 'tool' } });
  server.onChat = () =>
    server.chats.length === 1 ? calling(call('r1', 'recall_history', { messages: '3' })) : { content: 'Found.' };
  await send(chatOf(40));
  const [{ tokensSent, earlierRounds }] = await get('/requests');
  expect(earlierRounds).toHaveLength(1);
  expect(tokensSent).toBeGreaterThan(earlierRounds[0] + 60);
  expect((await get('')).totals.tokensSent).toBe(tokensSent + earlierRounds[0]);
});

test('a search reads whole texts, as text, in any letter case and without accents', async () => {
  const { send, get } = await start({ window: 200_000 });
  const long = `${filler(2000)} The Café on\n Straße (1+1).* is 하늘.`;
  await send(
    chatOf(4, 5)
      .with(3, user(long))
      .with(4, { ...assistant('Yes.'), reasoning_content: 'A cafe, or CAFÉS.' }),
  );
  const found = async (query, view = 'messages') =>
    (await get(`/search?${new URLSearchParams({ query, in: view })}`)).hits.map(({ at, match }) => `${at} ${match}`);
  expect(await found('CAFE')).toEqual(['2 Café', '3 cafe', '3 CAFÉ']);
  expect(await found('cafe\u0301 on strasse', 'prompt')).toEqual(['3 Café on\n Straße']);
  expect(await found('(1+1).*')).toEqual(['2 (1+1).*']);
  expect(await found('reasoning_content', 'json')).toEqual(['4 reasoning_content']);
  expect([await found('c.f'), await found('['), await found('하느'), await found('\u0301')]).toEqual([[], [], [], []]);
  expect(await found('"tiny"', 'prompt')).toEqual(['-1 "tiny"']);
});
