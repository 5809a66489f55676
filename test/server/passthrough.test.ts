import { once } from 'node:events';
import { createServer, request as httpRequest, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import Fastify from 'fastify';
import { describe, expect, onTestFinished, test } from 'vitest';
import { registerAccess } from '../../src/server/access.js';
import { registerModels, registerPassthrough } from '../../src/server/passthrough.js';
import { ByteBudget } from '../../src/support/byte-budget.js';
import { sendJson } from '../support/model-server.js';
import { bearer, serverOf, until, upstreamsOf } from '../upstream/setup.js';

async function start(given) {
  const { upstreams, settings, log, warnings } = upstreamsOf(given);
  const app = Fastify({ loggerInstance: log, forceCloseConnections: true });
  app.setErrorHandler((error, _, reply) =>
    reply.code(error.status ?? 500).send({ error: { message: error.message, code: error.code } }),
  );
  registerAccess(app, settings);
  registerModels(app, upstreams);
  registerPassthrough(app, { upstreams, settings, heldBytes: new ByteBudget(2 ** 30) });
  const url = await app.listen({ host: '127.0.0.1', port: 0 });
  onTestFinished(() => app.close());
  const post = (path, body, init = {}) => fetch(url + path, { method: 'POST', body, ...init });
  return { url, post, warnings };
}

async function startWith(options = {}, settings = {}) {
  const server = await serverOf(options);
  return { server, ...(await start({ upstream: server.url, ...settings })) };
}

describe('passing through', () => {
  test('a request and its error go unchanged', async () => {
    const { server, post } = await startWith();
    server.routes['POST /v1/completions'] = (_, res) => sendJson(res, 429, { error: 'wait' }, { 'retry-after': '7' });
    const origin = 'http://localhost:3000';
    const headers = { 'content-type': 'application/json', origin, ...bearer('mine') };
    const response = await post('/v1/completions?a=%20b', '{ "not json', { headers });
    expect([response.status, await response.json()]).toEqual([429, { error: 'wait' }]);
    expect(Object.fromEntries(response.headers)).toMatchObject({
      'retry-after': '7',
      'access-control-allow-origin': origin,
    });
    expect(server.requests[0]).toMatchObject({
      url: '/v1/completions?a=%20b',
      raw: '{ "not json',
      headers: bearer('mine'),
    });
  });

  test('/v1 is the base URL, and native routes start at the root', async () => {
    const server = await serverOf();
    const { url } = await start({ upstream: server.url.replace('/v1', '/engines/v1') });
    for (const path of ['/v1/files', '/api/tags', '/']) await (await fetch(url + path)).text();
    expect(server.requests.map((request) => request.url)).toEqual(['/engines/v1/files', '/api/tags', '/']);
  });

  test('both bodies stream', async () => {
    const echo = createServer((req, res) => req.pipe(res));
    await once(echo.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void echo.close());
    const { url } = await start({ upstream: `127.0.0.1:${echo.address().port}` });
    const upload = httpRequest(`${url}/api/blobs/x`, { method: 'POST' });
    upload.write('first');
    const [response] = await once(upload, 'response');
    await once(response, 'readable');
    upload.end(' second');
    expect(await text(response)).toBe('first second');
  });

  test('a large upload keeps its length, and hears of an upstream that is down', async () => {
    const { server, post } = await startWith();
    const body = 'x'.repeat(8_000_000);
    await (await post('/v1/files', body)).text();
    expect([server.requests[0].raw.length, server.requests[0].headers['content-length']]).toEqual([
      8_000_000,
      '8000000',
    ]);
    await server.stop();
    const response = await post('/v1/files', body);
    expect([response.status, (await response.json()).error.code]).toEqual([502, 'upstream_unreachable']);
  });

  test('a stream that breaks does not look complete', async () => {
    const { server, post } = await startWith();
    let reply: ServerResponse;
    server.routes['POST /api/chat'] = (_, res) => {
      reply = res;
      res.write('{"done":false}\n');
    };
    const response = await post('/api/chat', '{}');
    reply.destroy();
    await expect(response.text()).rejects.toThrow();
  });

  test.each([false, true])('a client that hangs up ends the request (reply begun: %s)', async (begun) => {
    const { server, post, warnings } = await startWith();
    const hangUp = new AbortController();
    let closed = false;
    server.routes['POST /v1/completions'] = (_, res) => {
      res.once('close', () => {
        closed = true;
      });
      if (begun) res.write('data: {}\n\n');
      else hangUp.abort();
    };
    await post('/v1/completions', '{}', { signal: hangUp.signal }).catch(() => undefined);
    hangUp.abort();
    await until(() => expect(closed).toBe(true));
    expect(warnings).toEqual([]);
  });

  test('each other chat format is mentioned once', async () => {
    const { post, warnings } = await startWith();
    for (const path of ['/api/v1/chat', '/api/v0/chat/completions', '/api/v1/chat', '/api/show'])
      await (await post(path, '{}')).text();
    expect(warnings).toEqual([expect.stringContaining('/api/v1/chat')]);
  });

  test.each([
    ['POST', '/v1/completions', true],
    ['GET', '/v1/models', true],
    ['GET', '/v1/models/vendor%2Ftiny:latest', true],
    ['GET', '/api/tags', true],
    ['GET', '/v1/files', false],
    ['GET', '/v1/chat/completions', false],
    ['POST', '/api/pull', false],
    ['DELETE', '/v1/models/tiny', false],
    ['GET', '/v1/models/../files', false],
    ['GET', '/v1/models/%2e%2e/files', false],
    ['GET', '/v1/models/..%2Ffiles', false],
    ['GET', '/v1/models/%252e%252e%252ffiles', false],
    ['GET', '/v1/models/..;/files', false],
    ['GET', '/v1/models/..\\files', false],
  ])('a held key goes with %s %s: %s', async (method, path, goes) => {
    const { server, url } = await startWith({}, { upstreamKey: 'held' });
    const [response] = await once(httpRequest(url, { method, path }).end(), 'response');
    await text(response);
    expect(server.requests[0].headers.authorization).toBe(goes ? 'Bearer held' : undefined);
  });
});

describe('several upstreams', () => {
  async function two(settings = {}) {
    const [first, second] = await Promise.all([serverOf(), serverOf({ kind: 'vllm', model: 'big' })]);
    return {
      first,
      second,
      ...(await start({ upstream: first.url, upstreams: [{ name: 'b', url: second.url }], ...settings })),
    };
  }

  test('the model in a body, a form or a path chooses among them', async () => {
    const { first, second, url, post } = await two();
    const form = new FormData();
    form.set('model', 'big');
    await post('/v1/completions', '{"model":"big"}');
    await post('/v1/audio/transcriptions', form);
    await fetch(`${url}/v1/models/big`);
    await post('/v1/files', 'null');
    const paths = (server) => server.requests.map((request) => request.url).filter((path) => path !== '/v1/models');
    expect(paths(second)).toEqual(['/v1/completions', '/v1/audio/transcriptions', '/v1/models/big']);
    expect(paths(first)).toEqual(['/v1/files']);
  });

  test('a body too large to read is a 413 that names the setting', async () => {
    const { post } = await two({ limits: { bodyBytes: 1000 } });
    const response = await post('/v1/completions', 'x'.repeat(3_000_000));
    expect([response.status, (await response.json()).error.message]).toEqual([
      413,
      expect.stringContaining('bodyBytes'),
    ]);
  });

  test("/v1/models lists all that answer, and shows a client's key to the first alone", async () => {
    const { first, second, url } = await two();
    const list = () => fetch(`${url}/v1/models`, { headers: bearer('mine') });
    expect((await (await list()).json()).data).toMatchObject([{ id: 'tiny' }, { id: 'big', max_model_len: 4096 }]);
    expect([first, second].map(({ requests }) => requests[0].headers.authorization)).toEqual([
      'Bearer mine',
      undefined,
    ]);
    await first.stop();
    expect((await (await list()).json()).data).toMatchObject([{ id: 'big' }]);
    await second.stop();
    expect((await list()).status).toBe(502);
  });
});
