import { describe, expect, test } from 'vitest';
import { WindowTooSmall } from '../../src/compaction/plan.js';
import { NO_MARKS } from '../../src/compaction/state.js';
import {
  agentOf,
  assistant,
  call,
  calling,
  chatOf,
  filler,
  historiesOf,
  read,
  result,
  system,
  tag,
  tool,
  user,
} from '../support/chats.js';
import { chapterOf, planner, profileOf } from './planner.js';

async function played(send, messages) {
  const plans = [];
  for (const history of historiesOf(messages)) plans.push(await send(history));
  return plans;
}

describe.each(['compact', 'slide'])('%s', (policy) => {
  test('changes nothing up to the upper mark, and then goes below the lower one', async () => {
    const plans = await played(planner(4096, { policy }), chatOf(60));
    const first = plans.findIndex(({ checkpoint }) => checkpoint);
    const { checkpoint, budget, tokens } = plans[first];
    expect(plans[first - 1].sent).toEqual(chatOf(first));
    expect(plans[first - 1].tokens).toBeLessThanOrEqual(budget.upper);
    expect(checkpoint.tokensBefore).toBeGreaterThan(budget.upper);
    expect(tokens).toBeLessThanOrEqual(budget.lower);
    expect(plans.filter((plan) => plan.checkpoint).length).toBeLessThan(9);
  });

  test('does not use a checkpoint for an edited history, or in a larger window', async () => {
    const send = planner(4096, { policy });
    const { checkpoint, layoutId } = await send(chatOf(60));
    expect((await send(chatOf(61))).layoutId).toBe(layoutId);
    expect((await send(chatOf(61).with(3, user('Edited.')))).layoutId).not.toBe(layoutId);
    expect((await planner(32_768, { policy })(chatOf(61), { checkpoints: [checkpoint] })).sent).toEqual(chatOf(61));
  });
});

test('the summary is joined to the front of the next user message', async () => {
  const { sent, layout } = await planner(4096)(chatOf(60));
  const [{ to, text }] = layout.folds;
  expect(text).toContain(`Prior context (#1-${to})`);
  expect(text).toContain(tag(0));
  expect(sent[1]).toEqual(user(`${text}\n\n${chatOf(60)[to + 1].content}`));
});

test("inside an agent's one turn, the summary follows the task", async () => {
  const messages = agentOf(80, (n) => filler(100, n));
  const { sent, layout } = await planner(4096)(messages);
  expect(sent[1]).toEqual(user(`${messages[1].content}\n\n${layout.folds[0].text}`));
  expect(sent.slice(2)).toEqual(messages.slice(layout.frontier + 1));
});

test("an agent's prompt is rewritten once for stubs and fold together, and stubs alone leave its start as it is", async () => {
  // Every third result is long enough for a stub, so stubs free less each time.
  const rounds = agentOf(120, (n) => filler(n % 3 === 0 ? 400 : 60, n));
  const plans = await played(planner(8192), rounds);
  const steps = plans.flatMap((plan, at) => (plan.checkpoint ? [{ ...plan, before: plans[at - 1] }] : []));
  expect(steps.filter(({ layout, before }) => layout.frontier > before.layout.frontier).length).toBeGreaterThan(1);
  for (const { tokens, budget, layout, written, before } of steps) {
    expect(tokens).toBeLessThanOrEqual(budget.lower + (budget.upper - budget.lower) / 4);
    const settled = layout.frontier === 0 ? before.layout.stubbedBefore : 0;
    expect(written.slice(0, 1 + settled)).toEqual(before.written.slice(0, 1 + settled));
  }
});

test("an agent's recent rounds are not folded for next to nothing, where a stub has made the room", async () => {
  const words = [2600, 50, 50, 50, 3500];
  const { layout } = await planner(8192)(agentOf(words.length, (n) => filler(words[n], n)));
  expect(layout).toMatchObject({ stubbedBefore: 3, folds: [] });
});

test('the ranges that need chapters are known one request before their fold', async () => {
  const plans = await played(planner(4096), chatOf(40));
  const first = plans.findIndex(({ checkpoint }) => checkpoint);
  expect(plans[first - 3].wanted).toEqual([]);
  const [wanted] = plans[first - 1].wanted;
  const chapters = () => [chapterOf(plans[first].transcript, wanted)];
  const { layout } = await planner(4096)(chatOf(first + 1), { chapters });
  expect(layout.folds[0].covers).toEqual([{ from: 0, to: wanted.to, chapter: `0-${wanted.to}` }]);
});

test("a fold does not stop at a chapter's end if that leaves it near the upper mark", async () => {
  const messages = chatOf(40).with(-1, user(filler(2200)));
  const chapters = () => [chapterOf(read(messages.slice(1)), { from: 0, to: 76 })];
  expect((await planner(4096)(messages, { chapters })).layout.frontier).toBe(78);
});

test('a round that cannot fit is refused while it is the latest, and folded whole once the chat goes on', async () => {
  const calls = Array.from({ length: 80 }, (_, n) => call(`call${n}`, 'read_file', { path: `${n}.ts` }));
  const messages = [user('Read them all.'), calling(...calls), ...calls.map(({ id }) => result(id, 'Empty.'))];
  const send = planner(2048);
  await expect(send(messages)).rejects.toThrow('The latest round needs');
  expect((await send([...messages, user('Stop.')])).checkpoint).toMatchObject({ frontier: 82, length: 83 });
});

