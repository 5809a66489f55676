import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { exportJson, exportMarkdown, importJson, SessionExists } from '../../src/admin/archive.js';
import { ArchiveError } from '../../src/admin/archive-file.js';
import { deleteSession, findSessions, listSessions } from '../../src/admin/catalogue.js';
import { adminToken, inspectorLink } from '../../src/admin/token.js';
import { replace } from '../../src/session/edits.js';
import { folderOf } from '../../src/session/session.js';
import { assistant, chatOf, tag, user } from '../support/chats.js';
import { proxyFor, startPair, temporaryFolder } from '../support/proxy.js';
import { hasRedis, startRedis } from '../support/redis.js';

const CHAT = chatOf(24);
const NEXT = [...CHAT, assistant('Noted.'), user(`What did I say with ${tag(1)}?`)];
const NAMED = { 'x-session-id': 'boat' };
const CORRECTION = 'A person wrote that the keel is larch.';

async function settingsFor(store) {
  if (store === 'lmdb') return { dataDir: await temporaryFolder() };
  const redis = await startRedis();
  onTestFinished(() => redis.stop());
  return { redis: { url: redis.url } };
}

/** A folded chat with a person's edit, which no other store could arrive at by itself. */
async function played(proxy, headers) {
  const { sessions, transcripts } = proxy.services;
  await proxy.play(CHAT, { headers });
  const [{ key, usage }] = await listSessions(proxy.services, 0, 1);
  const transcript = await transcripts.load(key, usage.shelf);
  await sessions.update(key, (session) => {
    const first = session.chapters.filter(({ from }) => from === 0).toSorted((a, b) => b.to - a.to)[0];
    return replace(session, transcript, { ...first, story: CORRECTION, origin: 'person' });
  });
  return key;
}

async function small(proxy, id, messages = [user('Hello.')]) {
  await proxy.chat({ messages }, { 'x-session-id': id });
  await proxy.settle();
  return (await listSessions(proxy.services, 0, 1))[0].key;
}

describe.for([
  ['lmdb', 'lmdb'],
  ['lmdb', 'redis'],
  ['redis', 'lmdb'],
])('from %s to %s', ([from, to]) => {
  test.skipIf(!hasRedis && from !== to).for([
    ['with a session id', NAMED, true],
    ['without one', {}, true],
    ['without one, where no transcripts are stored', {}, false],
  ])('the next request gets the same prompt, %s', async ([, headers, transcripts]) => {
    const [origin, destination] = [await settingsFor(from), await settingsFor(to)];
    const { server, proxy: source } = await startPair({ window: 2048 }, { ...origin, store: { transcripts } });
    const target = await proxyFor(server, { ...destination, store: { transcripts } });
    if (transcripts) await played(source, headers);
    else await source.play(CHAT);
    const [{ key }] = await listSessions(source.services, 0, 1);
    const exported = await exportJson(source.services, key);

    await importJson(target.services, exported);
    expect(JSON.parse(await exportJson(target.services, key))).toEqual(JSON.parse(exported));

    const here = await source.chat({ messages: NEXT }, headers);
    const there = await target.chat({ messages: NEXT }, headers);
    const [before, after] = server.chats.slice(-2);
    expect(after.raw).toBe(before.raw);
    expect(after.text).toContain(transcripts ? CORRECTION : 'STORY');
    expect(there.headers['x-context-session']).toBe(here.headers['x-context-session']);
    await target.settle();
    expect((await listSessions(target.services, 0, 10)).map(({ key }) => key)).toEqual([key]);
  });
});

