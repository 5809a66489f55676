import { expect, test } from 'vitest';
import { user } from '../support/chats.js';
import { startAdmin } from './setup.js';

test('the list of sessions is searched without regard to case, accents or width', async () => {
  const { proxy, admin } = await startAdmin();
  const titles = ['Café in Évora', 'Straße', 'ΟΔΟΣΤΡΩΜΑ', 'İzmir', 'ｶﾞｲﾄﾞ', '한국'];
  for (const [at, title] of titles.entries())
    await proxy.chat({ messages: [user(title)] }, { 'x-session-id': `${at}` });
  await proxy.settle();
  const found = async (query) =>
    (await admin.get(`/sessions?query=${encodeURIComponent(query)}`)).map(({ id }) => titles[id]).join();
  const queries = ['evora cafe', 'STRASSE', 'οδός', 'izmir', 'ガイド', '한'];
  expect(await Promise.all(queries.map(found))).toEqual(titles);
  expect(await Promise.all(['cafe\u0301', 'カイ', '하'].map(found))).toEqual([titles[0], '', '']);
});

test('a session is found by its tenant only where the list shows one', async () => {
  const { proxy, admin } = await startAdmin();
  await proxy.chat({ messages: [user('Hello')] }, { 'x-session-id': 'keyless' });
  await proxy.chat({ messages: [user('Hello')] }, { 'x-session-id': 'keyed', authorization: 'Bearer any' });
  await proxy.settle();
  const [{ tenant }] = await admin.get('/sessions?query=keyed');
  expect(await admin.get(`/sessions?query=${tenant}`)).toMatchObject([{ id: 'keyed' }]);
  expect(await admin.get('/sessions?query=anonymous')).toEqual([]);
});
