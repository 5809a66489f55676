import { describe, expect, test } from 'vitest';
import { relayedHeaders } from '../../src/upstream/headers.js';
import { readAddress } from '../../src/upstream/routes.js';
import { bearer, connected, passTime, serverOf, stopClock, until, upstreamsOf } from './setup.js';

const CHAT = JSON.stringify({ model: 'tiny', messages: [{ role: 'user', content: 'Hello' }] });

async function chat(upstream, options = {}) {
  const signal = new AbortController().signal;
  const response = await upstream.post('/v1/chat/completions', CHAT, { headers: {}, signal, ...options });
  return response.body.json();
}

test.each([
  ['http://box:11434', '/v1', ''],
  ['http://box:11434/v1/', '/v1', ''],
  ['http://box/llm/', '/llm/v1', '/llm'],
  ['http://box/api/chat/completions', '/api', '/api'],
  ['http://box:12434/engines', '/engines/v1', ''],
  ['http://box:12434/engines/llama.cpp/v1', '/engines/llama.cpp/v1', ''],
  ['https://api.groq.com', '/openai/v1', '/openai'],
  ['https://openrouter.ai/api/', '/api/v1', '/api'],
  ['https://generativelanguage.googleapis.com/v1beta', '/v1beta/openai', '/v1beta/openai'],
  ['https://gateway.test/v1beta/openai/', '/v1beta/openai', '/v1beta/openai'],
])('the base URL %s', (url, api, root) => {
  expect(readAddress(url)).toMatchObject({ api, root });
});

describe('post', () => {
  test("forwards the body, the query and the client's own headers alone", async () => {
    const { server, upstream } = await connected();
    const kept = { ...bearer('mine'), 'x-pleat-task': 'test', 'user-agent': 'app' };
    const dropped = { origin: 'http://a.test', referer: 'http://a.test', cookie: 'a=1', 'x-context-mode': 'story' };
    const hops = { connection: 'x-hop', 'x-hop': '1', expect: '100-continue', host: 'a.test', 'content-length': '1' };
    await chat(upstream, { headers: { ...kept, ...dropped, ...hops, 'accept-encoding': 'gzip' }, query: '?v=1' });
    expect(server.requests[0]).toMatchObject({ url: '/v1/chat/completions?v=1', raw: CHAT });
    expect(server.requests[0].headers).toEqual({
      ...kept,
      host: new URL(server.url).host,
      connection: 'keep-alive',
      'accept-encoding': 'identity',
      'content-type': 'application/json',
      'content-length': String(CHAT.length),
    });
  });

  test("a held key replaces the client's", async () => {
    const { server, upstream } = await connected({}, { upstreamKey: 'held' });
    await chat(upstream, { headers: { ...bearer('mine'), 'x-api-key': 'mine' } });
    expect(server.chats[0].headers.authorization).toBe('Bearer held');
    expect(JSON.stringify(server.chats[0].headers)).not.toContain('mine');
  });

  test("a URL's login and query are sent and never shown", async () => {
    const server = await serverOf();
    const { upstreams } = upstreamsOf({ upstream: `${server.url.replace('//', '//me:p%40ss@')}?code=secret` });
    const upstream = await upstreams.first();
    await chat(upstream);
    expect(server.requests[0].url).toBe('/v1/chat/completions?code=secret');
    expect(server.requests[0].headers.authorization).toBe(`Basic ${btoa('me:p@ss')}`);
    expect(upstream.url).toBe(server.url);
  });

  test('a kept-alive socket that closes under a chat does not fail it', async () => {
    const { server, upstream } = await connected();
    await chat(upstream);
    server.routes['POST /v1/chat/completions'] = (_, res) => {
      server.routes = {};
      res.destroy();
    };
    expect((await chat(upstream)).choices[0].message.content).toBe('Noted.');
  });

  test('a server that is down is a 502 with its address', async () => {
    const { server, upstream } = await connected();
    await server.stop();
    await expect(chat(upstream)).rejects.toMatchObject({ status: 502, message: expect.stringContaining(server.url) });
  });

  test('a silent server is a 504 that names the setting', async () => {
    const { server, upstream } = await connected({}, { upstreamTimeoutMs: 50 });
    server.onChat = () => undefined;
    const message = expect.stringContaining('upstreamTimeoutMs');
    await expect(chat(upstream)).rejects.toMatchObject({ status: 504, message });
  });

  test('an abort passes through and ends the request', async () => {
    const { server, upstream } = await connected();
    const controller = new AbortController();
    server.onChat = () => controller.abort();
    await expect(chat(upstream, { signal: controller.signal })).rejects.toMatchObject({ name: 'AbortError' });
    await until(() => expect(server.inFlight).toBe(0));
  });
});