describe('an import', () => {
  test('overwrites only when asked, and then leaves nothing of what was there', async () => {
    const { proxy } = await startPair({ window: 2048 });
    const { services } = proxy;
    const key = await small(proxy, 'boat', CHAT.slice(0, 2));
    const early = await exportJson(services, key);
    const names = [...(await services.store.readAll(folderOf(key))).keys()];
    await played(proxy, NAMED);
    const late = await exportJson(services, key);

    await expect(importJson(services, early)).rejects.toThrow(SessionExists);
    expect(await exportJson(services, key)).toBe(late);

    await importJson(services, early, { replace: true });
    expect(JSON.parse(await exportJson(services, key))).toEqual(JSON.parse(early));
    expect(new Set((await services.store.readAll(folderOf(key))).keys())).toEqual(new Set([...names, 'anchors']));
  });

  test('keeps each message to the byte, from a file with a byte-order mark and CRLF', async () => {
    const { proxy } = await startPair();
    const message = '{"role": "user", "content":"a\\r\\nb \u009b é", "seed": 12345678901234567890}';
    await proxy.chat(`{"model":"tiny","messages":[${message}]}`, NAMED);
    await proxy.settle();
    const [{ key }] = await listSessions(proxy.services, 0, 1);
    const exported = await exportJson(proxy.services, key);
    expect(exported).not.toContain('\u009b');
    await deleteSession(proxy.services, key);

    const { usage } = await importJson(proxy.services, `\ufeff${exported.replaceAll('\n', '\r\n')}`);
    expect((await proxy.services.transcripts.load(key, usage.shelf))[0].json).toBe(message);
  });

  const changed = (change) => (text) => JSON.stringify(change(JSON.parse(text)));
  test.for([
    ['an empty file', () => '', /not JSON/],
    ['a file that is cut short', (text) => text.slice(0, -20), /cut short/],
    ['other JSON', () => '{"messages":[]}', /no export of a session/],
    ['null', () => 'null', /no export of a session/],
    ['a later version', changed((all) => ({ ...all, version: 2 })), /version 2.*Upgrade/],
    ['a missing part', changed((all) => ({ ...all, usage: undefined })), /damaged at usage/],
    ['a broken message', changed((all) => ({ ...all, messages: ['{', '{'] })), /messages\[0\]: it is no chat message/],
    ['a missing message', changed((all) => ({ ...all, messages: all.messages.slice(1) })), /added or removed/],
    ['another tenant', changed((all) => ({ ...all, session: { ...all.session, tenant: 'b' } })), /tenant and id/],
    ['a folder that is no anchor', changed((all) => ({ ...all, anchors: { admin: '' } })), /damaged at anchors/],
    ['a second head', changed((all) => ({ ...all, records: { session: '' } })), /damaged at records/],
  ])('refuses %s, and writes nothing', async ([, spoil, cause]) => {
    const { proxy } = await startPair();
    const key = await small(proxy, 'boat');
    const exported = await exportJson(proxy.services, key);
    const error = await importJson(proxy.services, spoil(exported), { replace: true }).catch((error) => error);
    expect(error).toBeInstanceOf(ArchiveError);
    expect(error.message).toMatch(cause);
    expect(await exportJson(proxy.services, key)).toBe(exported);
  });
});

