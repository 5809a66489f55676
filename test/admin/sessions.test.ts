import { expect, test } from 'vitest';
import { assistant, call, calling, chatOf, tag, user } from '../support/chats.js';
import { SESSION, startAdmin, startSession } from './setup.js';

test('the last prompt is shown as the server got it', async () => {
  const { admin, path, next, file } = await startSession();
  await file(1, 6);
  const { body } = await next();
  const { messages, length, fields } = await admin.get(`${path}/prompt`);
  expect({ ...JSON.parse(fields), messages: messages.map(({ json }) => JSON.parse(json)) }).toEqual(body);
  expect([length, ...messages.slice(0, 3).map(({ number }) => number)]).toEqual([body.messages.length, null, null, 8]);
  expect(await admin.get(`${path}/export?format=prompt`)).toEqual(body);
});

test('context used is the latest request, and usage is all of them', async () => {
  const { server, admin, path, next } = await startSession();
  await admin.ok('POST', `${path}/compact`);
  const { tokens } = await next();
  const { latest, totals } = await admin.get(path);
  expect(latest).toMatchObject({ promptTokens: tokens, window: 16_384 });
  expect(totals).toMatchObject({ requests: 2, summaries: 1, promptTokens: tokens + server.chats[0].tokens });
  expect((await admin.get(`${path}/requests`)).map(({ folded }) => folded)).toEqual([false, true]);
});

test('a transcript is read by range, with long texts clipped', async () => {
  const { admin, path } = await startSession({ messages: chatOf(5000, 3), settings: { summary: { model: 'none' } } });
  expect(await admin.get(path)).toMatchObject({ messages: 10_000 });
  expect(await admin.get(`${path}/messages?offset=9998&limit=50&characters=8`)).toMatchObject([
    { number: 9999, role: 'user', text: tag(4999) },
    { number: 10_000, role: 'assistant', text: 'Noted.', characters: 6 },
  ]);
  expect(await admin.get(`${path}/messages?offset=20000`)).toEqual([]);
  expect((await admin.call('GET', `${path}/messages?limit=0`)).status).toBe(400);
});

test('a session is exported, and deleted with its summaries', async () => {
  const { admin, path, next, file, proxy, key } = await startSession();
  await file(1, 6);
  expect(await admin.get(`${path}/export?format=markdown`)).toContain(tag(3));
  expect(JSON.stringify(await admin.get(`${path}/export`))).toContain('STORY1');
  await admin.ok('DELETE', path);
  expect(await proxy.services.store.readAll(`session:${key}`)).toEqual(new Map());
  expect((await admin.call('GET', path)).body.error.code).toBe('session_not_found');
  expect((await next()).text).not.toContain('STORY');
});

test('without stored transcripts, summaries can still be edited and reverted, and the rest says why not', async () => {
  const { admin, path, next, layout } = await startSession({ settings: { store: { transcripts: false } } });
  await next('/compact');
  const { folds, summaries } = await layout();
  expect(folds).toMatchObject([{ text: expect.stringContaining('STORY1'), tokensBefore: null }]);
  expect(await admin.get(`${path}/messages`)).toEqual([]);
  for (const refused of [await admin.call('GET', `${path}/prompt`), await admin.call('POST', `${path}/compact`)]) {
    expect(refused.body.error.message).toContain('store.transcripts is off');
  }

  const chapter = `${path}/summaries/${summaries[0].id}`;
  await admin.ok('PATCH', chapter, { story: 'Corrected.' });
  expect((await next()).text).toContain('Corrected.');
  await admin.ok('POST', `${chapter}/revert`);
  expect((await next()).body.messages.slice(0, 24)).toEqual(chatOf(12));
});

test('after a round of recall, the last prompt and the ring hold what the server got', async () => {
  const { server, proxy, admin } = await startAdmin(
    { tools: true },
    { summary: { model: 'none' }, recall: { mode: 'tool' } },
  );
  server.onChat = () =>
    server.chats.length === 1 ? calling(call('r1', 'recall_history', { messages: '3' })) : { content: 'Found.' };
  await proxy.chat({ messages: chatOf(60) }, SESSION);
  await proxy.settle();
  const [{ key, latest }] = await admin.get('/sessions');
  const { body } = server.chats[1];
  expect(body.messages.at(-1)).toMatchObject({ role: 'tool', content: expect.stringContaining(tag(1)) });
  expect(await admin.get(`/sessions/${key}/export?format=prompt`)).toEqual(body);
  expect((await admin.get(`/sessions/${key}/prompt`)).length).toBe(body.messages.length);
  expect(latest.breakdown.recalled).toBeGreaterThan(60);
});

test('a command leaves the figures of the latest request, and gives none where there was no request', async () => {
  const { proxy, admin, path, next, layout } = await startSession();
  const figures = async () => ({ ...(await admin.get(path)).latest, checkpoint: null });
  const before = await figures();
  await next('/context');
  await next('/compact');
  expect(await figures()).toEqual(before);
  expect(await layout()).toMatchObject({ isForecast: true, folds: [{ first: 1 }] });

  await proxy.chat({ messages: chatOf(3).with(-1, user('/context')) }, { 'x-session-id': 'new' });
  await proxy.settle();
  expect((await admin.get('/sessions'))[0]).toMatchObject({ id: 'new', latest: null });
});

test("the mode and its forecast follow the default again, and give way to the client's header", async () => {
  const { proxy, admin, path, next, layout } = await startSession({
    settings: { profiles: { Plain: { policy: 'off' } } },
  });
  const state = async () => [(await admin.get(path)).modes, (await layout()).folds.length];
  await admin.ok('POST', `${path}/compact`);
  await admin.ok('PATCH', path, { profile: 'Plain' });
  await next();
  await admin.ok('PATCH', path, { profile: null });
  expect(await state()).toEqual([{ next: 'auto', asked: null, usual: 'auto' }, 1]);

  await proxy.chat(
    { messages: [...chatOf(12), assistant('Noted.'), user('And then?')] },
    { ...SESSION, 'x-context-mode': 'detail' },
  );
  await proxy.settle();
  expect((await admin.ok('PATCH', path, { profile: 'Plain' })).warning).toContain('asks for detail in X-Context-Mode');
  expect(await state()).toEqual([{ next: 'detail', asked: 'detail', usual: 'auto' }, 1]);
});

test('the Markdown export has the system prompt, and a deleted session leaves recent activity', async () => {
  const { admin, path } = await startSession();
  expect(await admin.get(`${path}/export?format=markdown`)).toMatch(
    /## System prompt.*patient shipwright.*## Messages/s,
  );
  expect(await admin.get('/activity')).toHaveLength(1);
  await admin.ok('DELETE', path);
  expect(await admin.get('/activity')).toEqual([]);
});
