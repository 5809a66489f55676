import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { put } from '../memory/helpers.js';
import { proxyFor, temporaryFolder } from '../support/proxy.js';
import { adminOf, holdsTurn, startAdmin, startConfigured, startSession, statuses, TOKEN } from './setup.js';

const FOLDER = '/memory/anonymous';

test('every change to a session is undone and done again exactly, though a request came between', async () => {
  const { admin, path, next, file, layout } = await startSession();
  const [first, second] = [await file(1, 6), await file(7, 12), await file(13, 14, { story: 'Mine.' })];
  await admin.ok('POST', `${path}/bind`, { first: 1, last: 12 });
  const arc = `${path}/summaries/${(await layout()).summaries[0].id}`;
  const start = async () => JSON.stringify((await next()).body.messages.slice(0, 6));
  const before = await start();
  for (const call of [
    ['PATCH', first, { story: 'Corrected.' }],
    ['POST', `${second}/rewrite`],
    ['POST', `${second}/range`, { first: 3, last: 12 }],
    ['POST', `${first}/revert`],
    ['POST', `${arc}/revert`],
    ['POST', `${path}/file`, { first: 5, last: 8 }],
    ['POST', `${path}/restore`, { first: 1, last: 12 }],
    ['PUT', `${path}/pins/3`, { pinned: true }],
    ['POST', `${path}/compact`],
  ]) {
    const { undo } = await admin.ok(...call);
    expect(await start(), call[1]).not.toBe(before);
    const redo = (await admin.ok('POST', undo)).undo;
    expect(await start(), call[1]).toBe(before);
    expect((await admin.call('POST', undo)).status).toBe(409);
    await admin.ok('POST', (await admin.ok('POST', redo)).undo);
    expect(await start(), call[1]).toBe(before);
  }
  await admin.ok('POST', (await admin.ok('PATCH', path, { profile: 'story' })).undo);
  expect((await admin.get(path)).profile).toBeNull();
});

test('an undo holds after a restart, waits for later changes to the same summary, and is kept for 50', async () => {
  const settings = { dataDir: await temporaryFolder() };
  const { server, proxy, admin: old, path, file } = await startSession({ settings });
  const chapter = await file(1, 6, { story: 'One.' });
  const [two, three] = [
    await old.ok('PATCH', chapter, { story: 'Two.' }),
    await old.ok('PATCH', chapter, { story: 'Three.' }),
  ];
  await old.ok('PUT', `${path}/pins/9`, { pinned: true });
  await proxy.close();

  const admin = adminOf((await proxyFor(server, { ...settings, adminToken: TOKEN })).origin);
  expect((await admin.get(`${path}/changes`)).map(({ title, undo }) => [title, undo !== null])).toEqual([
    ['Pin #9', true],
    ['Edit chapter #1-6', true],
    ['Edit chapter #1-6', false],
    ['File #1-6', false],
  ]);
  expect((await admin.call('POST', two.undo)).body.error.message).toContain('a later one is in the way');
  await admin.ok('POST', three.undo);
  const { undo } = await admin.ok('POST', two.undo);
  expect(await admin.get(`${path}/layout`)).toMatchObject({ pins: [9], summaries: [{ story: 'One.' }] });

  for (let n = 0; n < 50; n++) await admin.ok('PUT', `${path}/pins/11`, { pinned: n % 2 === 0 });
  expect([(await admin.get(`${path}/changes`)).length, (await admin.call('POST', undo)).status]).toEqual([50, 404]);
});

test('an approved chapter stays in use until its successor is approved', async () => {
  const { admin, next, file, layout, path } = await startSession({ settings: { summary: { approval: true } } });
  const chapter = await file(1, 6);
  await admin.ok('POST', `${chapter}/approve`);
  const stories = async () => (await next()).text.match(/STORY\d/g);
  const draft = async () =>
    `${path}/summaries/${(await layout()).summaries.find(({ status }) => status === 'draft').id}`;

  await admin.ok('POST', `${chapter}/range`, { first: 1, last: 10, rewrite: true });
  expect([await stories(), holdsTurn(await next(), 4)]).toEqual([['STORY1'], true]);
  const { undo } = await admin.ok('POST', `${await draft()}/reject`);
  expect([await stories(), statuses(await layout())]).toEqual([['STORY1'], ['chapter 1-6 used']]);
  await admin.ok('POST', undo);

  await admin.ok('POST', `${chapter}/rewrite`);
  expect([await stories(), statuses(await layout())]).toEqual([['STORY1'], ['chapter 1-6 used', 'chapter 1-6 draft']]);
  await admin.ok('POST', `${await draft()}/approve`);
  expect([await stories(), statuses(await layout())]).toEqual([['STORY3'], ['chapter 1-6 used']]);
  await admin.ok('PATCH', chapter, { title: 'Still its id' });
});

test('a save that changes nothing leaves the chapter and its arc alone', async () => {
  const { admin, path, file, layout } = await startSession();
  const [first] = [await file(1, 6), await file(7, 12)];
  await admin.ok('POST', `${path}/bind`, { first: 1, last: 12 });
  const before = await layout();
  const { title, story, facts, topics, state } = before.summaries[1];
  const outcome = await admin.ok('PATCH', first, { title, story, facts, topics, state });
  expect([outcome, await layout()]).toEqual([{ warning: null, effects: ['Nothing changes.'], undo: null }, before]);
});

