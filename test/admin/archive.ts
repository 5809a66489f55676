// What export, import and the catalogue must do on every kind of store.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { exportJson, importJson } from '../../src/admin/archive.js';
import { deleteSession, findSessions, listSessions } from '../../src/admin/catalogue.js';
import { adminToken } from '../../src/admin/token.js';
import { amended, replace } from '../../src/session/edits.js';
import { folderOf } from '../../src/session/session.js';
import { assistant, chatOf, tag, user } from '../support/chats.js';
import { proxyFor, startPair, temporaryFolder } from '../support/proxy.js';

export const CHAT = chatOf(24);
export const NEXT = [...CHAT, assistant('Noted.'), user(`What did I say with ${tag(1)}?`)];
export const NAMED = { 'x-session-id': 'boat' };
export const CORRECTION = 'A person wrote that the keel is larch.';

/** A folded chat with a person's edit, which no other store could arrive at by itself. */
export async function played(proxy, headers) {
  const { sessions, transcripts } = proxy.services;
  await proxy.play(CHAT, { headers });
  const [{ key, usage }] = await listSessions(proxy.services, 0, 1);
  const transcript = await transcripts.load(key, usage.shelf);
  await sessions.update(key, (session) => {
    const first = session.chapters.filter(({ from }) => from === 0).toSorted((a, b) => b.to - a.to)[0];
    const corrected = replace(session, transcript, { ...first, story: CORRECTION, origin: 'person' });
    return amended(session, () => corrected);
  });
  return key;
}

export async function small(proxy, id, messages = [user('Hello.')]) {
  await proxy.chat({ messages }, { 'x-session-id': id });
  await proxy.settle();
  return (await listSessions(proxy.services, 0, 1))[0].key;
}

export const embedded = async () => ({ dataDir: await temporaryFolder() });

/** `from` and `to` each give the settings of a new store. */
export function movesSessions(from, to) {
  test.for([
    ['with a session id', NAMED, true],
    ['without one', {}, true],
    ['without one, where no transcripts are stored', {}, false],
  ])('the next request gets the same prompt, %s', async ([, headers, transcripts]) => {
    const [origin, destination] = [await from(), await to()];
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
}

export function keepsCatalogue(newStore) {
  test('lists the newest first, and one of a later format hides no other', async () => {
    const { proxy } = await startPair({}, await newStore());
    const keys = [await small(proxy, 'a'), await small(proxy, 'b'), await small(proxy, 'c')];
    const ids = async (offset, limit) => (await listSessions(proxy.services, offset, limit)).map((o) => o.session.id);
    expect(await ids(0, 10)).toEqual(['c', 'b', 'a']);
    expect(await ids(1, 1)).toEqual(['b']);
    await proxy.services.store.write(folderOf(keys[1]), { session: '{"format":99,"data":{}}' });
    expect(await ids(0, 10)).toEqual(['c', 'a']);
    expect((await findSessions(proxy.services, 'a')).map(({ key }) => key)).toEqual([keys[0]]);
  });

  test('deletes a session with its anchors, and no other', async () => {
    const { server, proxy } = await startPair({ window: 2048 }, await newStore());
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

  test('gives racing replicas one admin token, which outlives idle sessions', async () => {
    const settings = { ...(await newStore()), store: { idleDays: 50 / 86_400_000 } };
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
}
