import type { ServerResponse } from 'node:http';
import { describe, expect, test } from 'vitest';
import { chatOf, user } from '../support/chats.js';
import { chunk, sendJson, startModelServer } from '../support/model-server.js';
import { eventsOf, startPair, until } from '../support/proxy.js';

const hello = { messages: [user('Hello')] };
const openStream = (res) => res.writeHead(200, { 'content-type': 'text/event-stream' });

/** What arrived of a body, and whether it ended as HTTP says a whole one does. */
async function received(response) {
  let text = '';
  try {
    for await (const piece of response.body.pipeThrough(new TextDecoderStream())) text += piece;
    return { text, isWhole: true };
  } catch {
    return { text, isWhole: false };
  }
}

describe('a request that fits', () => {
  test('goes byte for byte, with its key and query, and comes back so', async () => {
    const { server, proxy } = await startPair();
    const raw = '{ "model":"tiny",\n "seed": 9007199254740993, "messages":[{"role":"user","content":"caf\\u00e9"}] }';
    const answer = '{ "choices": [{"message": {"content": "Hi"}}], "big": 9007199254740993 }';
    server.onChat = (_, res) => void res.writeHead(200, { 'x-request-id': 'r1' }).end(answer);
    const response = await fetch(`${proxy.origin}/chat/completions?api-version=2`, {
      method: 'POST',
      headers: { authorization: 'Bearer secret', origin: 'http://localhost:3000' },
      body: raw,
    });
    expect([await response.text(), response.headers.get('x-request-id')]).toEqual([answer, 'r1']);
    expect(response.headers.get('access-control-allow-origin')).toBe('http://localhost:3000');
    expect(server.chats[0].raw).toBe(raw);
    expect(server.chats[0].headers).toMatchObject({ authorization: 'Bearer secret' });
    expect(server.chats[0].headers.origin).toBeUndefined();
    expect(server.requests.at(-1).url).toBe('/v1/chat/completions?api-version=2');
  });

  test('is not asked for usage, while a changed stream is, unseen by its client', async () => {
    const { server, proxy } = await startPair();
    await proxy.chat({ ...hello, stream: true });
    expect(server.chats[0].body.stream_options).toBeUndefined();
    const hidden = await proxy.chat({ messages: chatOf(60), stream: true });
    expect(server.chats[1].body.stream_options).toEqual({ include_usage: true });
    expect(hidden.text).not.toContain('usage');
    const shown = await proxy.chat({ messages: chatOf(60), stream: true, stream_options: { include_usage: true } });
    expect(eventsOf(shown.text).at(-1).usage.prompt_tokens).toBe(server.chats[2].tokens);
  });
});

describe('a stream', () => {
  test('is relayed as it comes, with its comments', async () => {
    const { server, proxy } = await startPair();
    let upstream: ServerResponse;
    server.onChat = (_, res) => {
      upstream = openStream(res);
      res.write(`: ping\n\n${chunk({ content: 'first' })}`);
    };
    const reader = (await proxy.post({ ...hello, stream: true })).body.pipeThrough(new TextDecoderStream()).getReader();
    expect((await reader.read()).value).toBe(`: ping\n\n${chunk({ content: 'first' })}`);
    upstream.end(`${chunk({}, 'stop')}data: [DONE]\n\n`);
    expect((await reader.read()).value).toBe(`${chunk({}, 'stop')}data: [DONE]\n\n`);
  });

  test.each([
    ['is reset', (res) => res.write(chunk({ content: 'half' }), () => res.destroy())],
    ['ends early', (res) => res.end(chunk({ content: 'half' }))],
    ['ends in half an event', (res) => res.end(`${chunk({ content: 'half' })}data: {"choices":[{"de`)],
  ])('that %s never looks complete', async (_, spoil) => {
    const { server, proxy } = await startPair();
    server.onChat = (_, res) => void spoil(openStream(res));
    const { text, isWhole } = await received(await proxy.post({ ...hello, stream: true }));
    expect(isWhole).toBe(false);
    expect(text).not.toContain('[DONE]');
    expect(eventsOf(text).map((event) => event.error?.code ?? event.choices[0].delta.content)).toEqual([
      'half',
      'upstream_broke',
    ]);
  });

  test('that ends before each of its choices has is broken too', async () => {
    const { server, proxy } = await startPair();
    server.onChat = (_, res) => void openStream(res).end(chunk({ content: 'one' }, 'stop'));
    expect((await received(await proxy.post({ ...hello, stream: true }))).isWhole).toBe(true);
    expect((await received(await proxy.post({ ...hello, stream: true, n: 2 }))).isWhole).toBe(false);
  });

  test("passes on the server's own error event", async () => {
    const { server, proxy } = await startPair();
    const events = `${chunk({ content: 'a' })}data: {"error":{"message":"out of memory"}}\n\n`;
    server.onChat = (_, res) => void openStream(res).end(events);
    expect((await proxy.chat({ ...hello, stream: true })).text).toBe(events);
  });
});

