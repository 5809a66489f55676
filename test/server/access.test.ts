import Fastify from 'fastify';
import { request } from 'undici';
import { describe, expect, onTestFinished, test } from 'vitest';
import { settingsSchema } from '../../src/config/schema.js';
import { assertSafeToListen, registerAccess } from '../../src/server/access.js';
import { bearer } from '../upstream/setup.js';

/** A server whose routes answer with `request.client`. */
async function start(settings = {}) {
  const app = Fastify({ forceCloseConnections: true });
  app.setErrorHandler((error, _, reply) =>
    reply
      .code(error.status)
      .headers(error.headers)
      .send({ error: { message: error.message, code: error.code } }),
  );
  registerAccess(app, settingsSchema.parse(settings));
  app.get('/who', async ({ client }) => client);
  app.get('/open', { config: { open: true } }, async ({ client }) => client);
  const url = await app.listen({ host: '127.0.0.1', port: 0 });
  onTestFinished(() => app.close());
  return async (headers = {}, path = '/who', method = 'GET') => {
    const response = await request(url + path, { method, headers });
    const body = await response.body.text();
    return { status: response.statusCode, said: response.headers, ...(body && JSON.parse(body)) };
  };
}

describe('Host', () => {
  test.each([
    'localhost:9',
    'LOCALHOST.',
    '192.168.1.5',
    '[::1]:8484',
    'box.local',
    'host.docker.internal:1',
    'pleat:8484',
  ])('%s is allowed', async (host) => expect((await (await start())({ host })).status).toBe(200));

  test.each(['example.test', 'localhost.example.test', '127.0.0.1.example.test:8484'])(
    '%s is refused',
    async (host) => {
      const { status, error } = await (await start())({ host }, '/open');
      expect([status, error.message]).toEqual([403, expect.stringContaining('allowedHosts')]);
    },
  );

  test('allowedHosts extends the list, and such a host may use its own pages', async () => {
    const ask = await start({ allowedHosts: ['*.example.test'] });
    expect((await ask({ host: 'ai.example.test:81', origin: 'https://ai.example.test:81' })).status).toBe(200);
    expect((await ask({ host: 'localhost' })).status).toBe(200);
  });
});

describe('Origin', () => {
  test.each(['http://localhost:3000', 'https://127.0.0.1', 'app://obsidian.md', 'chrome-extension://mine'])(
    '%s is allowed, and may read what Pleat did',
    async (origin) => {
      const { said } = await (await start({ allowedOrigins: ['chrome-extension://mine/'] }))({ origin });
      expect(said['access-control-allow-origin']).toBe(origin);
      expect(said['access-control-expose-headers']).toContain('X-Context-Tokens-Sent');
    },
  );

  test.each(['https://example.test', 'http://localhost.example.test', 'chrome-extension://abc', 'null'])(
    '%s is refused',
    async (origin) => {
      const ask = await start();
      for (const method of ['GET', 'OPTIONS']) {
        const { status, error, said } = await ask({ origin }, '/who', method);
        expect([status, error.message]).toEqual([403, expect.stringContaining('allowedOrigins')]);
        expect(said).not.toHaveProperty('access-control-allow-origin');
      }
    },
  );
});

describe('keys', () => {
  const settings = { keys: [{ name: 'laptop', key: 'k-1', profile: 'story' }], adminToken: 'admin-1' };

  test('without client keys, the tenant is a hash of whatever key is sent', async () => {
    const ask = await start();
    const [one, same, other] = await Promise.all(
      [bearer('sk-a'), { 'api-key': 'sk-a' }, bearer('sk-b')].map((h) => ask(h)),
    );
    expect(one.tenant).toMatch(/^[\w-]{22}$/);
    expect(one.headers.authorization).toBe('Bearer sk-a');
    expect(same.tenant).toBe(one.tenant);
    expect(other.tenant).not.toBe(one.tenant);
    expect([(await ask()).tenant, (await ask(bearer(''))).tenant]).toEqual(['anonymous', 'anonymous']);
  });

  test("a client key names the tenant and stays behind, while the upstream's goes on", async () => {
    const ask = await start(settings);
    const client = await ask({ authorization: 'bearer k-1' });
    expect(client).toMatchObject({ tenant: 'laptop', profile: 'story' });
    expect(JSON.stringify(client.headers)).not.toContain('k-1');
    const { headers } = await ask({ 'x-api-key': 'k-1', ...bearer('sk-a') });
    expect([headers['x-api-key'], headers.authorization]).toEqual([undefined, 'Bearer sk-a']);
    expect((await ask(bearer('admin-1'), '/open')).headers).not.toHaveProperty('authorization');
  });

  test('a missing or wrong key is a 401, except on open routes and preflights', async () => {
    const ask = await start(settings);
    const origin = 'http://localhost:3000';
    expect((await ask(bearer('k-2'))).error.code).toBe('invalid_api_key');
    expect(await ask({ origin })).toMatchObject({ status: 401, said: { 'access-control-allow-origin': origin } });
    expect((await ask({}, '/open')).status).toBe(200);
    const preflight = { origin, 'access-control-request-method': 'POST', 'access-control-request-headers': 'x-a' };
    const allowed = { 'access-control-allow-headers': 'x-a' };
    expect(await ask(preflight, '/who', 'OPTIONS')).toMatchObject({ status: 204, said: allowed });
  });
});

describe('assertSafeToListen', () => {
  const check = (settings) => () => assertSafeToListen(settingsSchema.parse(settings));

  test.each([
    { host: '0.0.0.0', upstreamKey: 'k' },
    { host: '::', upstreams: [{ name: 'a', url: 'a.test', key: 'k' }] },
    { host: 'box.local', upstream: 'http://me:pass@a.test' },
  ])('refuses %j', (settings) => expect(check(settings)).toThrow(/no client keys/));

  test.each([
    { host: '0.0.0.0', upstream: 'a.test' },
    { host: '0.0.0.0', upstreamKey: 'k', keys: [{ name: 'a', key: 'b' }] },
    ...['127.0.0.2', '::1', 'localhost'].map((host) => ({ host, upstreamKey: 'k' })),
  ])('accepts %j', (settings) => expect(check(settings)).not.toThrow());
});
