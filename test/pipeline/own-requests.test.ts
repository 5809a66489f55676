// What Pleat asks a server unprompted must load no model, cost nothing in vain, and hold nothing that was deleted.
import { describe, expect, test } from 'vitest';
import { deleteSession, listSessions } from '../../src/admin/catalogue.js';
import { Brake } from '../../src/summarizer/brake.js';
import { assistant, chatOf, filler, GIST, tag, user } from '../support/chats.js';
import { ollama } from '../support/dialects/ollama.js';
import { sendJson } from '../support/model-server.js';
import { proxyFor, startPair } from '../support/proxy.js';

const STORY = { content: `STORY ${GIST}` };
const REFUSAL = { content: "I'm sorry, but I can't help with that." };
const headers = { 'x-session-id': 'boat' };
const quiet = { recall: { mode: 'off' } };
const firstSession = async (proxy) => (await listSessions(proxy.services, 0, 1))[0];
const deleteFirst = async (proxy) => deleteSession(proxy.services, (await firstSession(proxy)).key);
const ownRequests = ({ summaries, warmings }) => summaries.length + warmings.length;

async function send(proxy, messages, extra = {}, more = headers) {
  await proxy.chat({ messages, ...extra }, more);
  await proxy.settle();
}

describe('a session that is deleted during its summary', () => {
  const huge = chatOf(40).with(-4, assistant(filler(9000)));

  test.each([
    ['a warming', chatOf(40), headers, () => STORY],
    ['a warming, without an id', chatOf(40), {}, () => STORY],
    ['the next piece of a long message', [...huge, ...chatOf(3).slice(2)], headers, () => STORY],
    ['a retry', chatOf(40), headers, () => REFUSAL],
    ['a request without a refused field', chatOf(40), headers, (res) => sendJson(res, 400, { error: 'temperature' })],
  ])('is not sent again in %s', async (_, messages, more, answer) => {
    const { server, proxy } = await startPair({}, quiet);
    server.onSummary = async (_, res) => {
      await deleteFirst(proxy);
      return answer(res);
    };
    await send(proxy, messages, {}, more);
    expect([ownRequests(server), await firstSession(proxy)]).toEqual([1, undefined]);
  });

  test('gives nothing to a new session with its id', async () => {
    const { server, proxy } = await startPair({ kind: 'vllm' }, quiet);
    server.onSummary = async () => {
      await deleteFirst(proxy);
      await proxy.chat({ messages: [user('Hello.')] }, headers);
      await proxy.services.sessions.drained();
      return STORY;
    };
    await send(proxy, chatOf(60));
    expect([ownRequests(server), (await firstSession(proxy)).session.chapters]).toEqual([1, []]);
  });
});

