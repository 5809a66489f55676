import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { summaryTokens } from '../../src/compaction/render.js';
import { counterFor } from '../../src/tokens/counter.js';
import { head, shorten, tail } from '../../src/tokens/cut.js';
import { assistant, filler, read, user } from '../support/chats.js';

const counter = counterFor('qwen3:8b');
const costOf = (message) => counter.message(read([message])[0]);

test("OpenAI's models group digits, and all others are charged for each", () => {
  const counts = ['gpt-4', 'openai/GPT-3.5-turbo', 'qwen3:8b', ''].map((model) => counterFor(model).text('123456789'));
  expect(counts).toEqual([3, 3, 9, 9]);
});

test('a summary is counted anew for a model with another encoding', () => {
  const fold = { from: 0, to: 2, text: '123456789', covers: [] };
  expect([counterFor('gpt-4'), counter].map((each) => summaryTokens(fold, each))).toEqual([3, 9]);
});

test('an image has a fixed charge, whatever its size', () => {
  const image = (size) =>
    user([{ type: 'image_url', image_url: { url: `data:image/png;base64,${'A'.repeat(size)}` } }]);
  expect([costOf(image(10)), costOf(image(1_000_000))]).toEqual([1105, 1105]);
});

const words = filler(200);
test.each([
  ['echoed reasoning', { ...assistant(''), reasoning_content: words }],
  ['reasoning beside an empty field', { ...assistant(''), reasoning_content: '', reasoning: words }],
  ['reasoning under both names, once', { ...assistant(''), reasoning_content: words, reasoning: words }],
  ['nested thinking', assistant([{ type: 'thinking', thinking: [{ type: 'text', text: words }] }])],
  ['a reminder', user(`<system-reminder>${words}</system-reminder>`)],
])('it counts %s', (_, message) => {
  expect(costOf(message) - counter.text(words)).toBeGreaterThanOrEqual(5);
  expect(costOf(message) - counter.text(words)).toBeLessThan(25);
});

test('it counts the space around a reminder', () => {
  const content = `<system-reminder>Hush.</system-reminder>${'\r \n\t'.repeat(300)}Hello.`;
  expect(costOf(user(content))).toBeGreaterThanOrEqual(5 + counter.text(content));
});

test('head and tail stay within their tokens, and never split a character', () => {
  const within = (text, tokens) => {
    const [start, end] = [head(text, tokens, counter), tail(text, tokens, counter)];
    expect(text.startsWith(start) && text.endsWith(end) && start.isWellFormed() && end.isWellFormed()).toBe(true);
    // Joined pieces can merge differently; callers leave slack for that.
    expect(Math.max(counter.text(start), counter.text(end))).toBeLessThanOrEqual(tokens + 2);
  };
  fc.assert(fc.property(fc.string({ unit: 'grapheme', maxLength: 200, size: 'max' }), fc.nat(300), within), {
    seed: 1,
  });
});

test('a shortened text ends at a word, with an ellipsis', () => {
  expect(shorten('one two three four five six', 4, counter)).toMatch(/^one( two)?( three)?…$/);
  expect(shorten('one two', 4, counter)).toBe('one two');
});

test('what no window holds is charged by its bytes, which is never too little', () => {
  const unit = createHash('shake256', { outputLength: 6144 }).digest('base64');
  const [data, rare] = [unit.repeat(1000), '鱻'.repeat(1000)];
  expect(counter.text(unit.repeat(100))).toBe(100 * counter.text(unit));
  expect(counter.text(data)).toBeGreaterThan(1000 * counter.text(unit));
  expect(counter.text(data + rare) - counter.text(data)).toBeGreaterThanOrEqual(counter.text(rare));
});
