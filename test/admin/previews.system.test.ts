// Whatever a person does to a chat, the preview is true of its next request, and the undo restores that request.
// For a longer hunt: PROPERTY_RUNS=200 PROPERTY_SEED=7 npx vitest run test/admin/previews --testTimeout=0
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { exportJson, importJson } from '../../src/admin/archive.js';
import { folderOf, keyOf } from '../../src/session/session.js';
import { assistant, call, calling, filler, result, system, user } from '../support/chats.js';
import { sendJson } from '../support/model-server.js';
import { startAdmin } from './setup.js';
import { writesInFull } from './summaries.js';

const RUNS = Number(process.env.PROPERTY_RUNS ?? 6);
const SEED = Number(process.env.PROPERTY_SEED ?? 1);

const PROFILES = {
  reviewed: { summary: { approval: true } },
  digests: { summary: { model: 'none' } },
  sliding: { policy: 'slide' },
};
const MODES = [null, null, 'compact', 'balanced', 'story', ...Object.keys(PROFILES)];

/** Each gives its request. `range` is of whole turns, `summary` is a path, and `pick` chooses from a list. */
const ACTIONS = {
  compact: ({ note }) => ['POST', '/compact', { note }],
  file: ({ range, note }) => ['POST', '/file', { ...range, note }],
  write: ({ range, story }) => ['POST', '/file', { ...range, story }],
  bind: ({ summaries: [one, , third], summaries }) => [
    'POST',
    '/bind',
    { first: one?.first, last: (third ?? summaries.at(-1))?.last },
  ],
  restore: ({ range }) => ['POST', '/restore', range],
  pin: ({ number }) => ['PUT', `/pins/${number}`, { pinned: true }],
  unpin: ({ pick, pins }) => ['PUT', `/pins/${pick(pins) ?? 1}`, { pinned: false }],
  leaveOut: ({ number }) => ['PUT', `/left-out/${number}`, { leftOut: true }],
  putBack: ({ pick, leftOut }) => ['PUT', `/left-out/${pick(leftOut)?.first ?? 1}`, { leftOut: false }],
  edit: ({ summary, story }) => ['PATCH', summary, { story }],
  rewrite: ({ summary, note }) => ['POST', `${summary}/rewrite`, { note }],
  move: ({ summary, range, note }) => ['POST', `${summary}/range`, { ...range, rewrite: note !== '' }],
  revert: ({ summary }) => ['POST', `${summary}/revert`],
  approve: ({ draft }) => ['POST', `${draft}/approve`],
  reject: ({ draft }) => ['POST', `${draft}/reject`],
  mode: ({ pick }) => ['PATCH', '', { profile: pick(MODES) }],
  undo: ({ pick, changes }) => ['POST', `/changes/${pick(changes.filter(({ undo }) => undo))?.id ?? 0}/undo`],
};

const turn = fc.record({ words: fc.integer({ min: 10, max: 220 }), calls: fc.constantFrom(0, 0, 0, 0, 1, 2) });
const cases = fc.record({
  window: fc.constantFrom(2048, 4096, 8192),
  mode: fc.constantFrom(...MODES.slice(0, -1), 'reviewed'),
  reportsUsage: fc.boolean(),
  turns: fc.array(turn, { minLength: 6, maxLength: 36, size: 'max' }),
  steps: fc.array(
    fc.record({
      does: fc.constantFrom(...Object.keys(ACTIONS), 'file', 'undo', 'leaveOut'),
      choices: fc.array(fc.nat(999), { minLength: 3, maxLength: 3 }),
      hasNote: fc.boolean(),
      later: fc.array(turn, { maxLength: 2 }),
    }),
    { minLength: 6, maxLength: 9 },
  ),
});

const said = ({ warning, effects }) => [warning, ...effects].filter(Boolean).join(' ');
const nameOf = ({ kind, status, first, last }) => `${status === 'draft' ? 'draft' : kind} #${first}-${last}`;
const reads = ({ text }, { story, facts }) =>
  story === '' ? facts.some(({ value }) => text.includes(value)) : text.includes(story);

