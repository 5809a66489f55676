// What a person's actions do when summaries are as long as Pleat asks for.
import { describe, expect, test } from 'vitest';
import { folderOf } from '../../src/session/session.js';
import { assistant, chatOf, filler, user } from '../support/chats.js';
import { sendJson } from '../support/model-server.js';
import { until } from '../support/proxy.js';
import { holdsTurn, SESSION, startSession, statuses } from './setup.js';
import { writesInFull } from './summaries.js';

const said = ({ warning, effects }) => [warning, ...effects].filter(Boolean).join(' ');
const fail = (_, res) => sendJson(res, 500, { error: { message: 'Down' } });

/** A chat of so many turns, of which all but the first were played one by one. */
async function played(turns, options = {}) {
  const session = await startSession({ messages: chatOf(1), window: 8192, ...options });
  writesInFull(session.server);
  for (let turn = 1; turn < turns; turn++) await session.next(`turn${turn}x ${filler(130, turn)}`);
  return session;
}

async function started(options = {}) {
  const session = await startSession(options);
  writesInFull(session.server);
  return session;
}

describe.each([
  ['1800', '2100'],
  ['2031-03-14', '2031-04-02'],
  ['XK-4471', 'ZB-9020'],
  ['Elmwood', 'Oakfield'],
  ['plan_v2.pdf', 'final.odt'],
  ['saffron', 'paprika'],
])('correcting %s to %s', (old, right) => {
  const sentence = (value) => `The band wrote down ${value} for the harbour.`;
  async function start() {
    const messages = chatOf(12).with(3, user(`${filler(40)} ${sentence(old)}`));
    // The check of a summary against its source drops a sentence with several figures.
    const session = await startSession({ messages, settings: { summary: { verify: !/\d-\d/.test(old) } } });
    writesInFull(session.server, () => ({
      title: `Band ${old}`,
      story: sentence(old),
      facts: [{ subject: 'Band', value: sentence(old) }],
      topics: [`band ${old}`],
      state: sentence(old),
    }));
    const chapter = await session.file(1, 12);
    const [{ title, story, facts, topics, state }] = (await session.layout()).summaries;
    expect([title, story, facts[0].value, topics[0], state].filter((text) => text.includes(old))).toHaveLength(5);
    const form = { title, story, facts, topics, state };
    const put = (field) => ({ [field]: JSON.parse(JSON.stringify(form[field]).replaceAll(old, right)) });
    const edit = (query, ...fields) =>
      session.admin.ok('PATCH', chapter + query, Object.assign({ ...form }, ...fields.map(put)));
    return { ...session, edit };
  }

  test('in one field warns of the others, and in all leaves it nowhere', async () => {
    const { edit, next } = await start();
    const warningOf = async (...fields) => (await edit('?preview=true', ...fields)).warning;
    expect(await warningOf('facts')).toContain(`“${old}” still stands in this chapter's title and text.`);
    expect(await warningOf('story')).toContain(`“${old}” still stands in this chapter's title.`);
    expect(await warningOf('title')).toContain(`“${old}” still stands in this chapter's text.`);

    expect((await edit('', 'title', 'story')).warning).not.toContain('still stands');
    for (const { text } of [await next(), await next()]) {
      expect(text).toContain(sentence(right));
      expect(text).not.toContain(old);
    }
  });
});

