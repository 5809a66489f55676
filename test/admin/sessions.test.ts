import { expect, test } from 'vitest';
import { chatOf, tag } from '../support/chats.js';
import { startSession } from './setup.js';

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
