import { readFile, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { assistant, chatOf, GIST, tag, user } from '../support/chats.js';
import { runPleat } from '../support/cli.js';
import { proxyFor, startPair, temporaryFolder } from '../support/proxy.js';
import { hasRedis, startRedis } from '../support/redis.js';

const CHAT = chatOf(24);
const NEXT = [...CHAT, assistant('Noted.'), user('Go on.')];
const BOAT = { 'x-session-id': 'boat' };

/** A running proxy, and `pleat sessions` as another process on its store. */
async function setUp(settings = {}) {
  const home = await temporaryFolder();
  const { server, proxy } = await startPair({ window: 2048 }, { dataDir: join(home, 'data'), ...settings });
  const sessions = (args, options = {}) => runPleat(['sessions', ...args], { home, ...options });
  const say = async (text, headers) => {
    await proxy.chat({ messages: [user(text)] }, headers);
    await proxy.settle();
  };
  return { home, server, proxy, sessions, say };
}

const failure = (pattern) => ({ code: 1, stdout: '', stderr: expect.stringMatching(pattern) });

test('list, show and delete work beside a running server', async () => {
  const { server, proxy, sessions, say } = await setUp();
  expect((await sessions(['list'])).stdout).toMatch(/^There are no sessions in lmdb/);
  await proxy.play(CHAT, { headers: BOAT });
  await say('Hello there.', { 'x-session-id': 'newer' });

  expect((await sessions(['list'])).stdout).toMatch(/^ID .*\nnewer +anonymous .* 2 +Hello there\.\nboat .* 48 +tag0x/);
  const limited = await sessions(['list', '--json', '--limit', '1']);
  expect(JSON.parse(limited.stdout)).toMatchObject([{ id: 'newer', model: 'tiny', messages: 2, requests: 1 }]);
  expect(limited.stderr).toContain('There are more');

  const { stdout } = await sessions(['show', 'boat']);
  expect(stdout).toMatch(/Requests +24,.*of 2,048 tokens\nFolded +#1-\d+.*Chapter #1-\d+\n {2}STORY/s);
  const [, key] = /Key +(\S+)/.exec(stdout);
  expect((await sessions(['delete', '--', key])).stdout).toContain('Deleted the session "boat"');
  expect(await sessions(['show', 'boat'])).toMatchObject(failure(/no session "boat" in lmdb/));
  await proxy.chat({ messages: NEXT }, BOAT);
  expect(server.chats.at(-1).text).not.toContain('STORY');
});

test('an id that two tenants share is an error, until the tenant is named', async () => {
  const { sessions, say } = await setUp({ keys: ['ann', 'bob'].map((name) => ({ name, key: `${name}-key` })) });
  for (const name of ['ann', 'bob']) await say(`I am ${name}.`, { ...BOAT, authorization: `Bearer ${name}-key` });
  expect(await sessions(['delete', 'boat'])).toMatchObject(failure(/2 tenants.*--tenant.*bob +\S{22}\nann +\S{22}/s));
  expect(await sessions(['delete', 'boat', '--tenant', 'cat'])).toMatchObject(failure(/of the tenant "cat"/));
  expect((await sessions(['delete', 'boat', '--tenant', 'bob'])).code).toBe(0);
  expect((await sessions(['show', 'boat'])).stdout).toContain('I am ann.');
});

test.skipIf(!hasRedis)('a chat without an id goes on after a move to Redis and back', async () => {
  const { home, server, proxy, sessions } = await setUp();
  const redis = await startRedis();
  onTestFinished(() => redis.stop());
  const id = (await proxy.play(CHAT)).at(-1).reply.headers['x-context-session'];

  expect((await sessions(['export', id, '-o', 'chat.json'])).code).toBe(0);
  expect((await stat(join(home, 'chat.json'))).mode & 0o077).toBe(0);
  expect((await sessions(['import', 'chat.json', '--redis-url', redis.url])).stdout).toContain('into Redis');
  const { stdout: input } = await sessions(['export', id, '--redis-url', redis.url]);
  const dataDir = await temporaryFolder();
  expect((await sessions(['import', '-', '--data-dir', dataDir], { input })).code).toBe(0);

  const moved = [await proxyFor(server, { redis: { url: redis.url } }), await proxyFor(server, { dataDir })];
  for (const one of [proxy, ...moved]) await one.chat({ messages: NEXT });
  const [original, ...others] = server.chats.slice(-3).map(({ raw }) => raw);
  expect(original).toContain('STORY');
  expect(others).toEqual([original, original]);
});

test('import overwrites only with --replace, and says what is wrong with a file', async () => {
  const { home, proxy, sessions, say } = await setUp();
  await say('The first text.', BOAT);
  const { stdout: exported } = await sessions(['export', 'boat']);
  await writeFile(join(home, 'saved.json'), `\ufeff${exported.replaceAll('\n', '\r\n')}`);
  await proxy.play(CHAT.slice(0, 6), { headers: BOAT });

  expect(await sessions(['import', 'saved.json'])).toMatchObject(failure(/already has.*"boat".*--replace/));
  await sessions(['export', 'boat', '-o', 'chat.MD']);
  expect(await readFile(join(home, 'chat.MD'), 'utf8')).toContain(
    `### #3 User\n\n*Sent whole.*\n\n\`\`\`text\n${tag(1)}`,
  );
  expect(await sessions(['import', 'chat.MD'])).toMatchObject(failure(/chat\.MD\. It is not JSON/));
  expect(await sessions(['import', 'missing.json'])).toMatchObject(failure(/missing\.json.*no such file/));
  expect((await sessions(['import', 'saved.json', '--replace'])).code).toBe(0);
  expect((await sessions(['show', 'boat'])).stdout).toMatch(/The first text\..*Messages +2 stored/s);
});

test('no output carries a control sequence from a chat', async () => {
  const { server, proxy, sessions } = await setUp();
  const styled = 'red\u001b[31m \u009b2J \u001b]0;title\u0007 over\rwritten\u007f';
  server.onSummary = () => ({ content: JSON.stringify({ title: styled, story: `${styled} ${GIST}` }) });
  const messages = CHAT.with(1, user(styled));
  await proxy.chat({ messages, model: `tiny${styled}`, prompt_cache_key: styled });
  await proxy.settle();

  for (const args of [
    ['list'],
    ['list', '--json'],
    ['show', styled],
    ['export', styled],
    ['export', styled, '-f', 'md'],
  ]) {
    const { stdout } = await sessions(args);
    expect(stdout).toContain('[31m');
    expect(stdout).not.toMatch(/[^\P{Cc}\n]/u);
  }
});

test.for([
  [['list', '--limit', 'all'], /--limit.*whole number/],
  [['export', 'boat', '--format', 'pdf'], /--format.*json, markdown/],
])('%j says what is allowed', async ([args, message]) => {
  expect(await runPleat(['sessions', ...args])).toMatchObject(failure(message));
});

test('import and fit refuse what is not UTF-8, from a file or a pipe', async () => {
  const { home, sessions, say } = await setUp();
  await say('Un café.', BOAT);
  const { stdout: exported } = await sessions(['export', 'boat']);
  for (const [command, text, encoding] of [
    [['sessions', 'import', '--replace'], exported, 'latin1'],
    [['fit', '--window', '4096'], JSON.stringify([user('Un café.')]), 'latin1'],
    [['fit', '--window', '4096'], `\ufeff${JSON.stringify([user('Tea.')])}`, 'utf16le'],
  ] as const) {
    const input = Buffer.from(text, encoding);
    await writeFile(join(home, 'saved.json'), input);
    expect(await runPleat([...command, 'saved.json'], { home })).toMatchObject(failure(/Save it as UTF-8/));
    expect(await runPleat([...command, '-'], { home, input })).toMatchObject(failure(/Save it as UTF-8/));
  }
});

test.for(['-x', '--', '-c', '-V', '-o'])('a key that begins with %s is no option', async (start) => {
  const key = start.padEnd(22, 'Ab3_');
  const { stderr } = await runPleat(['sessions', 'export', key, '--tenant', 'ann']);
  expect(stderr).toContain(`There is no session "${key}" of the tenant "ann"`);
});
