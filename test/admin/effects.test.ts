import { expect, test } from 'vitest';
import { assistant, chatOf, filler, user } from '../support/chats.js';
import { holdSummaries } from '../support/deployment.js';
import { sendJson } from '../support/model-server.js';
import { until } from '../support/proxy.js';
import { holdsTurn, noted, SESSION, startSession, statuses, TOKEN } from './setup.js';

const APPLIES = 'It applies from the next request.';
const BUDGET = { subject: 'Budget', value: '999 euros' };
/** A summary may hold only the figures of its source. */
const budgeted = {
  messages: chatOf(12).map((message, at) =>
    at === 4 || at === 8 ? assistant(`${filler(60)} That is 999 euros.`) : message,
  ),
};

/** Checks that a preview changes nothing, asks no model and warns as the change then does. Gives the change's outcome. */
async function foreseen({ server, admin, path }, method, route, body = undefined) {
  const state = async () => [await admin.get(path), server.summaries.length];
  const before = await state();
  const preview = await admin.ok(method, `${route}?preview=true`, body);
  expect([await state(), preview.undo]).toEqual([before, null]);
  const outcome = await admin.ok(method, route, body);
  expect(outcome.warning).toBe(preview.warning);
  return outcome;
}

test('filing or widening over neighbours names each that is replaced, and has their rest written again', async () => {
  const session = await startSession({ messages: chatOf(24) });
  const { server, admin, path, file, layout } = session;
  const [first] = [await file(1, 20), await file(21, 38)];
  const filed = await foreseen(session, 'POST', `${path}/file`, { first: 19, last: 22 });
  expect(filed.effects).toContain('The chapter #1-20 and chapter #21-38 are replaced.');
  expect(statuses(await layout())).toEqual(['chapter 1-18 used', 'chapter 19-22 used', 'chapter 23-38 used']);

  await admin.ok('POST', filed.undo);
  const widened = await foreseen(session, 'POST', `${first}/range`, { first: 1, last: 24 });
  expect(widened.effects).toContain('The chapter #21-38 is replaced.');
  expect(statuses(await layout())).toEqual(['chapter 1-24 used', 'chapter 25-38 used']);

  await admin.ok('POST', widened.undo);
  server.onSummary = (_, res) => sendJson(res, 500, { error: { message: 'Down' } });
  const { warning } = await admin.ok('POST', `${path}/file`, { first: 5, last: 8, story: 'Mine.' });
  expect(warning).toMatch(/wrote no summary of the rest.*tries again.*No summary is left for #1-4, #9-20/);
});

test("a revert says that it deletes a person's text, that nothing comes back, or what it folds instead", async () => {
  const session = await startSession({ messages: chatOf(40), window: 4096, settings: { summary: { model: 'none' } } });
  const { admin, file, next } = session;
  const large = await foreseen(session, 'POST', `${await file(1, 56, { story: 'Mine.' })}/revert`);
  expect(large.warning).toMatch(/#1-56, which a person wrote, is deleted.*no room for all of #1-56/);
  await admin.ok('POST', large.undo);
  expect((await next()).text).toContain('Mine.');

  const roomy = await startSession({ messages: chatOf(14), window: 4096, settings: { summary: { model: 'none' } } });
  const chapter = await roomy.file(1, 20, { story: 'Mine.' });
  for (let turn = 0; turn < 7; turn++) await roomy.next(filler(180, turn));
  const { warning } = await foreseen(roomy, 'POST', `${chapter}/revert`);
  expect(warning).toMatch(/To make room/);
  const [, folded] = /To make room, #21-(\d+) must be folded/.exec(warning);
  expect((await roomy.layout()).hidden).toEqual([{ first: 21, last: Number(folded) }]);
  expect(holdsTurn(await roomy.next(), 3)).toBe(true);
});

test("a corrected text takes along the model's notes that repeat the mistake, and no others", async () => {
  const messages = budgeted.messages.with(8, assistant(filler(60))).with(2, assistant('The mast is spruce.'));
  const session = await startSession({ messages });
  const { server, file, next, layout } = session;
  server.onSummary = () =>
    noted('They have 999 euros.', [BUDGET, { subject: 'Mast', value: 'spruce' }], 'All 999 are left.');
  const chapter = await file(1, 6);
  const [{ story, facts, state }] = (await layout()).summaries;
  const { warning } = await foreseen(session, 'PATCH', chapter, { story: story.replace('999', '150'), facts, state });
  expect(warning).toContain('repeat what you took out: Budget: That is 999 euros.; All 999 are left.');
  expect((await next()).text).toMatch(/^(?!.*999).*150 euros.*The mast is spruce/s);
});

test("a person's fact wins over a later chapter's, and their state on an older chapter is sent", async () => {
  const { server, admin, file, next, layout } = await startSession(budgeted);
  server.onSummary = () =>
    noted('They have 999 euros.', [{ ...BUDGET, subject: server.summaries.length > 1 ? 'Money' : 'Budget' }]);
  const [first] = [await file(1, 6), await file(7, 12)];
  const [{ story, facts }] = (await layout()).summaries;
  const corrected = { facts: facts.with(0, { ...BUDGET, value: '150 euros' }), state: 'The hull is primed.' };
  expect((await admin.ok('PATCH', first, corrected)).warning).toBe(
    "“999” still stands in this chapter's text, the chapter #7-12 and #8.",
  );
  const { text } = await next();
  expect(text).toMatch(/The hull is primed\..*#7-12.*facts: Budget: 150 euros/s);
  expect(text).not.toMatch(/#\d+ assistant: .*999/);
  expect((await admin.ok('PATCH', first, { story: story.replace('999', '150') })).warning).toContain(
    '“999” still stands in the chapter #7-12',
  );
});

test('of too many pins, those that fit are sent and the others are marked', async () => {
  const messages = chatOf(30)
    .with(21, user(filler(1700, 1)))
    .with(31, user(filler(1700, 2)));
  const session = await startSession({ messages, window: 4096, settings: { summary: { model: 'none' } } });
  const { server, path, next, layout } = session;
  const pin = async (number) => (await foreseen(session, 'PUT', `${path}/pins/${number}`, { pinned: true })).warning;
  await pin(3);
  await pin(31);
  expect(await pin(21)).toContain('Pinned, but not sent for lack of room: #21.');
  const sent = await next();
  expect([holdsTurn(sent, 1), sent.text.includes(filler(1700, 2)), sent.text.includes(filler(1700, 1))]).toEqual([
    true,
    true,
    false,
  ]);
  expect((await layout()).hidden).toContainEqual({ first: 5, last: 30 });
  expect(server.faults).toEqual([]);
});

test('a note reaches the model one turn after a compact, and is said to be unused over an edited chapter', async () => {
  const session = await startSession({ messages: chatOf(12, 20) });
  const { server, admin, path, next, layout } = session;
  await admin.ok('POST', `${path}/compact`);
  await next();
  expect((await foreseen(session, 'POST', `${path}/compact`, { note: 'the rigging' })).warning).toBeNull();
  expect(server.summaries.at(-1).text).toContain('the rigging');
  expect(statuses(await layout())).toEqual(['chapter 1-22 used']);

  await admin.ok('PATCH', `${path}/summaries/${(await layout()).summaries[0].id}`, { story: 'Mine.' });
  expect((await foreseen(session, 'POST', `${path}/compact`, { note: 'the keel' })).warning).toContain(
    'note was not used',
  );
  const command = [
    ...chatOf(12, 20),
    assistant('Noted.'),
    user('And then?'),
    assistant('So.'),
    user('/compact the keel'),
  ];
  expect((await session.proxy.chat({ messages: command }, SESSION)).content).toContain('note was not used');
});

test('a compact that is cancelled folds nothing', async () => {
  const { server, proxy, admin, path, next } = await startSession();
  const release = holdSummaries(server);
  const cancel = new AbortController();
  const init = { method: 'POST', headers: { authorization: `Bearer ${TOKEN}` }, signal: cancel.signal };
  const compacting = fetch(`${proxy.origin}/admin${path}/compact`, init).catch(() => 'cancelled');
  await until(() => expect(server.summaries).toHaveLength(1));
  cancel.abort();
  expect(await compacting).toBe('cancelled');
  expect(holdsTurn(await next(), 3)).toBe(true);
  release();
  expect([holdsTurn(await next(), 3), await admin.get(`${path}/changes`)]).toEqual([true, []]);
});

test('with approval on, each action that only makes a draft says so', async () => {
  const session = await startSession({ messages: chatOf(16), settings: { summary: { approval: true } } });
  const { admin, path, layout } = session;
  const summary = async (at) => `${path}/summaries/${(await layout()).summaries[at].id}`;
  async function drafts(route, body, isFolding) {
    const { warning, effects } = await foreseen(session, 'POST', route, body);
    expect([warning, effects.includes(APPLIES)]).toEqual([expect.stringContaining('still a draft'), isFolding]);
    const { id } = (await layout()).summaries.find(({ status }) => status === 'draft');
    expect((await admin.ok('POST', `${path}/summaries/${id}/approve`)).effects).toContain(APPLIES);
  }
  await drafts(`${path}/file`, { first: 1, last: 6 }, true);
  await drafts(`${await summary(0)}/rewrite`, undefined, false);
  await drafts(`${await summary(0)}/range`, { first: 1, last: 10, rewrite: true }, false);
  await drafts(`${path}/compact`, undefined, true);
  await drafts(`${path}/bind`, { first: 1, last: 28 }, false);
  expect(statuses(await layout())).toEqual(['arc 1-28 used', 'chapter 1-10 bound', 'chapter 11-28 bound']);
});
