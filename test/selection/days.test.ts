import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { answerLookup } from '../../src/selection/lookup.js';
import { assistant, filler, user } from '../support/chats.js';
import { startPair } from '../support/proxy.js';
import { idle, noted, opened } from './helpers.js';

beforeEach(() => vi.useFakeTimers({ toFake: ['Date'] }));
afterEach(() => vi.useRealTimers());

/** Gives a function that says something on a day of March 2025, whose 17th is a Monday, and gives the prompt. */
async function chat(messages = []) {
  const { server, proxy } = await startPair({ strict: false }, { summary: { model: 'none' } });
  return async (day, text, ...later) => {
    vi.setSystemTime(new Date(2025, 2, day, 12));
    messages.push(user(text));
    await proxy.chat({ messages }, { 'x-session-id': 'one' });
    await proxy.services.idle();
    messages.push(assistant('Noted.'), ...later);
    return server.chats.at(-1).text;
  };
}

const said = (text, seed) => `${text} ${filler(70, seed)}`;
const DENTIST = said('The dentist is tomorrow.', 500);

test.each([
  [17, []],
  [19, ['Today is Wednesday 2025-03-19.']],
])('a quote has the day on which it arrived, and on the %ith the model is told %j', async (day, today) => {
  const say = await chat(idle(5));
  await say(17, DENTIST, ...idle(60, 20));
  const prompt = await say(day, 'When is the dentist?');
  expect(prompt).toContain(`#11 user, Monday 2025-03-17:\n${DENTIST}`);
  expect([...new Set(prompt.match(/Today is .*/g))]).toEqual(today);
});

test('a date that only the digest shows comes with what today is', async () => {
  const say = await chat();
  await say(17, 'From now on, remind me that the rent is due tomorrow.', ...idle(60));
  const prompt = await say(19, 'When is the rent due?');
  expect(prompt).toMatch(/Monday 2025-03-17:\nFrom now on.*Today is Wednesday 2025-03-19/s);
});

test.each(['What did we decide yesterday?', 'Was haben wir gestern beschlossen?', 'What did I say on Tuesday?'])(
  '"%s" finds what was said on that day',
  async (question) => {
    const say = await chat(idle(5));
    for (let n = 0; n < 40; n++) await say(17, said(`Room ${n} gets oak.`, n));
    await say(18, said('The porch gets slate.', 40));
    for (let n = 41; n < 80; n++) await say(19, said(`Room ${n} gets pine.`, n));
    expect(await say(19, question)).toContain('Tuesday 2025-03-18:\nThe porch gets slate.');
  },
);

test('a history that is seen for the first time gets no date', async () => {
  const say = await chat([...idle(5), user(DENTIST), assistant('Noted.'), ...idle(60, 20)]);
  const prompt = await say(19, 'When is the dentist?');
  expect(prompt).toContain(`#11 user:\n${DENTIST}`);
  expect(prompt).not.toMatch(/2025|Today is/);
});

test('today is the day of the latest message, though the one before it got no answer', async () => {
  const messages = idle(5);
  const say = await chat(messages);
  await say(17, DENTIST, ...idle(60, 20));
  await say(18, 'When is the dentist?');
  messages.pop();
  expect(await say(19, 'Well? When is the dentist?')).toContain('Today is Wednesday 2025-03-19.');
});

test('a quote without a date does not pass for one of the day before it', () => {
  const { past, ...rest } = opened(noted('Oak.', 'Pine.'));
  const monday = new Date(2025, 2, 17, 12).getTime();
  const dated = { ...past, arrivals: [monday, monday, undefined, undefined] };
  const { text } = answerLookup({ ...rest, past: dated, arguments: '{"messages":"1-4"}', tokens: 800 });
  expect(text.match(/^#.*/gm)).toEqual([
    '#1 user, Monday 2025-03-17:',
    '#2 assistant:',
    '#3 user, day unknown:',
    '#4 assistant:',
  ]);
});