describe('a paid server', () => {
  const PAID = { kind: 'groq' };

  test.each([
    ['a hosted one', PAID, {}, {}],
    ['one that Pleat does not know', { kind: 'unknown' }, { contextWindow: 4096 }, headers],
    ["Ollama's cloud", { kind: 'ollama', model: 'tiny-cloud' }, { contextWindow: 4096 }, headers],
  ])('%s summarises a long history only once the chat has gone on', async (_, options, settings, more) => {
    const { server, proxy } = await startPair(options, { ...quiet, ...settings });
    const [messages, extra] = [chatOf(100), { model: server.model }];
    for (const again of [messages, messages, messages.with(-1, user('And the mast?'))])
      await send(proxy, again, extra, more);
    expect(server.summaries).toEqual([]);
    await send(proxy, chatOf(101), extra, more);
    expect(server.summaries.length).toBeGreaterThan(3);
  });

  test('is not asked about one request that nearly fills the window, but in time for a growing chat', async () => {
    const { server, proxy } = await startPair(PAID, quiet);
    const forwarded = await proxy.play(chatOf(40));
    const fold = forwarded.findIndex(({ text }) => text.includes('Prior context'));
    expect(forwarded[fold].text).toContain('STORY');

    const once = await startPair(PAID, quiet);
    await send(once.proxy, forwarded[fold - 1].history, {}, {});
    expect([server.summaries.length > 0, once.server.summaries]).toEqual([true, []]);
  });

  test.each([
    ['summary.waitMs', { summary: { waitMs: 60_000 } }, chatOf(40)],
    ['/compact', {}, chatOf(40).with(-1, user('/compact'))],
  ])('summarises at once for someone who asks with %s', async (_, settings, messages) => {
    const { server, proxy } = await startPair(PAID, { ...quiet, ...settings });
    await send(proxy, messages);
    expect(server.summaries).not.toEqual([]);
  });

  test('that writes for a local chat waits as well', async () => {
    const writer = (await startPair({ ...PAID, model: 'small' })).server;
    const settings = {
      upstreams: [{ name: 'writer', url: writer.url }],
      summary: { upstream: 'writer', model: 'small' },
    };
    const { proxy } = await startPair({}, settings);
    await send(proxy, chatOf(60));
    expect(writer.summaries).toEqual([]);
    await send(proxy, chatOf(61));
    expect(writer.summaries).not.toEqual([]);
  });

  test('knows that a chat has gone on after a restart', async () => {
    const { server, proxy } = await startPair(PAID, quiet);
    await send(proxy, chatOf(60));
    await proxy.close();
    await send(await proxyFor(server, { ...quiet, dataDir: proxy.services.settings.dataDir }), chatOf(61));
    expect(server.summaries).not.toEqual([]);
  });

  test.each([
    ['a refusal', REFUSAL],
    ['a cut-off text', { ...STORY, finish: 'length' }],
    ['reasoning alone', { content: '', reasoning_content: 'Hm.' }],
    ['broken JSON', { content: '{"story": "' }],
  ])('that always answers with %s is asked eight times, and they are counted', async (_, answer) => {
    const { server, proxy } = await startPair(PAID, quiet);
    server.onSummary = () => answer;
    await proxy.play(chatOf(56), { headers });
    const { totals } = (await firstSession(proxy)).usage;
    expect([server.summaries.length, totals.summaries]).toEqual([8, 0]);
    expect(totals.summaryTokens).toBeGreaterThan(8 * server.summaries[0].tokens * 0.5);

    await proxy.play(chatOf(30), { headers: { authorization: 'Bearer another' } });
    expect(server.summaries.length).toBeGreaterThan(8);
  });

  test('is not paid at every fold for a range that it refuses', async () => {
    const { server, proxy } = await startPair(PAID, quiet);
    const holdsIt = ({ text }) => text.includes(tag(20));
    const write = server.onSummary;
    server.onSummary = (record, res) => (holdsIt(record) ? REFUSAL : write(record, res));
    await proxy.play(chatOf(80), { headers });
    expect(server.summaries.filter(holdsIt)).toHaveLength(4);
    expect(server.summaries.some(({ text }) => text.includes(tag(55)))).toBe(true);
  });
});

test('a brake lets one try through after each rest, and the rests grow', () => {
  let minutes = 0;
  const brake = new Brake(2, { now: () => 60_000 * minutes, sleep: async () => undefined });
  const tries = [];
  for (; minutes <= 240; minutes += 10) {
    if (brake.isOn) continue;
    tries.push(minutes);
    brake.miss();
  }
  expect(tries).toEqual([0, 10, 40, 100, 220]);
  brake.note({ story: 'They built a boat.' });
  expect(brake.isOn).toBe(false);
});

