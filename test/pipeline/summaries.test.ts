import { describe, expect, onTestFinished, test } from 'vitest';
import { listSessions } from '../../src/admin/catalogue.js';
import { assistant, chatOf, filler, GIST, tag, user } from '../support/chats.js';
import { sendJson, startModelServer } from '../support/model-server.js';
import { startPair, until } from '../support/proxy.js';

const quiet = { recall: { mode: 'off' } };
const STORY = `STORY ${GIST}`;
const headers = { 'x-session-id': 'boat' };
const isFolded = ({ text }) => text.includes('Prior context');
const stored = async (proxy) => (await listSessions(proxy.services, 0, 1))[0].session;
const _total = (numbers) => numbers.reduce((sum, number) => sum + number, 0);

test('the chapter is there at the first fold, with its facts and the opening request', async () => {
  const { server, proxy } = await startPair({ window: 8192 }, quiet);
  const facts = [{ subject: 'hull', value: 'larch' }];
  server.onSummary = () => ({ content: JSON.stringify({ title: 'Planks', story: STORY, facts, topics: ['timber'] }) });
  const messages = chatOf(50).with(3, user(`${filler(30)} The hull is larch. ${filler(30)}`));
  const { text } = (await proxy.play(messages)).find(isFolded);
  for (const kept of ['STORY', 'The hull is larch.', 'Topics: timber', tag(0)]) expect(text).toContain(kept);
  expect(server.summaries[0].body).toMatchObject({
    temperature: 0.4,
    max_tokens: expect.any(Number),
    response_format: { type: 'json_schema' },
  });
});

test('a model that cannot copy a sentence is not believed when it retells, and its facts go as they were said', async () => {
  const { server, proxy } = await startPair({}, quiet);
  const facts = [{ subject: 'hull', value: 'The larch hull is sold.' }];
  server.onSummary = () => ({ content: JSON.stringify({ facts, story: STORY }) });
  await proxy.chat({ messages: chatOf(24).with(3, user('The hull is larch.')) });
  await proxy.settle();
  const { chapters } = await stored(proxy);
  expect(chapters).toMatchObject([{ story: '', facts: [{ value: 'The hull is larch.', offset: 2 }] }]);
});

