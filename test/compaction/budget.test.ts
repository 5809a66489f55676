import fc from 'fast-check';
import { expect, test } from 'vitest';
import { budgetFor } from '../../src/compaction/budget.js';
import { profileOf } from './planner.js';

const auto = profileOf();
const budget = (window, changes = {}) =>
  budgetFor({ window, fixed: 0, correction: { scale: 1, offset: 0 }, profile: auto, ...changes });

test.each([
  [6000, 100, 100],
  [6000, 2000, 2000],
  [6000, 2001, 1500],
  [6000, 32_000, 1500],
  [6000, undefined, 1000],
  [131_072, undefined, 4096],
  [131_072, 32_000, 32_000],
])('in a window of %i, an output limit of %s gets a room of %i', (window, outputLimit, reply) => {
  expect(budget(window, { outputLimit }).reply).toBe(reply);
});

test('large instructions shrink the room of the reply, down to 256', () => {
  const rooms = [1000, 6000, 7700].map((fixed) => budget(8192, { outputLimit: 32_000, fixed }).reply);
  expect(rooms).toEqual([2048, 1006, 256]);
});

test('the marks are at 80% and 50% of the window', () => {
  expect(budget(10_000, { outputLimit: 500 })).toMatchObject({
    softLimit: 9284,
    hardLimit: 9528,
    upper: 8000,
    lower: 5000,
  });
});

test('the upper mark is the soft limit where that is less', () => {
  expect(budget(10_000, { outputLimit: 3000 })).toMatchObject({ softLimit: 6784, upper: 6784, lower: 4240 });
});

test('the lower mark is five eighths of the way from the instructions to the upper one', () => {
  expect(budget(10_000, { outputLimit: 500, fixed: 4000 })).toMatchObject({ upper: 8000, lower: 6500 });
});

test('instructions beyond 80% of the window leave room for some turns between folds', () => {
  expect(budget(10_000, { outputLimit: 100, fixed: 8200 })).toMatchObject({
    softLimit: 9684,
    upper: 8942,
    lower: 8663,
  });
});

test('summary and recall get a share of the window, which has a cap and shrinks with the room', () => {
  expect(budget(10_000, { outputLimit: 500 })).toMatchObject({ summary: 1200, recall: 2000 });
  expect(budget(10_000, { outputLimit: 500, fixed: 4000 })).toMatchObject({ summary: 600, recall: 1000 });
  expect(budget(131_072)).toMatchObject({ summary: 6000, recall: 2000 });
  expect(budget(10_000, { profile: profileOf({ policy: 'slide' }) })).toMatchObject({ summary: 0, recall: 0 });
});

test("a server that counts more makes the window smaller in Pleat's count", () => {
  const corrected = budget(8200, { outputLimit: 1000, correction: { scale: 2, offset: 200 } });
  expect(corrected).toMatchObject({ window: 4000, reply: 500 });
});

test('the marks are in order in every window', () => {
  const outputLimits = fc.option(fc.integer({ min: 1, max: 200_000 }), { nil: undefined });
  const inOrder = (window, percent, outputLimit) => {
    const fixed = Math.floor((window * percent) / 100);
    const { lower, upper, softLimit, hardLimit, summary, recall } = budget(window, { fixed, outputLimit });
    const marks = [fixed, fixed + summary + recall, lower, upper, softLimit, hardLimit, window];
    expect(marks).toEqual(marks.toSorted((a, b) => a - b));
  };
  fc.assert(fc.property(fc.integer({ min: 2048, max: 131_072 }), fc.nat(80), outputLimits, inOrder), { seed: 1 });
});