test('Markdown has the summaries and every message, as text', async () => {
  const { proxy } = await startPair({ window: 2048 });
  const folded = await exportMarkdown(proxy.services, await played(proxy, NAMED));
  expect(folded).toContain(`Written by a person.\n\n\`\`\`text\n${CORRECTION}\n\`\`\``);
  expect(folded.match(/^### #\d+ (User|Assistant)$/gm)).toHaveLength(48);

  const markup = '<img src=x> [a](b)\n````\n# heading';
  const text = await exportMarkdown(proxy.services, await small(proxy, 'other', [user(markup)]));
  expect(text).toMatch(/^# \\<img src=x\\> \\\[a\\\]/);
  expect(text).toContain(`\`\`\`\`\`text\n${markup}\n\`\`\`\`\`\n`);
  expect(await exportMarkdown(proxy.services, 'none')).toBeUndefined();
  expect(await exportJson(proxy.services, 'none')).toBeUndefined();
});

describe.for(['lmdb', 'redis'])('the catalogue in %s', (store) => {
  const check = test.skipIf(store === 'redis' && !hasRedis);

  check('lists the newest first, and one of a later format hides no other', async () => {
    const { proxy } = await startPair({}, await settingsFor(store));
    const keys = [await small(proxy, 'a'), await small(proxy, 'b'), await small(proxy, 'c')];
    const ids = async (offset, limit) => (await listSessions(proxy.services, offset, limit)).map((o) => o.session.id);
    expect(await ids(0, 10)).toEqual(['c', 'b', 'a']);
    expect(await ids(1, 1)).toEqual(['b']);
    await proxy.services.store.write(folderOf(keys[1]), { session: '{"format":99,"data":{}}' });
    expect(await ids(0, 10)).toEqual(['c', 'a']);
    expect((await findSessions(proxy.services, 'a')).map(({ key }) => key)).toEqual([keys[0]]);
  });

  check('deletes a session with its anchors, and no other', async () => {
    const { server, proxy } = await startPair({ window: 2048 }, await settingsFor(store));
    const { services } = proxy;
    const other = await small(proxy, 'other');
    const key = await played(proxy, {});
    const anchors = Object.keys(JSON.parse(await exportJson(services, key)).anchors);
    expect(anchors.length).toBeGreaterThan(2);

    expect(await deleteSession(services, key)).toBe(true);
    for (const folder of [folderOf(key), ...anchors]) expect((await services.store.readAll(folder)).size).toBe(0);
    expect((await listSessions(services, 0, 10)).map(({ key }) => key)).toEqual([other]);
    expect(await deleteSession(services, key)).toBe(false);
    await proxy.chat({ messages: NEXT });
    expect(server.chats.at(-1).text).not.toMatch(/STORY|larch/);
  });

  check('gives racing replicas one admin token, which outlives idle sessions', async () => {
    const settings = { ...(await settingsFor(store)), store: { idleDays: 50 / 86_400_000 } };
    const { server, proxy } = await startPair({}, settings);
    const replicas = [proxy.services, (await proxyFor(server, settings)).services];
    const ask = ({ settings, store }) => adminToken(settings, store);
    const tokens = await Promise.all([...replicas, ...replicas].map(ask));
    expect(new Set(tokens).size).toBe(1);
    expect(tokens[0]).toMatch(/^[\w-]{32}$/);
    await sleep(150);
    expect(await ask(replicas[0])).toBe(tokens[0]);
    expect(await adminToken({ adminToken: 'chosen' }, replicas[0].store)).toBe('chosen');
  });
});

test("the inspector's link carries any token whole", () => {
  const { pathname, hash } = new URL(inspectorLink('http://127.0.0.1:1', 'a b&c+%'));
  expect([pathname, new URLSearchParams(hash.slice(1)).get('token')]).toEqual(['/ui', 'a b&c+%']);
});

test('an import that fails at any write leaves the old session or the new, whole', async () => {
  const { proxy } = await startPair({ window: 2048 });
  const { services } = proxy;
  const key = await played(proxy, {});
  const earlier = await exportJson(services, key);
  await proxy.chat({ messages: NEXT });
  await proxy.settle();
  const later = await exportJson(services, key);
  const write = services.store.write.bind(services.store);
  const outcomes = new Set();
  for (let allowed = 0; allowed < 12; allowed++) {
    let left = allowed;
    services.store.write = (...all) => (left-- > 0 ? write(...all) : Promise.reject(new Error('The store is down')));
    const isDone = await importJson(services, earlier, { replace: true }).then(Boolean, () => false);
    services.store.write = write;
    const { anchors, ...expected } = JSON.parse(isDone ? earlier : later);
    const now = JSON.parse(await exportJson(services, key));
    expect({ ...now, anchors: Object.keys(now.anchors) }).toEqual({ ...expected, anchors: Object.keys(anchors) });
    outcomes.add(isDone);
  }
  expect(outcomes.size).toBe(2);
});