describe('waiting', () => {
  test('a late chapter takes its place at the next fold, and not before', async () => {
    const { server, proxy } = await startPair({}, quiet);
    const texts = [];
    for (let turns = 40; turns < 55; turns++) {
      await proxy.chat({ messages: chatOf(turns) }, headers);
      await proxy.settle();
      texts.push(server.chats.at(-1).text);
    }
    const fold = texts.findIndex((text, at) => at > 0 && !text.startsWith(texts[at - 1]));
    expect(fold).toBeGreaterThan(1);
    expect(texts.findIndex((text) => text.includes('STORY'))).toBe(fold);
  });

  test('until then it is recalled for a turn that needs it, and the start of the prompt stays still', async () => {
    const { server, proxy } = await startPair({ window: 8192 });
    const past = [...chatOf(70), assistant('Aye.')];
    for (const said of ['Thanks!', 'Sum up all that we said about the timber.', 'Thanks!']) {
      await proxy.chat({ messages: [...past, user(said)] }, headers);
      await proxy.settle();
    }
    const [first, asking, thanking] = server.chats.map(({ body }) => body.messages);
    expect(asking.at(-1).content).toMatch(/<recalled>.*#\d+-\d+ in short:\n.*<\/recalled>/s);
    expect(asking.slice(0, -1)).toEqual(first.slice(0, -1));
    expect(thanking).toEqual(first);
  });

  test('summary.waitMs gets the chapters into the first prompt, and gives up in time', async () => {
    const patient = await startPair({}, { summary: { waitMs: 30_000 } });
    await patient.proxy.chat({ messages: chatOf(40) });
    expect(patient.server.chats[0].text).toContain('STORY');

    const { server, proxy } = await startPair({}, { summary: { waitMs: 50 } });
    server.onSummary = () => {};
    await proxy.chat({ messages: chatOf(40) });
    expect(server.chats[0].text).toContain('Prior context');
  });

  test('on a server with one slot, a summary gives way to a chat and is taken up again', async () => {
    const { server, proxy } = await startPair({}, quiet);
    let wasAborted = false;
    server.onSummary = (_, res) => void res.once('close', () => (wasAborted = true));
    await proxy.chat({ messages: chatOf(40) }, headers);
    await until(() => expect(server.summaries).toHaveLength(1));
    server.onSummary = () => ({ content: STORY });
    server.onChat = () => until(() => expect(wasAborted).toBe(true)).then(() => ({ content: 'Noted.' }));
    await proxy.chat({ messages: chatOf(1) });
    await proxy.settle();
    expect(server.summaries[1].text).toBe(server.summaries[0].text);
  });

  test('there it waits for the idle time', async () => {
    const { server, proxy } = await startPair();
    proxy.clock.stop();
    await proxy.chat({ messages: chatOf(40) });
    await until(() => expect(proxy.clock.waits).toContain(1500));
    proxy.clock.advance(1499);
    expect([new Set(proxy.clock.waits), server.summaries]).toEqual([new Set([1]), []]);
    proxy.clock.advance(1);
    await until(() => expect(server.summaries).not.toEqual([]));
  });

  test('a hosted server works beside the chat', async () => {
    const { server, proxy } = await startPair({ kind: 'groq' });
    proxy.clock.stop();
    await proxy.chat({ messages: chatOf(40) });
    server.onChat = () => until(() => expect(server.summaries).not.toEqual([])).then(() => ({ content: 'Noted.' }));
    await proxy.chat({ messages: chatOf(41) });
    expect(server.summaries[0].body.max_completion_tokens).toBeGreaterThan(0);
  });
});

describe('a summariser that fails', () => {
  test.each([
    ['an error', (_, res) => sendJson(res, 500, { error: { message: 'JUNK' } })],
    ['an error as its text', () => ({ content: 'Error: JUNK' })],
    ['nothing', () => ({ content: ' ' })],
    ['reasoning alone', () => ({ content: '', reasoning_content: 'JUNK' })],
    ['unclosed reasoning', () => ({ content: '<think>JUNK' })],
    ['a cut-off text', () => ({ content: 'JUNK and', finish: 'length' })],
    ['a refusal', () => ({ content: "I'm sorry, but I can't help with this JUNK." })],
    ['a refusal as its story', () => ({ content: '{"story":"I must decline this JUNK."}' })],
    ['more than its source', ({ text }) => ({ content: `JUNK ${text.replaceAll('{', '')}` })],
  ])('with %s is retried, then left until the next fold', async (_, onSummary) => {
    const { server, proxy } = await startPair({}, { ...quiet, summary: { retries: 1 } });
    server.onSummary = onSummary;
    await proxy.chat({ messages: chatOf(30) }, headers);
    await proxy.settle();
    await proxy.chat({ messages: chatOf(31) }, headers);
    await proxy.settle();
    expect(server.summaries).toHaveLength(2);
    expect((await stored(proxy)).chapters).toEqual([]);
    expect(JSON.stringify(proxy.logs)).not.toContain('JUNK');

    server.onSummary = () => ({ content: STORY });
    await proxy.chat({ messages: chatOf(44) }, headers);
    await proxy.settle();
    expect(server.summaries.slice(2).some(({ text }) => text.includes(tag(0)))).toBe(true);
  });

  test('on one range still writes the others, and binds them', async () => {
    const { server, proxy } = await startPair({}, { ...quiet, summary: { retries: 0 }, arcs: { every: 2 } });
    server.onSummary = ({ text }) => ({ content: STORY, finish: text.includes(tag(3)) ? 'content_filter' : 'stop' });
    await proxy.play(chatOf(60), { headers });
    expect((await stored(proxy)).chapters.filter(({ kind }) => kind === 'arc').length).toBeGreaterThan(0);
  });

  test('and asks for a pause is left alone for that long', async () => {
    const { server, proxy } = await startPair({ kind: 'groq' }, quiet);
    server.onSummary = (_, res) => sendJson(res, 429, {}, { 'retry-after': '50' });
    proxy.clock.stop();
    await proxy.play(chatOf(60), { headers, settles: false });
    await until(() => expect(proxy.clock.waits).toEqual([50_000]));
    expect(server.summaries).toHaveLength(1);
    proxy.clock.advance(50_000);
    await until(() => expect(server.summaries).toHaveLength(2));
  });

  test('over a field goes on without it', async () => {
    const { server, proxy } = await startPair({ kind: 'groq' }, quiet);
    server.onSummary = ({ body }, res) =>
      'temperature' in body
        ? sendJson(res, 400, { error: { message: "Unsupported value: 'temperature'" } })
        : { content: STORY };
    expect((await proxy.play(chatOf(40))).at(-1).text).toContain('STORY');
    expect(server.summaries.filter(({ body }) => 'temperature' in body)).toHaveLength(1);
  });
});

test("a separate summary server gets pieces that fit it, and never the client's key", async () => {
  const writer = await startModelServer({ model: 'small', window: 2048 });
  onTestFinished(() => writer.stop());
  const settings = {
    upstreams: [{ name: 'writer', url: writer.url }],
    summary: { upstream: 'writer', model: 'small' },
  };
  const { server, proxy } = await startPair({ window: 8192 }, settings);
  const messages = chatOf(60).with(3, user(`${filler(3000)} NEEDLE ${filler(1000)}`));
  await proxy.chat({ messages }, { authorization: 'Bearer mine' });
  await proxy.settle();
  expect([writer.faults, server.summaries]).toEqual([[], []]);
  expect(writer.summaries.filter(({ text }) => text.includes('NEEDLE'))).toHaveLength(1);
  expect(JSON.stringify(writer.requests)).not.toContain('mine');
});

test('of a long history seen for the first time, the newest 8 windows go to the model, without images or reasoning', async () => {
  const { server, proxy } = await startPair({ window: 2048 }, { ...quiet, arcs: { enabled: false } });
  const image = { type: 'image_url', image_url: { url: 'data:image/png;base64,PIXELS' } };
  const messages = chatOf(300)
    .with(559, user([{ type: 'text', text: 'A sketch.' }, image]))
    .with(560, { ...assistant('A keel.'), reasoning_content: 'MUSING' });
  await proxy.chat({ messages });
  await proxy.settle();
  const read = server.summaries.map(({ raw }) => raw).join('');
  expect([read.includes('A sketch.'), read.includes(tag(230)), read.includes(tag(150))]).toEqual([true, true, false]);
  expect(read).not.toMatch(/PIXELS|MUSING/);
});

test('with summary.verify off, a translated summary is used', async () => {
  const { server, proxy } = await startPair({}, { ...quiet, summary: { verify: false } });
  server.onSummary = () => ({ content: 'Sie sprachen über den Hafen.' });
  expect((await proxy.play(chatOf(30))).at(-1).text).toContain('Hafen');
});

test('hooks change what the summariser reads and what it wrote', async () => {
  const hooks = { input: [{ pattern: 'tag\\d+x', replace: 'TAG' }], output: [{ pattern: 'STORY', replace: 'TALE' }] };
  const { server, proxy } = await startPair({}, { ...quiet, summary: { hooks } });
  const { text } = (await proxy.play(chatOf(30))).at(-1);
  expect([text.includes('TALE'), text.includes('STORY')]).toEqual([true, false]);
  expect(server.summaries[0].text).not.toMatch(/tag\d+x/);
});

test('with approval on, a new chapter is a draft that is neither used nor written again', async () => {
  const { server, proxy } = await startPair({}, { ...quiet, summary: { approval: true } });
  expect((await proxy.play(chatOf(50))).at(-1).text).not.toContain('STORY');
  const { chapters } = await stored(proxy);
  expect(chapters.map(({ draft }) => draft)).toEqual(server.summaries.map(() => true));
});

describe('chapters and arcs', () => {
  test.each([
    ['keeps those that fit whole', {}, []],
    ['binds as many as are set into an arc', { arcs: { every: 6 } }, ['arc 0-108']],
  ])('story files a chapter every 9 replies behind a lag of 65 messages, and %s', async (_, settings, arcs) => {
    const profiles = { saga: { extends: 'story', ...settings } };
    const { proxy } = await startPair({ window: 65_536 }, { ...quiet, mode: 'saga', profiles });
    for (const { body, history } of await proxy.play(chatOf(100))) {
      expect(body.messages.length - 1).toBeGreaterThanOrEqual(Math.min(65, history.length - 1));
      expect(body.messages.length - 1).toBeLessThan(65 + 20);
    }
    const ranges = (await stored(proxy)).chapters.map(({ kind, from, to }) => `${kind} ${from}-${to}`).sort();
    const chapters = Array.from({ length: 7 }, (_, n) => `chapter ${18 * n}-${18 * n + 18}`);
    expect(ranges).toEqual([...arcs, ...chapters].sort());
  });

  test('with chapters off the model is never asked, and the chat still fits', async () => {
    const { server, proxy } = await startPair({}, { chapters: { enabled: false } });
    expect((await proxy.play(chatOf(50))).at(-1).text).toContain('Prior context');
    expect([server.summaries, server.faults]).toEqual([[], []]);
  });
});

test("a summary goes with the client's privacy and routing settings, and without inline reasoning", async () => {
  const { server, proxy } = await startPair();
  const provider = { zdr: true };
  const messages = chatOf(30).with(2, assistant('<think>MUSING</think>Oak.'));
  await proxy.chat({ messages, provider }, { 'openai-project': 'p1', 'idempotency-key': 'once' });
  await proxy.settle();
  const { body, headers: sent, text } = server.summaries.at(-1);
  expect([body.provider, sent['openai-project'], sent['idempotency-key']]).toEqual([provider, 'p1', undefined]);
  expect(text).toContain('#2 assistant: Oak.');
});