/** The numbers of the messages that a sentence lists. */
function numbersIn(text, sentence) {
  return [...(sentence.exec(text)?.[1] ?? '').matchAll(/#(\d+)(?:-(\d+))?/g)].flatMap(([, first, last = first]) =>
    Array.from({ length: last - first + 1 }, (_, at) => Number(first) + at),
  );
}

/** The numbers of the messages that a prompt holds in their place, and not as a quotation. */
function wholeIn({ text }, history) {
  const outside = text.replace(/<(past|prior-context|recalled)>.*?<\/\1>/gs, '');
  const holds = ({ content, tool_calls }) => outside.includes(content ?? tool_calls[0].function.arguments);
  return history.flatMap((message, at) => (holds(message) ? at + 1 : []));
}

/** By its lines first, for a difference that can be read. */
function expectSame(sent, expected, when) {
  expect(sent.text.split('\n'), when).toEqual(expected.text.split('\n'));
  expect(sent.raw, when).toBe(expected.raw);
}

/** `without` and `withIt` are the next request and the session's summaries, had the action not been taken, and after it. */
function expectTrue(preview, history, without, withIt) {
  const text = said(preview);
  const [before, after] = [wholeIn(without.sent, history), wholeIn(withIt.sent, history)];
  const leftOut = numbersIn(text, /gets nothing of (.*?), in/);
  const perhaps = numbersIn(text, /To make room, (.*?) may have/);
  const lost = [/no longer sees (.*?) word/, /To make room, (.*?) must/].flatMap((one) => numbersIn(text, one));
  expect(lost.toSorted((a, b) => a - b)).toEqual(
    before.filter((number) => ![...after, ...leftOut, ...perhaps].includes(number)),
  );
  for (const { first, last } of withIt.leftOut)
    for (let at = first - 1; at < last; at++) expect(withIt.sent.raw).not.toMatch(new RegExp(`m${at}x|part${at}\\.`));
  expect(numbersIn(text, /model sees (.*?) word/)).toEqual(after.filter((number) => !before.includes(number)));
  expect(numbersIn(text, /lack of room: (.*?)\./).filter((number) => after.includes(number))).toEqual([]);
  if (text.includes('applies from the next request')) expect(withIt.sent.body).not.toEqual(without.sent.body);
  else if (!text.includes('depends on what the model writes')) expectSame(withIt.sent, without.sent, 'no change');

  for (const [, name] of text.matchAll(/The model reads the (\w+ #[\d-]+)\./g))
    expect(
      withIt.summaries.some((one) => nameOf(one) === name && reads(withIt.sent, one)),
      name,
    ).toBe(true);
  const unread = /(?:no longer reads|may no longer read) (.*?)\./.exec(text)?.[1] ?? '';
  for (const old of without.summaries) {
    const stays = withIt.summaries.some(({ story, writtenAt }) => story === old.story && writtenAt === old.writtenAt);
    const isNamed = new RegExp(`${nameOf(old)}\\b[^.]* (is|are) (deleted|replaced)`).test(text);
    if (text.includes('and more')) continue;
    if (!withIt.title.includes('Edit')) expect(isNamed, nameOf(old)).toBe(!stays);
    if (old.story !== '' && text.includes('no longer reads') && new RegExp(`${nameOf(old)}\\b`).test(unread))
      expect(reads(withIt.sent, old), nameOf(old)).toBe(false);
  }
}

test('a preview is true of the next request, and an undo restores it byte for byte', async () => {
  const { server, proxy, admin } = await startAdmin({ window: 16_384 }, { profiles: PROFILES });
  const { services } = proxy;
  writesInFull(server);
  const taken = new Set();
  let chats = 0;

  const property = fc.asyncProperty(cases, async ({ window, mode, reportsUsage, turns, steps }) => {
    const id = `chat-${chats++}`;
    const key = keyOf({ tenant: 'anonymous', id });
    const path = `/sessions/${key}`;
    const history = [];
    const text = (words) => `m${history.length}x ${filler(words, history.length)}`;

    async function send(messages, content = 'Fine.') {
      const choices = [{ index: 0, message: assistant(content), finish_reason: 'stop' }];
      server.onChat = (_, res) => (reportsUsage ? { content } : sendJson(res, 200, { choices }));
      const headers = { 'x-session-id': id, 'x-context-window': `${window}` };
      await proxy.chat({ messages: [system('You are a clerk.'), ...messages] }, headers);
      await proxy.settle();
      return server.chats.at(-1);
    }
    async function grow(more, every) {
      for (const [at, { words, calls }] of more.entries()) {
        history.push(user(text(words)));
        for (let round = 0; round < calls; round++) {
          history.push(calling(call('a', 'look', { path: `part${history.length}.txt` })));
          history.push(result('a', text(2 * words)));
        }
        const reply = text(40);
        if ((more.length - 1 - at) % every === 0) await send(history, reply);
        history.push(assistant(reply));
      }
    }
    const next = () => send([...history, user('Ok')]);
    async function goBackTo(saved) {
      await importJson(services, saved, { replace: true });
      services.cache.forget(folderOf(key));
    }

    await grow(turns.slice(0, 1), 1);
    await admin.ok('PATCH', path, { profile: mode });
    await grow(turns.slice(1), 4);
    for (const { does, choices, hasNote, later } of steps) {
      const [layout, changes] = [await admin.get(`${path}/layout`), await admin.get(`${path}/changes`)];
      const pick = (list, choice = choices[0]) => list[choice % list.length];
      const starts = history.flatMap(({ role }, at) => (role === 'user' ? at : []));
      const [from, to] = [pick(starts, choices[1]), pick(starts, choices[2])].sort((a, b) => a - b);
      const [method, route, body] = ACTIONS[does]({
        ...{
          ...layout,
          changes,
          pick,
          range: { first: from + 1, last: to },
          number: 1 + (choices[0] % history.length),
        },
        summary: `/summaries/${pick(layout.summaries)?.id}`,
        draft: `/summaries/${pick(layout.summaries.filter(({ status }) => status === 'draft'))?.id}`,
        note: hasNote ? 'rigging' : '',
        story: `mine${changes.length}x ${filler(10 + (choices[0] % 150), choices[1])}`,
      });

      const [start, asked] = [await exportJson(services, key), server.summaries.length];
      const preview = await admin.call(method, `${path}${route}?preview=true`, body);
      expect([await exportJson(services, key), server.summaries.length]).toEqual([start, asked]);
      if (preview.status !== 200) {
        expect((await admin.call(method, path + route, body)).body).toEqual(preview.body);
        continue;
      }
      const without = { sent: await next(), summaries: layout.summaries };
      const hadNoWork = server.summaries.length === asked;
      await goBackTo(start);

      const before = server.summaries.length;
      const { undo, ...outcome } = await admin.ok(method, path + route, body);
      if (server.summaries.length === before) expect({ ...outcome, undo: null }).toEqual(preview.body);
      if (!undo) continue;
      taken.add(does);
      const [done, [{ title }]] = [await exportJson(services, key), await admin.get(`${path}/changes`)];
      const withIt = { title, ...(await admin.get(`${path}/layout`)), sent: await next() };
      try {
        expectTrue(preview.body, history, without, withIt);
        // A server's count, and a chapter that was due anyway, are news that an undo keeps.
        if (hadNoWork && !reportsUsage) {
          await admin.ok('POST', undo);
          expectSame(await next(), without.sent, 'after a request');
        }
        await goBackTo(done);
        await admin.ok('POST', undo);
        expectSame(await next(), without.sent, 'at once');
      } catch (cause) {
        throw new Error(`${title}, of ${history.length}: ${said(preview.body)}\nDone: ${said(outcome)}`, { cause });
      }
      await goBackTo(done);
      await grow(later, 1);
    }
  });
  await fc.assert(property, { seed: SEED, numRuns: RUNS, endOnFailure: true });
  expect([server.faults, taken.size > Object.keys(ACTIONS).length / 2]).toEqual([[], true]);
});