test('a correction names the other summaries and messages that hold the old value, in any script', async () => {
  const messages = chatOf(12).with(3, user('乐队的费用是一千八百元。')).with(19, user('一千八百元，对吗？'));
  const { admin, file } = await started({ messages });
  const chapter = await file(1, 6, { story: '我们订了乐队。乐队的费用是一千八百元。' });
  await file(7, 12, { story: '一千八百元已经付了。' });
  const { warning } = await admin.ok('PATCH', chapter, { story: '我们订了乐队。乐队的费用是两千元。' });
  expect(warning).toMatch(/still stands? in the chapter #7-12 and #19\./);
});

test('a range that is filed inside a chapter is sent, and the rest of that chapter is still summarised', async () => {
  const { admin, path, layout, next } = await played(56);
  const [{ first, last }] = (await layout()).summaries;
  expect([first, last > 30]).toEqual([1, true]);
  const preview = await admin.ok('POST', `${path}/file?preview=true`, { first: 11, last: 20 });
  const outcome = await admin.ok('POST', `${path}/file`, { first: 11, last: 20 });
  expect([outcome.warning, outcome.effects]).toEqual([null, preview.effects]);

  const { summaries } = await layout();
  expect(summaries.slice(0, 3).map((one) => `${one.first}-${one.last}`)).toEqual(['1-10', '11-20', `21-${last}`]);
  expect((await next()).text).toContain(summaries[1].story);
});

test("a summary that a person asked for is sent, though the model's others want its room", async () => {
  const { admin, path, layout, next } = await played(60, { window: 4096, settings: { arcs: { enabled: false } } });
  const { id, first } = (await layout()).summaries.find(({ status }) => status === 'waiting');
  await admin.ok('POST', `${path}/summaries/${id}/rewrite`);
  expect((await next()).text).toContain((await layout()).summaries.find((one) => one.first === first).story);
});

describe('an undo of Compact now', () => {
  test('takes its summaries and its note out of use', async () => {
    const { admin, path, layout, next } = await played(50);
    const before = (await layout()).summaries;
    const { undo } = await admin.ok('POST', `${path}/compact`, { note: 'rigging' });
    expect((await next()).text).toContain('rigging');
    await admin.ok('POST', undo);
    expect((await layout()).summaries).toEqual(before);
    for (let turn = 0; turn < 20; turn++) expect((await next(filler(130, turn))).text).not.toContain('rigging');
  });

  test('takes back what the model wrote later, with the note that it had failed on', async () => {
    const { server, admin, path, layout, next } = await started();
    server.onSummary = fail;
    const { undo, warning } = await admin.ok('POST', `${path}/compact`, { note: 'rigging' });
    expect(warning).toContain('tries again');
    writesInFull(server);
    await next();
    expect((await layout()).summaries).toMatchObject([{ story: expect.stringContaining('rigging') }]);
    await admin.ok('POST', undo);
    expect((await layout()).summaries).toEqual([]);
  });

  test('calls off what the model was still to write', async () => {
    const { server, proxy, admin, path, layout } = await started();
    server.onSummary = fail;
    const { undo } = await admin.ok('POST', `${path}/compact`);
    writesInFull(server);
    const [write, asked] = [server.onSummary, server.summaries.length];
    let release: () => void;
    const released = new Promise<void>((resolve) => {
      release = resolve;
    });
    server.onSummary = (record) => released.then(() => write(record));
    await proxy.chat({ messages: [...chatOf(12), assistant('Noted.'), user('So?')] }, SESSION);
    await until(() => expect(server.summaries.length).toBeGreaterThan(asked));
    await admin.ok('POST', undo).finally(release);
    await proxy.settle();
    expect((await layout()).summaries).toEqual([]);
  });
});

test("a note that the model failed on reaches the chapter that it was to replace, in the chat's command too", async () => {
  const { server, proxy, admin, path, layout } = await started();
  await admin.ok('POST', `${path}/compact`);
  server.onSummary = fail;
  const asked = [...chatOf(12), assistant('Noted.'), user('/compact rigging')];
  const { content } = await proxy.chat({ messages: asked }, SESSION);
  writesInFull(server);
  await proxy.chat({ messages: [...asked, assistant(content), user('So?')] }, SESSION);
  await proxy.settle();
  expect((await layout()).summaries).toMatchObject([{ story: expect.stringContaining('rigging') }]);
});

test('an undo of a pin long ago leaves the chapters that the chat has needed since', async () => {
  const { admin, path, layout, next } = await played(4, { window: 4096 });
  const { undo } = await admin.ok('PUT', `${path}/pins/3`, { pinned: true });
  for (let turn = 0; turn < 30; turn++) await next(filler(130, turn));
  const ids = async () => (await layout()).summaries.map(({ id }) => id);
  const before = await ids();
  await admin.ok('POST', undo);
  expect([before.length > 0, await ids()]).toEqual([true, before]);
});

test('a revert without room for all brings back what fits, and folds nothing for it', async () => {
  const session = await started({ messages: chatOf(70), window: 8192 });
  const [{ last: end }] = (await session.layout()).hidden;
  const chapter = await session.file(1, end, { story: 'Mine.' });
  const outcome = await session.admin.ok('POST', `${chapter}/revert`);
  expect(said(outcome)).toMatch(new RegExp(`no room for all of #1-${end}.*sees #\\d+-${end} word for word again`));
  expect(said(outcome)).not.toContain('To make room');
  const sent = await session.next();
  expect([end / 2 - 1, end / 2].map((turn) => holdsTurn(sent, turn))).toEqual([true, true]);
});

test('the preview of Compact now names no chapter as deleted that stays', async () => {
  const { admin, path, file, layout } = await started({ messages: chatOf(20) });
  await file(7, 12);
  const preview = await admin.ok('POST', `${path}/compact?preview=true`, { note: 'rigging' });
  const { undo, ...outcome } = await admin.ok('POST', `${path}/compact`, { note: 'rigging' });
  expect({ ...outcome, undo: null }).toEqual(preview);
  expect([said(preview).includes('deleted'), statuses(await layout()).length]).toEqual([false, 3]);
});

test('an undo of Approve says that the chapter is a draft again, and not that room is lacking', async () => {
  const { admin, file } = await started({ settings: { summary: { approval: true } } });
  const { undo } = await admin.ok('POST', `${await file(1, 12)}/approve`);
  const outcome = await admin.ok('POST', undo);
  expect([outcome.warning, said(outcome)]).toEqual([null, expect.stringContaining('#1-12 is still a draft')]);
});

test('a change whose record an earlier release stored is listed and undone', async () => {
  const { proxy, admin, key, path, file, next } = await started();
  await file(1, 6, { story: 'Mine.' });
  await next();
  const { store } = proxy.services;
  const [text] = await store.read(folderOf(key), ['undo:1']);
  const { edition, atMs, title, added } = JSON.parse(text).data;
  const [removed, versions] = [{ chapters: [], marks: [] }, added.versions];
  const data = { edition, atMs, title, removed, added: { versions, marks: added.marks }, profiles: null };
  await store.write(folderOf(key), { 'undo:1': JSON.stringify({ format: 1, data }) });

  await admin.ok('POST', (await admin.get(`${path}/changes`))[0].undo);
  expect((await next()).body.messages.slice(0, 24)).toEqual(chatOf(12));
});