test('a change to a summary that names an old version is refused with the newer text', async () => {
  const { admin, file, layout } = await startSession({ settings: { summary: { approval: true } } });
  const chapter = await file(1, 6);
  const [{ version }] = (await layout()).summaries;
  await admin.ok('PATCH', chapter, { story: 'Theirs.', version });
  const [now] = (await layout()).summaries;
  for (const [method, route, more] of [
    ['PATCH', '', { story: 'Mine.' }],
    ['POST', '/range', { first: 1, last: 4 }],
    ...['approve', 'reject', 'revert', 'rewrite'].map((action) => ['POST', `/${action}`]),
  ]) {
    const { status, body } = await admin.call(method, chapter + route, { version, ...more });
    const fields = { title: '', story: 'Theirs.', facts: '', topics: '', state: '' };
    expect([status, body.current]).toEqual([409, { version: now.version, text: 'Theirs.', fields }]);
  }
  expect((await layout()).summaries).toEqual([now]);
});

test("a page's edit and deletion are undone to the byte, on any replica, and 50 are kept", async () => {
  const memoryDir = await temporaryFolder();
  const [{ admin }, { admin: other }] = [await startAdmin({}, { memoryDir }), await startAdmin({}, { memoryDir })];
  const saved = '\ufeff# Keel\r\n\r\nOak.\r\n';
  const file = put(join(memoryDir, 'anonymous', 'boat', 'Keel.md'), saved);
  const path = `${FOLDER}/page?path=boat/Keel.md`;
  const { text, version } = await admin.get(path);
  const edited = await admin.ok('PUT', path, { text: text.replace('Oak', 'Elm'), version });
  expect(readFileSync(file, 'utf8')).toBe(saved.replace('Oak', 'Elm'));
  expect((await admin.call('DELETE', `${path}&version=${version}`)).body.current.text).toContain('Elm');
  const deleted = await admin.ok('DELETE', path);
  expect([existsSync(file), (await other.call('POST', edited.undo)).status]).toEqual([false, 409]);
  await other.ok('POST', deleted.undo);
  await other.ok('POST', edited.undo);
  expect(readFileSync(file, 'utf8')).toBe(saved);

  for (let n = 0; n < 50; n++) await admin.ok('POST', `${FOLDER}/pages`, { title: `Note ${n}`, content: 'A note.' });
  expect(readdirSync(join(memoryDir, 'anonymous', '.pleat', 'undo'))).toHaveLength(50);
});

test('a decision on a proposal or a save is undone, and a rejected save does not return', async () => {
  const { proxy, admin } = await startAdmin({}, { memory: { enabled: true } });
  const { memories, profiles } = proxy.services;
  const save = () =>
    memories.save({ owner: 'anonymous', profile: profiles.default, arguments: '{"title":"Dog","content":"Biscuit"}' });
  const state = async () => [
    await admin.get('/memory'),
    await admin.get(`${FOLDER}/proposals`),
    (await admin.get(`${FOLDER}/pages`)).total,
  ];
  await Promise.all([memories.propose('anonymous', ['Car: Volvo']), save()]);
  const before = await state();
  const [proposal, saved] = [`${FOLDER}/proposals/${before[1][0].id}`, `${FOLDER}/saves/${before[0].saves[0].id}`];
  for (const route of [`${proposal}/accept`, `${proposal}/reject`, `${saved}/reject`]) {
    const { undo } = await admin.ok('POST', route);
    expect(await state()).not.toEqual(before);
    await admin.ok('POST', undo);
    expect(await state()).toEqual(before);
  }
  await admin.ok('POST', `${saved}/reject`);
  expect([await save(), (await state())[2]]).toEqual([expect.stringContaining('Not saved'), 0]);
});

test("a rule's change is undone, and finds its rule after others have moved", async () => {
  const { admin, rulesFile, prompt } = await startConfigured('');
  const text =
    '# Mine\ngroups:\n  - name: Tone\n    rules:\n      # Agreed in May\n      - Be brief.\n      - Be kind.\n';
  put(rulesFile, text);
  const change = (edit, version) => admin.call('POST', '/rules', { edit: { group: 'Tone', ...edit }, version });
  const [brief, kind] = (await admin.get('/rules')).groups[0].rules;
  const deleted = await change({ action: 'deleteRule', index: 0 }, brief.version);
  expect(readFileSync(rulesFile, 'utf8')).toBe(text.replace('      - Be brief.\n', ''));
  const edited = await change({ action: 'editRule', index: 1, text: 'Be warm.' }, kind.version);
  expect(await prompt()).toMatch(/rules:\n- Be warm\.\s+Hello$/);
  expect((await change({ action: 'editRule', index: 0, text: 'Be cold.' }, kind.version)).body.current.text).toBe(
    'Be warm.',
  );

  for (const { body } of [edited, deleted]) await admin.ok('POST', body.undo);
  expect(readFileSync(rulesFile, 'utf8')).toBe(text);
});