test("relayed headers leave out the connection's and the origin's", () => {
  const kept = { 'retry-after': '7', 'content-type': 'text/plain' };
  const dropped = { 'transfer-encoding': 'chunked', 'content-length': '1', 'access-control-allow-origin': '*' };
  expect(relayedHeaders({ ...kept, ...dropped })).toEqual(kept);
});

describe('choosing an upstream', () => {
  async function three() {
    const [main, local, cloud] = await Promise.all([
      serverOf({ model: 'gpt-listed' }),
      serverOf({ kind: 'ollama', model: 'gemma' }),
      serverOf({ kind: 'unknown' }),
    ]);
    const { upstreams } = upstreamsOf({
      upstream: main.url,
      contextWindow: 5000,
      upstreams: [
        { name: 'local', url: local.url },
        { name: 'cloud', url: cloud.url, models: ['gpt-*'], window: 9000, profile: 'detail' },
      ],
    });
    return { upstreams, local, nameFor: async (model) => (await upstreams.forModel(model)).name };
  }

  test('goes by pattern, then by what is listed, then to the default', async () => {
    const { nameFor } = await three();
    expect(await Promise.all(['GPT-listed', 'gemma', 'other'].map(nameFor))).toEqual(['cloud', 'local', 'default']);
  });

  test('finds a new model, and keeps it with its server through an outage', async () => {
    stopClock();
    const { local, nameFor } = await three();
    expect(await nameFor('phi')).toBe('default');
    local.model = 'phi';
    passTime(11);
    expect(await nameFor('phi')).toBe('local');
    await local.stop();
    passTime(11);
    expect([await nameFor('other'), await nameFor('phi')]).toEqual(['default', 'local']);
  });

  test('a name goes where it is listed exactly, before where it only resembles one', async () => {
    const [ollama, llama] = await Promise.all([serverOf({ kind: 'ollama' }), serverOf()]);
    const { upstreams } = upstreamsOf({ upstream: ollama.url, upstreams: [{ name: 'llama', url: llama.url }] });
    expect((await upstreams.forModel('tiny')).name).toBe('llama');
    expect((await upstreams.forModel('tiny:latest')).name).toBe('default');
  });

  test('each has its own window and profile', async () => {
    const { upstreams } = await three();
    expect((await upstreams.named('cloud').describe('x', {})).window).toBe(9000);
    expect((await upstreams.named('local').describe('x', {})).window).toBe(5000);
    expect(upstreams.named('cloud').profile).toBe('detail');
  });

  test('with none named, a model server is found when it appears', async () => {
    const [website, late] = await Promise.all([serverOf(), serverOf()]);
    website.routes['GET /v1/models'] = (_, res) => void res.end('<html>Welcome</html>');
    late.routes['GET /v1/models'] = (_, res) => void res.destroy();
    const { upstreams } = upstreamsOf({}, [website.url, late.url]);
    const message = expect.stringContaining('PLEAT_UPSTREAM');
    await expect(upstreams.forModel('tiny')).rejects.toMatchObject({ status: 502, message });
    late.routes['GET /v1/models'] = () => ({ object: 'list', data: null });
    expect((await upstreams.forModel('tiny')).url).toBe(late.url);
  });
});
