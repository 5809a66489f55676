import { cpSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ownerName } from '../../src/memory/names.js';
import { put } from '../memory/helpers.js';
import { user } from '../support/chats.js';
import { temporaryFolder } from '../support/proxy.js';
import { startAdmin } from './setup.js';

const KEY = { authorization: 'Bearer sales' };
const namesIn = async (admin) => Object.values((await admin.get('/memory')).names).sort();

test('folders from before get their names from the config and the next chat, and keep them', async () => {
  const memoryDir = await temporaryFolder();
  const settings = { memoryDir, memory: { enabled: true }, keys: [{ name: '営業', key: 'sales' }] };
  const [bob, tanaka] = [ownerName('営業', 'bob'), ownerName('営業', '田中')];
  for (const owner of [bob, tanaka]) put(`${memoryDir}/${owner}/Dog.md`, 'The dog is a beagle.');
  const { server, proxy, admin } = await startAdmin({}, settings);
  const unknown = tanaka.replace(/.*\+/, '営業+');
  expect(await namesIn(admin)).toEqual(['営業', unknown, '営業+bob']);

  await proxy.chat({ messages: [user('Is the dog a beagle?')], user: '田中' }, KEY);
  expect(server.chats.at(-1).text).toContain('The dog is a beagle.');
  await proxy.close();
  cpSync(`${memoryDir}/${tanaka}`, `${memoryDir}/copy~1`, { recursive: true });
  expect(await namesIn((await startAdmin({}, settings)).admin)).toEqual(['copy~1', '営業', '営業+bob', '営業+田中']);
});

test('no two folders have one name, and a folder with a long name opens', async () => {
  const [tenant, long] = ['t'.repeat(64), 'u'.repeat(64)];
  const { proxy, admin } = await startAdmin({}, { memory: { enabled: true }, keys: [{ name: tenant, key: 'sales' }] });
  for (const name of ['bob', 'bob\u200b', long]) await proxy.chat({ messages: [user('Hello')], user: name }, KEY);
  expect(await namesIn(admin)).toEqual(
    ['', '+bob', `+bob (${ownerName(tenant, 'bob\u200b')})`, `+${long}`].map((rest) => tenant + rest),
  );
  expect((await admin.get(`/memory/${encodeURIComponent(`${tenant}+${long}`)}/pages`)).total).toBe(0);
});