test.each([false, true])('a client that hangs up ends the upstream request (stream: %s)', async (stream) => {
  const { server, proxy } = await startPair();
  server.onChat = (_, res) => void (stream && openStream(res).write(chunk({ content: 'a' })));
  const hangUp = new AbortController();
  const asked = proxy.post({ ...hello, stream }, {}, { signal: hangUp.signal }).then(received, () => undefined);
  await until(() => expect(server.inFlight).toBe(1));
  hangUp.abort();
  await asked;
  await until(() => expect(server.inFlight).toBe(0));
  expect(proxy.logs.filter(({ level }) => level > 40)).toEqual([]);
});

describe('errors', () => {
  test("the upstream's keep their status, body and Retry-After", async () => {
    const { server, proxy } = await startPair();
    const body = { error: { message: 'Slow down' } };
    server.onChat = (_, res) => sendJson(res, 429, body, { 'retry-after': '7' });
    const response = await proxy.post({ ...hello, stream: true });
    expect([response.status, response.headers.get('retry-after'), await response.json()]).toEqual([429, '7', body]);
  });

  test('an unreachable upstream is a 502 with its address, and is found again when it is back', async () => {
    const { server, proxy } = await startPair();
    await server.stop();
    const response = await proxy.post(hello);
    expect(response.status).toBe(502);
    expect((await response.json()).error.message).toContain(server.url);
    const back = await startModelServer({ port: Number(new URL(server.url).port) });
    const { headers } = await proxy.chat({ messages: chatOf(60) }).finally(() => back.stop());
    expect([headers['x-context-window'], back.faults]).toEqual(['4096', []]);
  });

  test('a whole reply that breaks off is a 502', async () => {
    const { server, proxy } = await startPair();
    server.onChat = (_, res) => void res.writeHead(200, { 'content-length': 99 }).write('{"ch', () => res.destroy());
    const response = await proxy.post(hello);
    expect([response.status, (await response.json()).error.code]).toEqual([502, 'upstream_broke']);
  });

  test.each([
    ['', {}, /not a valid JSON object/],
    ['{"model":', {}, /not a valid JSON object/],
    [{ messages: [{ role: 7 }] }, {}, /messages\[0\]\.role.*string/],
    [{ ...hello, stream: 'yes' }, {}, /stream.*boolean/],
    [hello, { 'x-context-policy': 'slyde' }, /X-Context-Policy.*compact, slide, truncate, off/],
    [hello, { 'x-context-mode': 'epic' }, /X-Context-Mode.*auto, compact, balanced, detail, story, slide/],
    [hello, { 'x-context-window': '8k' }, /X-Context-Window.*whole number/],
    [hello, { 'x-context-recall': 'yes' }, /X-Context-Recall.*auto, push, tool, off/],
    [hello, { 'x-session-id': 'x'.repeat(513) }, /limits\.sessionIdLength/],
  ])('bad input is a 400 that names it: %j %j', async (body, headers, cause) => {
    const { server, proxy } = await startPair();
    const response = await proxy.post(body, headers);
    expect(response.status).toBe(400);
    expect((await response.json()).error).toMatchObject({
      type: 'invalid_request_error',
      message: expect.stringMatching(cause),
    });
    expect(server.chats).toEqual([]);
  });
});

test('the response and one log line say what was done, and the log holds no text or key', async () => {
  const { server, proxy } = await startPair();
  const given = { authorization: 'Bearer sk-private', 'X-Context-Mode': 'SLIDE' };
  const { headers } = await proxy.chat({ messages: chatOf(60), prompt_cache_key: 'чат 7\r\n' }, given);
  expect(headers).toMatchObject({
    'x-context-session': '%D1%87%D0%B0%D1%82 7',
    'x-context-policy': 'slide',
    'x-context-mode': 'auto',
    'x-context-window': '4096',
  });
  const sent = Number(headers['x-context-tokens-sent']);
  expect(sent / server.chats[0].tokens).toBeCloseTo(1, 1);
  expect(Number(headers['x-context-tokens-in'])).toBeGreaterThan(2 * 4096);
  await until(() =>
    expect(proxy.logs.filter(({ status }) => status)).toMatchObject([
      { status: 200, session: 'чат 7', policy: 'slide', tokensSent: sent },
    ]),
  );
  expect(JSON.stringify(proxy.logs)).not.toMatch(/sk-private|shipwright|tag\d+x/);
});

test('closing lets a running reply finish', async () => {
  const { server, proxy } = await startPair();
  let upstream: ServerResponse;
  server.onChat = (_, res) => {
    upstream = openStream(res);
    res.write(chunk({ content: 'a' }));
  };
  const response = await proxy.post({ ...hello, stream: true });
  const closed = proxy.close();
  await until(() => expect(fetch(`${proxy.origin}/healthz`)).rejects.toThrow());
  upstream.end(`${chunk({ content: 'b' }, 'stop')}data: [DONE]\n\n`);
  expect(await received(response)).toMatchObject({ isWhole: true, text: expect.stringContaining('[DONE]') });
  await closed;
});