test("a short question about an image is the user's own, even after a tool result", async () => {
  const image = { type: 'image_url', image_url: { url: 'data:image/png;base64,iVBORw0K' } };
  const withImage = (text) => [...agentOf(3), user([{ type: 'text', text }, image])];
  const asked = await planner(2048, { policy: 'slide' })(withImage('Stop. What is this?'));
  expect(asked.sent.slice(1)).toEqual(withImage('Stop. What is this?').slice(-1));
  const carried = await planner(2048, { policy: 'slide' })(withImage('Attached image(s) from tool result:'));
  expect(carried.sent[1]).toEqual(agentOf(3)[1]);
});

test('truncate keeps the newest that fits under the soft limit, and no state', async () => {
  const messages = chatOf(60);
  const { sent, tokens, budget, checkpoint } = await planner(4096, { policy: 'truncate' })(messages);
  expect(sent).toEqual([messages[0], ...messages.slice(1 - sent.length)]);
  expect(budget.softLimit - tokens).toBeGreaterThanOrEqual(0);
  expect(budget.softLimit - tokens).toBeLessThan(170);
  expect(checkpoint).toBeUndefined();
});

test('off sends everything, however large', async () => {
  const messages = agentOf(20);
  expect((await planner(2048, { policy: 'off', toolResults: { maxTokens: 64 } })(messages)).sent).toEqual(messages);
});

test('with no window, nothing is enforced', async () => {
  expect((await planner(undefined, { mode: 'compact' })(chatOf(200))).sent).toEqual(chatOf(200));
});

test('a pinned message stays in view, and a filed range goes though there is room', async () => {
  const pinned = await planner(4096)(chatOf(60), { marks: { ...NO_MARKS, edition: 1, pins: [5] } });
  expect(pinned.sent.slice(1, 3)).toEqual(chatOf(60).slice(5, 7));
  const filed = await planner(4096)(chatOf(8), { marks: { ...NO_MARKS, edition: 1, filed: [{ from: 2, to: 6 }] } });
  expect(filed.prompt.map(({ index }) => index).slice(1, 5)).toEqual([0, 1, 6, 7]);
});

describe('modes', () => {
  test.each([
    ['compact', 0.3, 0.25, 3, 0.8, 15, 8, 1000],
    ['balanced', 0.4, 0.4, 6, 0.65, 30, 15, 2000],
    ['detail', 0.5, 0.6, 10, 0.5, 50, 25, 4000],
  ])('%s follows its column', async (mode, budget, start, keepTurns, share, maxFacts, maxTopics, characters) => {
    const window = 32_768;
    const plans = await played(planner(window, { mode }), chatOf(75));
    const first = plans.findIndex(({ checkpoint }) => checkpoint);
    const { checkpoint, layout, transcript, fixed } = plans[first];
    expect(plans[first - 1].tokens - fixed).toBeLessThanOrEqual(window * budget * start);
    expect(checkpoint.tokensBefore - fixed).toBeGreaterThan(window * budget * start);
    const unprotected = transcript.length - (2 * keepTurns - 1);
    expect(Math.abs(layout.frontier - share * unprotected)).toBeLessThanOrEqual(1);
    expect(layout.folds[0].text.length).toBeLessThanOrEqual(characters);
    expect(profileOf({ mode }).summary).toMatchObject({ maxFacts, maxTopics });
  });

  test.each([
    ['compact', 3],
    ['balanced', 6],
    ['detail', 10],
  ])('%s never folds its last %i turns while they fit', async (mode, turns) => {
    const { sent } = await planner(32_768, { mode })(chatOf(14, 800));
    expect(sent.filter(({ role }) => role === 'user').length).toBeGreaterThanOrEqual(turns);
    expect(sent.length).toBeLessThan(28);
  });

  test('story folds every 9 replies, behind a lag of 65 messages', async () => {
    const plans = await played(planner(131_072, { mode: 'story' }), chatOf(62, 10));
    const folds = plans.filter(({ checkpoint }) => checkpoint).map(({ checkpoint }) => checkpoint);
    expect(folds.map(({ frontier, length }) => [frontier, length])).toEqual([
      [18, 83],
      [36, 101],
      [54, 119],
    ]);
  });
});

describe('a window that is too small', () => {
  const huge = user(filler(3000));

  test.each(['compact', 'slide'])('is refused under %s, with each size and no word of overflow', async (policy) => {
    const body = { tools: [tool('read_file')], messages: [...chatOf(10), assistant('Go on.'), huge] };
    const error = await planner(2048, { policy })(body).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(WindowTooSmall);
    expect(error.message).toMatch(/window of 2,048 .* instructions 12, tools \d\d, latest user message 3,\d{3} tokens/);
    expect(error.message).not.toMatch(/context|exceed|too long|maximum/i);
  });

  test('is refused under truncate only for its instructions', async () => {
    const send = planner(2048, { policy: 'truncate' });
    await expect(send([system(filler(3000)), user('Hello.')])).rejects.toThrow(WindowTooSmall);
    const { tokens, budget } = await send([huge]);
    expect(tokens).toBeLessThanOrEqual(budget.softLimit);
    expect(tokens).toBeGreaterThan(budget.softLimit - 60);
  });

  test('does not spoil the next turn', async () => {
    const { sent } = await planner(2048)([system('Be brief.'), huge, user('Never mind. Say hello.')]);
    expect(sent).toHaveLength(2);
    expect(sent[1].content).toMatch(/Prior context.*Never mind\. Say hello\.$/s);
  });
});
