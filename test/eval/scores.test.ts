import { expect, test } from 'vitest';
import { thinned } from '../../src/eval/samples.js';
import { holdsAll, sharedPrefix, textOf, tokenF1 } from '../../src/eval/scores.js';
import { read, user } from '../support/chats.js';

test.each([
  ['The Lisbon.', 'lisbon', 1],
  ['in Lisbon', 'Lisbon', 2 / 3],
  ['red red red', 'red blue', 0.4],
  ['Porto', 'Lisbon', 0],
  ['', 'Lisbon', 0],
  ['a', 'A', 1],
  ['在北京', '北京', 2 / 3],
])('the token F1 of %j against %j', (given, expected, f1) => {
  expect(tokenF1(given, expected)).toBeCloseTo(f1);
});

test('evidence counts only if all of it is there whole, however it is spaced', () => {
  const prompt = textOf({ messages: read([user('one two\nthree. four')]), tools: '' });
  expect(holdsAll(prompt, read([user('two\r\nthree'), user('four')]))).toBe(true);
  expect(holdsAll(prompt, read([user('two three'), user('four five')]))).toBe(false);
});

test('a shared prefix ends at the first difference, or with the shorter text', () => {
  expect([sharedPrefix('abcd', 'abxd'), sharedPrefix('ab', 'abc'), sharedPrefix('', '')]).toEqual([2, 2, 0]);
});

test.each([
  [10, 3, [0, 4, 7]],
  [10, 1, [0]],
  [3, 5, [0, 1, 2]],
  [0, 5, []],
])('of %i questions, %i are taken from all over', (length, most, kept) => {
  const questions = Array.from({ length }, (_, n) => n);
  expect(thinned({ questions }, most).questions).toEqual(kept);
});
