import fc from 'fast-check';
import { expect, test } from 'vitest';
import { WORDINGS } from '../../src/config/wording.js';
import { answerLookup, RECALL_TOOL, recallToolSchema, soughtBy } from '../../src/selection/lookup.js';
import { assistant, call, calling, filler, result, user } from '../support/chats.js';
import { buried, counter, opened } from './helpers.js';

const chat = [
  ...buried(user('The ferry leaves from pier nine.'), assistant('Noted.')),
  ...buried(user('I like a ferry.'), assistant('Noted.')),
  user('Which pier does the ferry leave from?'),
];

/** Answers calls as the rounds of one request would. */
function request(messages = chat, options = {}) {
  const input = { ...opened(messages), question: messages.length - 1, ...options };
  return (args, tokens = 500) =>
    answerLookup({ ...input, tokens, arguments: typeof args === 'string' ? args : JSON.stringify(args) }).text;
}

/** The words of a page of one message, without all that is put around them. */
const bodyOf = (page) =>
  page
    .replace(/\n\[more: page \d+\]$/, '')
    .replace(/^<recalled>.*\n|\n<\/recalled>$/g, '')
    .replace(/^#1 user:\n(?:.*\[…\]\n)?|\n\[…\]$/g, '');

/** A quote drops the space at its end. */
const unspaced = (text) => text.replace(/\s/g, '');

test('the definition is short', () => {
  const schema = recallToolSchema(WORDINGS.lite);
  expect(schema.name).toBe(RECALL_TOOL);
  expect(Object.keys(schema.parameters.properties)).toEqual(['query', 'messages', 'page']);
  expect(counter.text(JSON.stringify({ type: 'function', function: schema }))).toBeLessThan(65);
});

test('a search gives the best hit first, and never the question itself', () => {
  const answer = request()({ query: 'ferry pier' });
  expect(answer.split('\n').slice(1, 3)).toEqual(['#21 user:', 'The ferry leaves from pier nine.']);
  expect(answer).toContain('#103 user:\nI like a ferry.');
  expect(answer).not.toContain('Which pier');
});

test('the pages of a search repeat no hit', () => {
  const ask = request();
  const numbers = [400, 300, 200].flatMap((tokens, n) =>
    ask({ query: 'velvet', page: n + 1 }, tokens).match(/^#\d+/gm),
  );
  expect(new Set(numbers).size).toBe(numbers.length);
  expect(numbers.length).toBeGreaterThan(10);
});

test.each([
  { messages: '21-22' },
  { messages: '#21 – #22' },
  { messages: '22 to 21' },
  { messages: ['21-22'], query: '', page: 0 },
  { messages: '21..22', query: 'velvet', page: '1' },
  { messages: '21-22', query: null, page: null },
])('%j reads two messages', (args) => {
  const lines = request()(args).split('\n');
  expect(lines.slice(1, -1)).toEqual(['#21 user:', 'The ferry leaves from pier nine.', '#22 assistant:', 'Noted.']);
});

test('calls and results are read too, and a range may run past the end', () => {
  const ask = request([user('Go.'), calling(call('a', 'ls', { path: '.' })), result('a', 'a.txt')]);
  expect(ask({ messages: '2-99' })).toContain(
    '#2 assistant:\nls({"path":"."})\n#3 result of ls({"path":"."}):\na.txt\n',
  );
  expect(ask({ messages: 1 })).toContain('#1 user:\nGo.\n');
});

test.each([
  ['', /Give \{"query"/],
  ['{"query":', /Give \{"query"/],
  ['null', /Give \{"query"/],
  ['{}', /Give \{"query"/],
  ['{"query":{"a":1}}', /Give \{"query"/],
  ['{"messages":"the first"}', /12-15/],
  ['{"messages":"3","page":-1}', /whole number/],
  ['{"messages":"999"}', /1 to 165/],
  ['{"messages":"3","page":1000000}', /page 1 was the last/],
  ['{"query":"zeppelin"}', /Nothing matches/],
])('%j gets help', (args, help) => {
  expect(request()(args, 50)).toMatch(help);
});

test('a page far into a huge message is not laid out', () => {
  const ask = request([user(filler(10_000))]);
  expect(ask({ messages: 1, page: 900 }, 100)).toMatch(/too far/);
});

test('a later page can be asked for first', () => {
  const messages = [user(filler(2000))];
  const inTurn = request(messages);
  const pages = [1, 2, 3].map((page) => inTurn({ messages: 1, page }));
  expect(request(messages)({ messages: 1, page: 3 })).toBe(pages[2]);
});

test('paging loses nothing and fits, however the room changes', () => {
  const pieces = fc.constantFrom('word ', '\n', '😀', '𠮷', '漢字', 'น้ำ', '1234567', 'a'.repeat(90), '   ');
  const texts = fc.array(pieces, { minLength: 1, maxLength: 500, size: 'max' }).map((parts) => `x${parts.join('')}`);
  const rooms = fc.array(fc.integer({ min: 50, max: 400 }), { minLength: 1 });
  fc.assert(
    fc.property(texts, rooms, (text, room) => {
      const ask = request([user(text)]);
      let read = '';
      for (let page = 1, more = true; more; page++) {
        const tokens = room[page % room.length];
        const answer = ask({ messages: '1', page }, tokens);
        expect(counter.text(answer)).toBeLessThanOrEqual(tokens);
        read += bodyOf(answer);
        more = answer.endsWith(`[more: page ${page + 1}]`);
      }
      expect(unspaced(read)).toBe(unspaced(text));
    }),
    { seed: 1, numRuns: 60, endOnFailure: true },
  );
});

test('a page that is read again in less room moves the start of the next', () => {
  const text = filler(1000);
  const ask = request([user(text)]);
  for (const page of [1, 2]) ask({ messages: 1, page }, 400);
  const read = unspaced([1, 2].map((page) => bodyOf(ask({ messages: 1, page }, 200))).join(''));
  expect(read).toBe(unspaced(text).slice(0, read.length));
});

test.each([0, 5, 12, 50, 130, 200])('no answer exceeds %i tokens', (tokens) => {
  const ask = request(chat, { wording: WORDINGS.full });
  for (const args of ['', { query: 'velvet' }, { messages: '1-200' }]) {
    expect(counter.text(ask(args, tokens))).toBeLessThanOrEqual(tokens);
  }
});

test('only a search has a query', () => {
  expect(['{"query":" pier "}', '{"messages":"3"}', '{"query":""}', '{'].map(soughtBy)).toEqual([
    'pier',
    undefined,
    undefined,
    undefined,
  ]);
});