describe('a local server', () => {
  const native = (proxy, fields) =>
    fetch(`${proxy.origin}/api/chat`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(ollama.write({ model: 'tiny', ...fields })),
    }).then((response) => response.text());

  const CHANGES = {
    'Ollama has unloaded the model': ['ollama', (server) => (server.loaded = false)],
    'another client has had Ollama load it with another window': ['ollama', (server) => (server.window = 8192)],
    'LM Studio has unloaded it': [
      'lm-studio',
      (server) => (server.routes['GET /api/v1/models'] = () => ({ models: [{ key: 'tiny', loaded_instances: [] }] })),
    ],
    "llama.cpp's router has unloaded it": [
      'llama.cpp',
      (server) => (server.routes['GET /v1/models'] = () => ({ data: [{ id: 'tiny', status: { value: 'unloaded' } }] })),
    ],
  };

  test.each(Object.keys(CHANGES))('is asked nothing more once %s', async (name) => {
    const [kind, change] = CHANGES[name];
    const { server, proxy } = await startPair({ kind }, quiet);
    server.onSummary = () => {
      change(server);
      return STORY;
    };
    await send(proxy, chatOf(80));
    expect(ownRequests(server)).toBe(1);
    expect(JSON.stringify(proxy.logs)).not.toContain('failed');
  });

  test("writes what was left once the chat's next request has loaded the model", async () => {
    const { server, proxy } = await startPair({ kind: 'ollama' }, quiet);
    server.onChat = () => {
      server.loaded = server.chats.length > 1;
      return assistant('Noted.');
    };
    await send(proxy, chatOf(40));
    expect(ownRequests(server)).toBe(0);
    await send(proxy, chatOf(41));
    expect(server.summaries).not.toEqual([]);
  });

  test.each([
    [{ num_ctx: 8192 }, false],
    [{ num_batch: 64 }, false],
    [{ temperature: 0 }, true],
  ])("after a second chat with the options %j, the first one's summary is written: %s", async (options, isWritten) => {
    const { server, proxy } = await startPair({ kind: 'ollama' }, quiet);
    // A third chat runs meanwhile, so that no summary comes between them.
    const release = proxy.services.queue.trafficOf(await proxy.services.upstreams.first()).begin();
    await native(proxy, { messages: chatOf(40) });
    await native(proxy, { messages: [user('Hello.')], options });
    release();
    await proxy.settle();
    expect(server.summaries.length > 0).toBe(isWritten);
  });

  test("is not made to load the chat's model under another spelling of its name", async () => {
    const { server, proxy } = await startPair({ kind: 'ollama' }, { ...quiet, summary: { model: 'tiny:latest' } });
    server.onChat = () => {
      server.loaded = false;
      return assistant('Noted.');
    };
    await send(proxy, chatOf(40));
    expect([ownRequests(server), server.loaded]).toEqual([0, false]);
  });

  test.each([
    ['is left to a chat that uses it with other options', true, 0],
    ['is loaded once that chat has let it go', false, 1],
  ])('the model for summaries %s', async (_, staysLoaded, loadCount) => {
    const { server, proxy } = await startPair({ kind: 'ollama' }, { ...quiet, summary: { model: 'small' } });
    const release = proxy.services.queue.trafficOf(await proxy.services.upstreams.first()).begin();
    await native(proxy, { messages: chatOf(40) });
    await native(proxy, { model: 'small', messages: [user('Hello.')], options: { num_ctx: 8192 } });
    server.loaded = staysLoaded;
    release();
    await proxy.settle();
    const loads = server.requests.filter(({ route, raw }) => route === 'POST /api/generate' && raw.includes('small'));
    expect([loads.length, server.summaries.length > 0]).toEqual([loadCount, !staysLoaded]);
  });

  test("is asked for its window with the chat's way of loading", async () => {
    const { server, proxy } = await startPair({ kind: 'ollama' });
    await native(proxy, { messages: [user('Hello.')], options: { num_batch: 64, seed: 1 }, keep_alive: 0 });
    const loads = server.requests.filter(({ route }) => route === 'POST /api/generate');
    expect(loads.map(({ raw }) => JSON.parse(raw))).toEqual([
      { model: 'tiny', stream: false, options: { num_batch: 64 } },
    ]);
  });

  test.each([
    ["the chat's model", {}, { keep_alive: -1, think: 'low' }, { keep_alive: -1, think: 'low' }],
    ["the chat's model", {}, { think: false, shift: false }, { think: false, shift: false }],
    ['another model', { model: 'small' }, { keep_alive: -1, think: true }, {}],
    ['another model', { model: 'small' }, { think: false }, { think: false }],
  ])('a summary by %s (%j) carries of %j', async (_, summary, fields, expected) => {
    const { server, proxy } = await startPair({ kind: 'ollama' }, { ...quiet, summary });
    await native(proxy, { messages: chatOf(40), ...fields });
    await proxy.settle();
    const { keep_alive, think, shift } = JSON.parse(server.summaries[0].raw);
    expect({ keep_alive, think, shift }).toEqual(expected);
  });

  test('thinking that is turned off in Chat Completions stays off', async () => {
    const { server, proxy } = await startPair({}, quiet);
    const off = { reasoning_effort: 'none', chat_template_kwargs: { enable_thinking: false } };
    await send(proxy, chatOf(40), off);
    expect(server.summaries[0].body).toMatchObject(off);
  });
});
